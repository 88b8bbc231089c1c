#pragma once

#include <optional>
#include <string>
#include <vector>

#include "host/confine/confine_settings.hpp"
#include "host/gpu/gpu_settings.hpp"
#include "host/gpu/inventory.hpp"
#include "spec/config.hpp"

namespace allot {

// A server's configuration file.
struct Settings {
  std::string path;  // absolute; empty if there is none
  Config config;
  Labels labels;
  GpuSettings gpus;
  ConfineSettings confine;
  std::optional<std::string> cgroup;  // from --cgroup, not from the file
  std::vector<std::string> warnings;  // of users and groups that this machine does not have

  // Whether that is a configured queue or, if none is configured, some user's own.
  bool has_queue(const std::string& queue) const;
  bool has_children(const std::string& queue) const;
};

// These throw InputError. The second judges what depends on the hardware.
Settings read_settings(const std::string& path);
void check_settings(const Settings& settings, const Inventory& inventory);

}  // namespace allot
