#include "sim/fill.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "spec/compile.hpp"
#include "spec/footprint.hpp"
#include "spec/limits.hpp"

namespace allot {

void fill(Scenario& scenario, std::int64_t percent, std::uint64_t seed) {
  if (!scenario.events.empty() || !scenario.expectations.empty()) {
    throw InputError("--fill redraws the jobs, so the scenario cannot have `events` or `expect`");
  }
  Dice dice(seed);
  dice.shuffle(scenario.cluster.nodes);
  compile_site(scenario.config, scenario.cluster, scenario.rules);  // those go by position
  dice.shuffle(scenario.jobs);
  const std::vector<JobSpec> pool = std::exchange(scenario.jobs, {});

  Cluster cluster = scenario.cluster;
  JobCompiler compiler(cluster);
  std::vector<MilliGpus> demands;
  for (const JobSpec& job : pool) {
    MilliGpus& demand = demands.emplace_back();
    const Needs needs = compiler.needs(job);
    for (const Shape& role : needs.roles) demand += Fit(cluster, role).demand() * role.replicas;
  }
  if (std::ranges::none_of(demands, &MilliGpus::any))
    throw InputError("--fill needs jobs that ask for GPUs");

  // All are drawn before any is copied, so that a refusal is quick.
  MilliGpus left{cluster.offered_gpus().value * percent / 100};
  std::vector<std::size_t> draws;
  ReplayFootprint footprint;
  const Origin flag{std::make_shared<std::string>("--fill")};
  for (std::size_t count = 0;; ++count) {
    const std::size_t drawn = count >= pool.size() ? dice.below(pool.size()) : count;
    if (demands[drawn] > left) break;
    if (count == limits::replay_jobs) {
      throw InputError(
          fmt::format("--fill would take more than the limit of {} jobs", limits::replay_jobs));
    }
    left -= demands[drawn];
    footprint.add(pool[drawn], flag);
    draws.push_back(drawn);
  }
  scenario.jobs.reserve(draws.size());
  for (std::size_t count = 0; count < draws.size(); ++count) {
    JobSpec& job = scenario.jobs.emplace_back(pool[draws[count]]);
    if (count >= pool.size()) job.name += fmt::format("#{}", count);
    job.submit = Millis{1000} * static_cast<std::int64_t>(count);
    job.max_wait = Millis{};
    job.duration = job.time_limit = std::nullopt;
  }
}

}  // namespace allot
