#pragma once

#include <cstdint>
#include <string>

#include "kube/client/access.hpp"

namespace allot::kube {

struct Issued {
  Proof proof;
  std::int64_t expires_ms = 0;  // since 1970; zero if it does not say
  std::string problem;          // why there is no proof
};

// Runs the plugin and waits, for a minute at most. It never throws.
Issued run_plugin(const Plugin& plugin);

}  // namespace allot::kube
