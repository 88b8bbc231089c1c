#pragma once

#include <optional>
#include <string>

#include "core/amounts.hpp"
#include "spec/value.hpp"

namespace allot {

// A configuration's `confinement`.
struct ConfineSettings {
  std::string scratch;  // empty: in the state folder
  std::int64_t processes = 16'384;
  Mib log{1024};  // of each job
  Mib logs_per_user{10'240};
};

ConfineSettings read_confine_settings(const Value& document);

}  // namespace allot
