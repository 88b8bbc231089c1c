#pragma once

#include "slurm/options.hpp"
#include "spec/json.hpp"

namespace allot::slurm {

// What is known of the server that a job is for.
struct Machine {
  std::string name;
  std::int64_t gpus = 0;
  std::int64_t cpus = 0;
  std::vector<std::string> queues;  // those that take jobs
};

// GPUs as Slurm's options ask for them.
struct Gpus {
  std::int64_t count = 0;
  std::string type;
  std::int64_t percent = 0;  // of one GPU, by `--gres=mps`
};

// How many tasks `srun` starts, if the options say.
std::optional<std::int64_t> tasks_in(const Options& options);
// For that many tasks.
Gpus gpus_in(const Options& options, std::int64_t tasks);
// Throws unless one node, and this one, will do.
void check_nodes(const Options& options, const std::string& machine);

// The job keys for GPUs, CPUs, memory and disk, and for `--constraint`.
Json resource_keys(const Options& options, const Machine& machine, std::vector<std::string>& notes);

}  // namespace allot::slurm
