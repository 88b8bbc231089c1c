#include "sim/summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>

#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

using Phase = Outcome::State;

std::string observed(const Expectation& expected, const Outcome& outcome, const Cluster& cluster) {
  const auto time = [](std::optional<Time> at) { return at ? format_duration(*at) : "never"; };
  if (expected.key == "start") return time(outcome.start);
  if (expected.key == "last_start") return time(outcome.last_start);
  if (expected.key == "evictions") return std::to_string(outcome.evictions);
  if (expected.key == "replicas") return std::to_string(outcome.replicas);
  if (expected.key == "resizes") return std::to_string(outcome.resizes);
  if (expected.key == "size") return outcome.size.empty() ? "none" : outcome.size;
  if (expected.key == "promise") return time(outcome.promised);
  if (expected.key == "end") return time(outcome.end);
  if (expected.key == "finish")
    return time(outcome.state == Phase::succeeded ? outcome.end : std::nullopt);
  if (expected.key == "state") return to_string(outcome.state);
  return outcome.node ? cluster.nodes[*outcome.node].name : "none";
}

Json job_counts(const Replay& replay) {
  Json counts{{"total", replay.outcomes.size()}};
  for (const Phase state :
       {Phase::succeeded, Phase::failed, Phase::cancelled, Phase::running, Phase::starting,
        Phase::stopping, Phase::waiting, Phase::asleep, Phase::unsubmitted}) {
    counts[to_string(state)] = std::ranges::count(replay.outcomes, state, &Outcome::state);
  }
  return counts;
}

Json spread_of(std::vector<double> seconds) {
  if (seconds.empty()) return nullptr;
  std::ranges::sort(seconds);
  const auto percentile = [&](std::size_t percent) {
    return rounded(seconds[(seconds.size() * percent + 99) / 100 - 1]);
  };
  const double sum = std::accumulate(seconds.begin(), seconds.end(), 0.0);
  return {{"mean", rounded(sum / static_cast<double>(seconds.size()))},
          {"p50", percentile(50)},
          {"p95", percentile(95)},
          {"p99", percentile(99)},
          {"max", percentile(100)}};
}

// From submission to start, of the jobs that started.
Json waits(const Scenario& scenario, const Replay& replay) {
  std::vector<double> seconds;
  for (std::size_t job = 0; job < replay.outcomes.size(); ++job) {
    const auto& start = replay.outcomes[job].start;
    if (start && !scenario.jobs[job].sleep_after)
      seconds.push_back((*start - scenario.jobs[job].submit).real() / 1000);
  }
  return spread_of(std::move(seconds));
}

Json requests(const Replay& replay) {
  std::vector<double> seconds;
  std::size_t total = 0;
  for (const Outcome& outcome : replay.outcomes) {
    total += outcome.request_waits.size();
    for (const std::optional<Millis>& wait : outcome.request_waits) {
      if (wait) seconds.push_back(wait->real() / 1000);
    }
  }
  return {{"total", total}, {"served", seconds.size()}, {"wait_seconds", spread_of(seconds)}};
}

Json deadlines(const Scenario& scenario, const Replay& replay) {
  Json counts{
      {"total", 0}, {"on_time", 0}, {"promised", 0}, {"promised_on_submission", 0}, {"broken", 0}};
  const auto count = [&](const char* key, bool so) {
    counts[key] = counts[key].get<int>() + (so ? 1 : 0);
  };
  for (std::size_t job = 0; job < replay.outcomes.size(); ++job) {
    const JobSpec& spec = scenario.jobs[job];
    const Outcome& outcome = replay.outcomes[job];
    if (!spec.deadline) continue;
    const Time deadline = spec.deadline->at(spec.submit, {});
    count("total", true);
    count("on_time", outcome.state == Phase::succeeded && outcome.end <= deadline);
    count("promised", outcome.promised.has_value());
    count("promised_on_submission", outcome.promised == spec.submit);
    count("broken", outcome.promised && outcome.end.value_or(replay.until) > deadline);
  }
  return counts;
}

Json evictions(const Replay& replay) {
  std::int64_t total = 0;
  std::int64_t jobs = 0;
  int most = 0;
  for (const Outcome& outcome : replay.outcomes) {
    total += outcome.evictions;
    jobs += outcome.evictions > 0 ? 1 : 0;
    most = std::max(most, outcome.evictions);
  }
  return {{"total", total}, {"jobs", jobs}, {"most", most}};
}

Json gpu_seconds(const GpuSeconds& totals) {
  Json stranded;
  for (std::size_t cause = 0; cause < stranding_count; ++cause)
    stranded[stranding_names.at(cause)] = rounded(totals.stranded.at(cause));
  return {{"busy", rounded(totals.busy)},
          {"starting", rounded(totals.starting)},
          {"idle", rounded(totals.idle)},
          {"held", rounded(totals.held)},
          {"stranded", stranded},
          {"free", rounded(totals.free)},
          {"unavailable", rounded(totals.unavailable)}};
}

}  // namespace

std::vector<std::string> unmet_expectations(const Scenario& scenario, const Replay& replay) {
  std::vector<std::string> unmet;
  for (const Expectation& expected : scenario.expectations) {
    const std::string seen = observed(expected, replay.outcomes[expected.job], scenario.cluster);
    if (seen == expected.wanted) continue;
    unmet.push_back(fmt::format("{}job {}: expected {} {}, but it was {}", expected.origin.prefix(),
                                in_quotes(scenario.jobs[expected.job].name), expected.key,
                                expected.wanted, seen));
  }
  return unmet;
}

Json summarise(const Scenario& scenario, const Replay& replay, PolicyName policy) {
  return {
      {"policy", to_string(policy)},
      {"until", thousandths_to_json(replay.until.value)},
      {"nodes", scenario.cluster.nodes.size()},
      {"gpus",
       {{"total", thousandths_to_json(scenario.cluster.offered_gpus().value)},
        {"allocated", rounded(replay.allocated_gpus)},
        {"peak", rounded(replay.peak_gpus)}}},
      {"jobs", job_counts(replay)},
      {"wait_seconds", waits(scenario, replay)},
      {"evictions", evictions(replay)},
      {"deadlines", deadlines(scenario, replay)},
      {"requests", requests(replay)},
      {"gpu_seconds", gpu_seconds(replay.gpu_seconds)},
      {"expect",
       {{"total", scenario.expectations.size()}, {"unmet", unmet_expectations(scenario, replay)}}}};
}

}  // namespace allot
