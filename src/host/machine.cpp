#include "host/machine.hpp"

#include <sys/utsname.h>
#include <unistd.h>

#include <filesystem>

#include "host/confine/cpus.hpp"
#include "os/fd.hpp"

namespace allot {
namespace {

utsname system_names() {
  utsname names{};
  uname(&names);
  return names;
}

// Named as Kubernetes names it, so that one selector works on both.
std::string architecture() {
  std::string machine = system_names().machine;
  if (machine == "x86_64") return "amd64";
  return machine == "aarch64" ? "arm64" : machine;
}

// A process cannot use two MIG instances together. A replica's GPUs are all of one kind, so each
// GPU in MIG mode is a kind of its own.
KindId kind_of(const GpuDevice& gpu, Cluster& cluster) {
  if (gpu.mig.empty()) return cluster.intern({gpu.model, gpu.memory});
  cluster.kinds.push_back({gpu.model, gpu.memory, gpu.mig});
  return cluster.kinds.size() - 1;
}

}  // namespace

std::string machine_name() { return system_names().nodename; }

Cluster describe_machine(const Inventory& inventory, Labels labels, const std::string& scratch) {
  Cluster cluster;
  labels.emplace("arch", architecture());
  const Mib memory{sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) >> 20};
  const Mib disk{static_cast<std::int64_t>(std::filesystem::space(scratch).available >> 20)};
  Node node{machine_name(),
            {Millicores{1000} * std::ssize(usable_cpus()), memory, disk},
            {},
            std::move(labels)};
  for (const GpuDevice& gpu : inventory.gpus) {
    node.gpus.push_back({kind_of(gpu, cluster), gpu.unavailable.empty(), gpu.island, gpu.numa});
  }
  cluster.nodes.push_back(std::move(node));
  return cluster;
}

}  // namespace allot
