#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "host/gpu/occupancy.hpp"
#include "host/outages.hpp"

namespace allot {

// A process on a GPU that belongs to none of the jobs there.
struct Outsider {
  pid_t pid = 0;
  std::optional<ProcessId> process;  // none if it cannot be seen from here
  std::string user;
  std::string program;
  std::optional<Mib> memory;
  std::optional<JobId> job;  // whose it is, if that was given another GPU
  Time since;
  std::optional<Time> stop_at;  // once it has been warned
  int signals = 0;

  // "process 4242 (python) of ana"
  std::string label() const;
};

// Names them, withholds their GPUs, and stops them if that is the policy.
class Outsiders {
 public:
  Outsiders(Site& site, const Jobs& jobs, Outages& outages);

  void observe(std::size_t gpu, const std::vector<GpuProcess>& others);
  const std::vector<Outsider>& on(std::size_t gpu) const { return found_[gpu]; }

 private:
  std::optional<Outsider> examine(std::size_t gpu, const GpuProcess& process,
                                  std::map<pid_t, Time>& ended) const;
  void enforce(std::size_t gpu, Outsider& outsider);
  void record(std::size_t gpu, const Outsider& outsider, const char* action);

  Site* site_;
  const Jobs* jobs_;
  Outages* outages_;
  std::vector<std::vector<Outsider>> found_;
  std::vector<std::map<pid_t, Time>> ended_;  // those that have, but are still listed; since when
};

}  // namespace allot
