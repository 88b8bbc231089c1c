#pragma once

#include <map>
#include <string>

#include "core/cluster.hpp"
#include "spec/value.hpp"

namespace allot::kube {

// What `--config` says.
struct Settings {
  Value document{Value::Kind::map};
  std::map<std::string, Labels> node_labels;
  Millis volume_timeout{600'000};
};

// Throws InputError.
Settings read_settings(const std::string& path);

}  // namespace allot::kube
