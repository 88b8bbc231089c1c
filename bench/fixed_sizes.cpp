#include "fixed_sizes.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

namespace allot {
namespace {

constexpr double never = std::numeric_limits<double>::infinity();
constexpr double instant = 1e-6;

double seconds(Millis time) { return time.real() / 1000; }
double work_of(const JobSpec& job) { return seconds(job.duration.value_or(Millis{})); }
double deadline_of(const JobSpec& job) {
  return job.deadline ? seconds(job.deadline->at(job.submit, {})) : never;
}

double speed_at(const JobSpec& job, int count) {
  const auto found = std::ranges::find(job.speeds, count, &Speed::count);
  return found == job.speeds.end() ? 0 : found->speed;
}

struct Instance {
  std::size_t gpu = 0;
  int compute = 0;
  double free_at = 0;
};

class FixedSlices {
 public:
  FixedSlices(const Scenario& scenario, std::vector<Instance> instances)
      : jobs_(&scenario.jobs), instances_(std::move(instances)) {
    std::ranges::stable_sort(instances_, {}, &Instance::compute);
  }

  std::optional<std::vector<Spell>> run() {
    for (std::size_t arrived = 0; spells_.size() < jobs_->size();) {
      for (; arrived < jobs_->size() && seconds((*jobs_)[arrived].submit) <= now_; ++arrived)
        waiting_.push_back(arrived);
      start_some();
      double next = arrived < jobs_->size() ? seconds((*jobs_)[arrived].submit) : never;
      for (const Instance& instance : instances_)
        next = instance.free_at > now_ ? std::min(next, instance.free_at) : next;
      if (next == never) return std::nullopt;
      now_ = next;
    }
    return spells_;
  }

 private:
  double end_on(std::size_t job, const Instance& instance) const {
    const double speed = speed_at((*jobs_)[job], instance.compute);
    return instance.free_at > now_ || speed == 0 ? never : now_ + work_of((*jobs_)[job]) / speed;
  }

  void start(std::size_t job, Instance& instance) {
    instance.free_at = end_on(job, instance);
    spells_.push_back({job, instance.gpu, instance.compute, now_, instance.free_at});
    std::erase(waiting_, job);
  }

  void start_some() {
    std::vector<std::size_t> due = waiting_;
    std::erase_if(due, [&](std::size_t job) { return !(*jobs_)[job].deadline; });
    std::ranges::stable_sort(due, {}, [&](std::size_t job) { return deadline_of((*jobs_)[job]); });
    for (const std::size_t job : due) {
      const auto meets = [&](const Instance& one) {
        return end_on(job, one) <= deadline_of((*jobs_)[job]);
      };
      if (const auto found = std::ranges::find_if(instances_, meets); found != instances_.end())
        start(job, *found);
    }
    for (const std::size_t job : std::vector(waiting_)) {
      const auto takes = [&](const Instance& one) { return end_on(job, one) < never; };
      const auto found = std::ranges::find_if(instances_.rbegin(), instances_.rend(), takes);
      if (found != instances_.rend()) start(job, *found);
    }
  }

  const std::vector<JobSpec>* jobs_;
  std::vector<Instance> instances_;
  std::vector<std::size_t> waiting_;
  std::vector<Spell> spells_;
  double now_ = 0;
};

struct Gang {
  const JobSpec* job = nullptr;
  int recorded = 0;
  double left = 0;
  double speed = 0;
};

// None if it gets nothing.
const Speed* size_by(GangRule rule, const Gang& gang, int free, double now) {
  const Speed* chosen = nullptr;
  for (const Speed& size : gang.job->speeds) {
    if (rule == GangRule::fifo ? chosen == nullptr || size.count <= gang.recorded
                               : size.count <= free)
      chosen = &size;
    if (rule == GangRule::thrifty_edf &&
        now + gang.left / size.speed <= deadline_of(*gang.job) + instant)
      return size.count <= free ? &size : nullptr;
  }
  return rule == GangRule::thrifty_edf || chosen == nullptr || chosen->count > free ? nullptr
                                                                                    : chosen;
}

void share_out(GangRule rule, std::vector<Gang>& gangs, int gpus, double now) {
  if (rule != GangRule::fifo)
    std::ranges::stable_sort(gangs, {}, [](const Gang& gang) { return deadline_of(*gang.job); });
  if (rule == GangRule::thrifty_edf)
    std::erase_if(gangs, [&](const Gang& gang) {
      return now + gang.left > deadline_of(*gang.job) + instant;
    });
  for (Gang& gang : gangs) {
    const Speed* size = size_by(rule, gang, gpus, now);
    gang.speed = size ? size->speed : 0;
    gpus -= size ? size->count : 0;
    if (size == nullptr && rule == GangRule::fifo) gpus = 0;
  }
}

}  // namespace

std::vector<Layout> full_layouts() {
  return {{7},          {4, 3},          {4, 2, 1},          {4, 1, 1, 1},
          {3, 3},       {3, 2, 2},       {3, 2, 1, 1},       {3, 1, 1, 1, 1},
          {2, 2, 2, 1}, {2, 2, 1, 1, 1}, {2, 1, 1, 1, 1, 1}, {1, 1, 1, 1, 1, 1, 1}};
}

std::optional<std::vector<Spell>> on_fixed_slices(const Scenario& scenario, const Layout& first,
                                                  const Layout& second) {
  const std::size_t gpus = scenario.cluster.nodes[0].gpus.size();
  std::vector<Instance> instances;
  for (std::size_t gpu = 0; gpu < gpus; ++gpu) {
    for (const int compute : gpu < gpus / 2 ? first : second) instances.push_back({gpu, compute});
  }
  return FixedSlices(scenario, std::move(instances)).run();
}

double on_time_by(GangRule rule, const GangLoad& load) {
  const std::vector<JobSpec>& jobs = load.scenario.jobs;
  const auto gpus = static_cast<int>(load.scenario.cluster.offered_gpus().value / one_gpu.value);
  std::vector<Gang> gangs;
  double on_time = 0;
  double now = 0;
  for (std::size_t arrived = 0; now < never;) {
    for (; arrived < jobs.size() && seconds(jobs[arrived].submit) <= now; ++arrived)
      gangs.push_back({&jobs[arrived], load.recorded_sizes[arrived], work_of(jobs[arrived])});
    share_out(rule, gangs, gpus, now);
    double next = arrived < jobs.size() ? seconds(jobs[arrived].submit) : never;
    for (const Gang& gang : gangs)
      next = gang.speed > 0 ? std::min(next, now + gang.left / gang.speed) : next;
    for (Gang& gang : gangs) {
      if (gang.speed > 0) gang.left -= (next - now) * gang.speed;
      on_time += gang.left < instant && next <= deadline_of(*gang.job) + instant ? 1 : 0;
    }
    std::erase_if(gangs, [](const Gang& gang) { return gang.left < instant; });
    now = next;
  }
  return on_time / static_cast<double>(jobs.size());
}

double on_time_alone(const GangLoad& load) {
  const std::vector<JobSpec>& jobs = load.scenario.jobs;
  const auto in_time = [](const JobSpec& job) {
    return seconds(job.submit) + work_of(job) <= deadline_of(job);
  };
  return static_cast<double>(std::ranges::count_if(jobs, in_time)) /
         static_cast<double>(jobs.size());
}

std::vector<double> waits_on_a_pool(const Scenario& scenario, std::size_t gpus) {
  std::vector<std::tuple<Time, const JobSpec*, Millis>> requests;
  for (const JobSpec& job : scenario.jobs) {
    for (const auto& [at, duration] : job.requests) requests.emplace_back(at, &job, duration);
  }
  std::ranges::stable_sort(requests, {}, [](const auto& request) { return std::get<0>(request); });
  std::vector<std::pair<Time, const JobSpec*>> pool(gpus);  // each free from then, with that model
  std::vector<double> waits;
  for (const auto& request : requests) {
    const auto start_on = [&](const auto& gpu) {
      const JobSpec* model = std::get<1>(request);
      return std::pair(std::max(std::get<0>(request), gpu.first) +
                           (gpu.second == model ? Millis{} : model->startup),
                       gpu.first);
    };
    auto& gpu = *std::ranges::min_element(pool, {}, start_on);
    const Time start = start_on(gpu).first;
    waits.push_back(seconds(start - std::get<0>(request)));
    gpu = {start + std::get<2>(request), std::get<1>(request)};
  }
  return waits;
}

}  // namespace allot
