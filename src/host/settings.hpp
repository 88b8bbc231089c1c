#pragma once

#include <string>

#include "host/gpu/inventory.hpp"
#include "spec/config.hpp"

namespace allot {

// A server's configuration file.
struct Settings {
  std::string path;  // absolute; empty if there is none
  Config config;
  Labels labels;

  // Whether that is a configured queue or, if none is configured, the user's own.
  bool has_queue(const std::string& queue, const std::string& user) const;
  bool has_children(const std::string& queue) const;
};

// These throw InputError. The second judges what depends on the hardware.
Settings read_settings(const std::string& path);
void check_settings(const Settings& settings, const Inventory& inventory);

}  // namespace allot
