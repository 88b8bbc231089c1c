#include "host/record.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "host/ports.hpp"

namespace allot {
namespace {

constexpr std::array state_names{"waiting", "starting",  "running", "stopping",
                                 "asleep",  "succeeded", "failed",  "cancelled"};

}  // namespace

std::string JobRecord::label() const {
  if (task) return fmt::format("job {}_{} ({})", task->array, task->index, spec.name);
  return fmt::format("job {} ({})", public_id(id), spec.name);
}

std::vector<int> JobRecord::ports() const {
  std::vector<int> all(seats.size());
  std::ranges::transform(seats, all.begin(), &Seat::port);
  return all;
}

Stages JobRecord::stages() const {
  return is_crew() ? replica_stages(spec.stages, spec.port) : spec.stages;
}

bool JobRecord::owns_process(pid_t pid) const {
  return cgroup ? std::ranges::count(cgroup.processes(), pid) > 0
                : has_in_environment(pid, tag_variable());
}

HostResources JobRecord::reserved() const {
  const std::vector<Part> parts = spec.parts();
  HostResources total;
  for (const Grant& grant : grants) {
    const HostResources& each = parts.at(grant.role).host;
    total = {total.cpus + each.cpus, total.memory + each.memory, total.disk + each.disk};
  }
  return total;
}

const char* to_string(JobState state) { return state_names.at(static_cast<std::size_t>(state)); }

JobState state_named(const std::string& name) {
  return static_cast<JobState>(std::ranges::find(state_names, name) - state_names.begin());
}

void JobRecord::enter(JobState next, Time now) {
  waited = waited_by(now);
  past.ran = ran_by(now);
  since = now;
  state = next;
}

Json fields_of(const std::optional<Eviction>& cause) {
  if (!cause) return Json::object();
  Json fields{{"for", cause->beneficiary}, {"rule", cause->rule}};
  if (cause->beneficiary_id) fields["for_id"] = *cause->beneficiary_id;
  return fields;
}

}  // namespace allot
