#include "sim/deferrals.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "spec/units.hpp"

namespace allot {

using Verdict = Dependency::Verdict;

Deferrals::Deferrals(const Scenario& scenario) : scenario_(&scenario) {
  for (const auto& [name, array] : scenario.arrays) {
    groups_[name] = {array.size, array.max_parallel};
    arrays_[array.first] = &name;
  }
  for (std::size_t job = 0; job < scenario.jobs.size(); ++job) {
    for (const Dependency& other : scenario.jobs[job].after)
      groups_[other.job].dependents.push_back(job);
  }
}

const std::string* Deferrals::array_of(std::size_t job) const {
  const auto next = arrays_.upper_bound(job);
  if (next == arrays_.begin()) return nullptr;
  const auto& [first, name] = *std::prev(next);
  return job < first + groups_.at(*name).size ? name : nullptr;
}

std::vector<Deferrals::Group*> Deferrals::groups_of(std::size_t job) {
  std::vector<Group*> all;
  if (const auto own = groups_.find(scenario_->jobs[job].name); own != groups_.end())
    all.push_back(&own->second);
  if (const std::string* array = array_of(job)) all.push_back(&groups_.at(*array));
  return all;
}

bool Deferrals::concern(std::size_t job) const {
  const JobSpec& spec = scenario_->jobs[job];
  const std::string* array = array_of(job);
  return !spec.after.empty() || spec.not_before ||
         (array != nullptr && groups_.at(*array).max_parallel > 0);
}

Time Deferrals::earliest(std::size_t job) const {
  const JobSpec& spec = scenario_->jobs[job];
  return spec.not_before.value_or(Deadline{}).at(spec.submit, {});
}

void Deferrals::add(std::size_t job, std::int64_t rank) {
  ranks_[job] = rank;
  due_.emplace(Time{}, job);
}

void Deferrals::wake(const Group& group) {
  for (const std::size_t job : group.dependents) due_.emplace(Time{}, job);
}

void Deferrals::note_start(std::size_t job) {
  for (Group* group : groups_of(job)) {
    if (!std::exchange(group->started, true)) wake(*group);
  }
}

void Deferrals::note_end(std::size_t job, bool succeeded) {
  if (ranks_.erase(job) > 0) due_.erase({earliest(job), job});
  for (Group* group : groups_of(job)) {
    if (succeeded) ++group->succeeded;
    if (++group->ended == group->size) wake(*group);
    group->released.erase(job);
    group->ready.erase(job);
    if (!group->ready.empty()) due_.emplace(Time{}, *group->ready.begin());
  }
}

const Dependency* Deferrals::first_with(std::size_t job, Verdict verdict) const {
  const std::vector<Dependency>& all = scenario_->jobs[job].after;
  const auto found = std::ranges::find(all, verdict, [this](const Dependency& other) {
    return other.judge(groups_.at(other.job).standing());
  });
  return found == all.end() ? nullptr : &*found;
}

std::optional<Deferrals::Release> Deferrals::take(Time now) {
  while (next_time() <= now) {
    const std::size_t job = due_.extract(due_.begin()).value().second;
    if (!hold(job)) continue;
    if (first_with(job, Verdict::impossible)) return Release{.job = job, .missed = true};
    if (first_with(job, Verdict::open)) continue;
    if (earliest(job) > now) {
      due_.emplace(earliest(job), job);
      continue;
    }
    if (const std::string* name = array_of(job); name && groups_.at(*name).max_parallel > 0) {
      Group& array = groups_.at(*name);
      array.ready.insert(job);
      if (std::ssize(array.released) >= array.max_parallel) continue;
      array.released.insert(array.ready.extract(job));
      if (!array.ready.empty()) due_.emplace(Time{}, *array.ready.begin());
    }
    return Release{job, ranks_.extract(job).mapped()};
  }
  return std::nullopt;
}

std::string Deferrals::reason(std::size_t job, Time now) const {
  if (const Dependency* other = first_with(job, Verdict::open))
    return "it waits for " + other->awaited(other->job);
  if (earliest(job) > now) return "it may not start before " + format_duration(earliest(job));
  const std::string* name = array_of(job);
  return fmt::format("its array has its max_parallel of {}",
                     name ? groups_.at(*name).max_parallel : 0);
}

}  // namespace allot
