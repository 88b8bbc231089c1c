#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/amounts.hpp"
#include "host/confine/device_filter.hpp"

namespace allot {

struct CgroupLimits {
  Mib memory;               // zero: not reserved
  Millicores cpus;          // likewise
  std::vector<int> cpuset;  // empty: any
  std::int64_t processes = 0;
};

// One cgroup, which has a folder in each hierarchy. A controller is used through version 1 where
// that is mounted, and else through version 2. Changes throw std::system_error.
struct Cgroup {
  // By version 1's controller, or by `unified`. Empty for a job that is not confined.
  std::map<std::string, std::string> folders;
  static constexpr const char* unified = "unified";

  explicit operator bool() const { return !folders.empty(); }
  // Empty if it has none there.
  std::string folder(const std::string& hierarchy) const;
  Cgroup child(const std::string& name) const;
  std::vector<std::string> children() const;

  void create() const;
  // Whether "memory", "pids", "cpu" or "cpuset" can be limited here. REQUIRES: it exists.
  bool controls(const std::string& controller) const;
  // Sets those that it `controls`.
  void limit(const CgroupLimits& limits) const;
  void filter_devices(const DeviceRules& rules) const;

  // Moves the calling process here. It must have one thread.
  void enter() const;
  void admit(pid_t process) const;

  std::vector<pid_t> processes() const;
  bool populated() const;
  // Sends SIGKILL to all that is in it now. It may take a while to empty.
  void kill() const;
  // Returns whether it is gone.
  bool remove() const;

  // Whether the kernel has killed one of its processes for want of memory.
  bool ran_out_of_memory() const;
  std::optional<Mib> peak_memory() const;
};

// The cgroup at `path` ("/system.slice/x.service") in each hierarchy that allot uses, or with no
// path, the one that this process is in.
Cgroup find_cgroup(const std::optional<std::string>& path);

}  // namespace allot
