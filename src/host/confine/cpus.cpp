#include "host/confine/cpus.hpp"

#include <sched.h>

#include <algorithm>
#include <array>
#include <tuple>

#include "os/fd.hpp"

namespace allot {

std::vector<int> usable_cpus() {
  std::array<cpu_set_t, 8> set{};
  if (sched_getaffinity(0, sizeof set, set.data()) != 0) throw_errno("sched_getaffinity");
  std::vector<int> cpus;
  for (std::size_t cpu = 0; cpu < sizeof set * 8; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof set, set.data())) cpus.push_back(static_cast<int>(cpu));
  }
  return cpus;
}

std::vector<int> choose_cpus(std::vector<int> usable, const std::set<int>& near,
                             const std::set<int>& taken, Millicores reserved) {
  const auto wanted = static_cast<std::size_t>((reserved.value + 999) / 1000);
  if (is_whole(reserved)) {
    std::ranges::sort(usable, {}, [&](int cpu) {
      return std::tuple(taken.contains(cpu), !near.contains(cpu), cpu);
    });
    usable.resize(std::min(wanted, usable.size()));
    std::ranges::sort(usable);
    return usable;
  }
  const std::size_t far = std::erase_if(usable, [&](int cpu) { return !near.contains(cpu); });
  return far == 0 || usable.size() < wanted ? std::vector<int>{} : usable;
}

}  // namespace allot
