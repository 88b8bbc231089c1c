#pragma once

#include <optional>
#include <string>

#include "core/amounts.hpp"

namespace allot {

// What a job goes through before it counts as running, and what it must pass from then on.
// Each is empty if the job has none.
struct Stages {
  std::string prepare;
  std::string ready;
  std::string verify;
  std::string live;
  std::optional<Millis> ready_timeout;
};

enum class ProbeKind { url, port, command };

ProbeKind probe_kind(const std::string& probe);

}  // namespace allot
