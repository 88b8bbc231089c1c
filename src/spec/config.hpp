#pragma once

#include <string>

#include "spec/job.hpp"

namespace allot {

// What a server's configuration and a scenario have in common.
struct Config {
  JobSpec defaults;
  Millis half_life{std::int64_t{7} * 86'400'000};
};

// Checks all of a document's top-level keys, and reads the common ones.
Config read_config(const Value& document, Driver driver);

// The labels that a server's configuration gives to the machine of this name.
Labels read_machine_labels(const Value& document, const std::string& machine);

}  // namespace allot
