#pragma once

// The machine that the stand-ins for NVIDIA's libraries play. The file NVML_STAND_IN describes it,
// one item a line, and is read again at each call, so a test can change it under a running server:
//
//   driver VERSION                         from 615 it has limits for cgroups; 535.54 has odd lists
//   init-error CODE
//   gpu UUID MIB off|on|none|lost NAME     the fourth word is its MIG mode, or that it is lost
//
// and for the GPU above:
//
//   mig SLOT UUID PROFILE                  an instance that is there at first
//   nvlink UUID... | numa NODE | cpus CPU...     without these, the question is not supported
//   minor NUMBER                           by default its position
//   process PID MIB|unknown busy|idle compute|graphics|mps [INSTANCE]
//   xid NUMBER [INSTANCE]                  each further line is an event
//   ecc COUNT | remap-failed | clocks BITS | recovery ACTION
//   watts W | watt-limit W | celsius C | pcie-replays COUNT | nvlink-errors COUNT
//                                          without these, the question is not supported
//   load PERCENT | works PID PERCENT       in place of 100 if any process is busy; beside their 50
//   rubbish                                the list of loads has an entry that means nothing
//   stall                                  calls wait for as long as the line is there
//   refuse FUNCTION CODE
//
// What the libraries themselves change is in the folder NVML_STAND_IN.d, which a test must make.

#include <sys/types.h>

#include <array>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "host/gpu/nvml_api.hpp"

namespace stand_in {

namespace nvml = allot::nvml;

struct Profile {
  unsigned index;
  unsigned id;
  const char* name;
  unsigned compute;
  unsigned size;
  unsigned last_start;  // it may start at each multiple of its size up to this
  unsigned most;
  unsigned mib;
  unsigned multiprocessors;
};

// The compute slices of each profile of a compute instance, whose id is its index. The last is the
// one slice with more multiprocessors.
inline constexpr std::array<unsigned, 8> part_sizes{1, 2, 3, 4, 7, 8, 6, 1};

struct ComputeInstance {
  unsigned id = 0;
  unsigned compute = 0;
  std::string uuid;
  unsigned profile = 0;
};

struct Instance {
  unsigned id = 0;
  unsigned serial = 0;  // never reused, so that a handle can be stale
  unsigned profile = 0;
  unsigned start = 0;
  std::vector<ComputeInstance> parts;
};

struct Process {
  pid_t pid = 0;
  std::optional<nvml::Wide> mib;
  bool busy = false;
  std::string kind = "compute";
  unsigned instance = nvml::no_instance;
  std::string cgroup = "-";
};

struct Gpu {
  // None for a model without MIG.
  std::span<const Profile> profiles() const;
  const Profile& profile_of(const Instance& instance) const;
  bool has_room(const Profile& profile, unsigned start) const;

  std::string uuid;
  nvml::Wide mib = 0;
  std::string mode;
  std::string name;
  unsigned minor = 0;
  std::map<std::string, std::vector<std::string>> items;  // the words of its other lines
  std::map<std::string, nvml::Result> refusals;
  std::vector<std::pair<unsigned, unsigned>> xids;
  std::vector<Process> processes;
  std::vector<Instance> instances;
  std::map<std::string, nvml::Wide> limits;  // MiB, by cgroup
};

// Nobody else can change it while one of these lives.
class Machine {
 public:
  Machine();
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;
  ~Machine();

  Gpu* find(const std::string& uuid);
  Instance& add_instance(Gpu& gpu, const Profile& profile, unsigned start);
  ComputeInstance& add_part(Instance& instance, unsigned profile);
  // Keeps the instances and limits.
  void save() const;
  // Lists a process for as long as it lives.
  void save(const Gpu& gpu, const Process& process) const;

  std::string folder;
  std::string driver;
  nvml::Result init_error = nvml::success;
  std::vector<Gpu> gpus;

 private:
  void read_line(const std::string& line);
  void read_kept(const std::string& line);
  void seed(Gpu& gpu);

  int lock_ = -1;
  unsigned serials_ = 0;
  std::set<std::string> seeded_;
};

}  // namespace stand_in
