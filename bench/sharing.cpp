// How long jobs are delayed on real traces, under allot and under three plain baselines.
//
//   bench-sharing [philly|elasticflow|cuts]
//
// A job's delay is finish - submit - duration, so it includes restarts and lost work. A large job
// has 16 GPUs or more. No job declares its run time. A tenant's excess is its mean delay less its
// mean delay on its own nodes; the table shows the worst tenant's. The baselines, which
// plain_pool.hpp describes, are one pool first in first out, one pool where the oldest job that
// fits starts, and each tenant first in first out on as many nodes as its quota.
//
//   philly       philly/philly.csv on philly/cluster.json, beside the figures published with it.
//   elasticflow  Four traces in one queue, each on its published cluster and then on one sized to
//                its demand: three of the published clusters are on average over 94% idle.
//   cuts         Each half of Philly's time span, and all of it on a smaller and a larger cluster.
//
// Every part uses the same defaults, `turn` and policy. Nothing is drawn at random.

#include <fmt/format.h>

#include <algorithm>

#include "harness.hpp"
#include "plain_pool.hpp"
#include "real_traces.hpp"
#include "sim/simulator.hpp"

namespace allot {
namespace {

constexpr MilliGpus large_job = one_gpu * 16;

struct Mean {
  double sum = 0;
  int count = 0;

  void add(double value) {
    sum += value;
    ++count;
  }
  double value() const { return count == 0 ? 0 : sum / count; }
};

// In seconds, but for the evictions.
struct Delays {
  std::vector<double> each;
  Mean all;
  Mean large;
  std::map<std::string, Mean> by_tenant;
  Mean evictions;

  void add(const JobSpec& job, Millis delay) {
    const double seconds = delay.real() / 1000;
    each.push_back(seconds);
    all.add(seconds);
    by_tenant[job.user].add(seconds);
    if (job.gpus * job.replicas >= large_job) large.add(seconds);
  }

  void add_plain(const std::vector<JobSpec>& jobs, std::int64_t nodes, Discipline discipline) {
    const std::vector<Time> starts = plain_starts(jobs, nodes, discipline);
    for (std::size_t job = 0; job < jobs.size(); ++job)
      add(jobs[job], starts[job] - jobs[job].submit);
  }
};

Delays under_allot(const Scenario& scenario) {
  const Replay result = replay(scenario, {});
  Delays delays;
  for (std::size_t index = 0; index < scenario.jobs.size(); ++index) {
    const JobSpec& job = scenario.jobs[index];
    const Outcome& outcome = result.outcomes[index];
    // To leave such a job out would flatter the mean.
    if (outcome.state != Outcome::State::succeeded || !outcome.end || !job.duration)
      throw std::runtime_error(job.name + " did not finish: it is " + to_string(outcome.state));
    delays.add(job, *outcome.end - job.submit - *job.duration);
    delays.evictions.add(outcome.evictions);
  }
  return delays;
}

struct Comparison {
  Delays own;
  Delays fifo;
  Delays oldest;
  Delays allot;

  bool has_tenants() const { return !own.each.empty(); }

  double worst_excess(const Delays& delays) const {
    std::vector<double> excesses;
    excesses.reserve(own.by_tenant.size());
    for (const auto& [tenant, alone] : own.by_tenant)
      excesses.push_back(delays.by_tenant.at(tenant).value() - alone.value());
    return percentile(excesses, 100);
  }

  void print_row(const char* policy, const Delays& delays) const {
    fmt::print("  {:18} {:12.0f} {:>12} {:12.0f} {:10.3f} {:>12}\n", policy, delays.all.value(),
               delays.large.count > 0 ? fmt::format("{:.0f}", delays.large.value()) : "-",
               percentile(delays.each, 99), delays.evictions.value(),
               has_tenants() ? fmt::format("{:.0f}", worst_excess(delays)) : "-");
  }
};

Comparison compare(const RealTrace& trace) {
  const std::vector<JobSpec>& jobs = trace.scenario.jobs;
  const std::int64_t nodes = std::ssize(trace.scenario.cluster.nodes);
  Comparison result;
  for (const auto& own : trace.own_nodes) {
    std::vector<JobSpec> its_jobs;
    std::ranges::copy_if(jobs, std::back_inserter(its_jobs),
                         [&](const JobSpec& job) { return job.user == own.first; });
    result.own.add_plain(its_jobs, own.second, Discipline::fifo);
  }
  result.fifo.add_plain(jobs, nodes, Discipline::fifo);
  result.oldest.add_plain(jobs, nodes, Discipline::oldest_that_fits);

  fmt::print("\n{}: {} jobs, {} of them large, on {} nodes\n", trace.name, jobs.size(),
             result.fifo.large.count, nodes);
  fmt::print("  {:18} {:>12} {:>12} {:>12} {:>10} {:>12}\n", "", "mean, s", "large, s", "p99, s",
             "evictions", "excess, s");
  if (result.has_tenants()) result.print_row("own nodes", result.own);
  result.print_row("FIFO", result.fifo);
  result.print_row("oldest that fits", result.oldest);
  const double seconds = seconds_for([&] { result.allot = under_allot(trace.scenario); });
  result.print_row("allot", result.allot);
  fmt::print("  allot's replay took {:.2f} s\n", seconds);
  return result;
}

void judge(const char* what, double value, double most) {
  fmt::print("  {}: {:.6g}; target at most {}: {}\n", what, value, most, verdict(value <= most));
}

void judge_part(const char* what, double value, double baseline, double most) {
  if (baseline > 0) {
    fmt::print("  {}: {:.3f}; target at most {}: {}\n", what, value / baseline, most,
               verdict(value <= most * baseline));
  } else {
    fmt::print("  {}: the baseline has no delay, and allot {:.0f} s: {}\n", what, value,
               value > 0 ? verdict(false) : "nothing to compare");
  }
}

void print_distance(const char* policy, const Delays& ours, double all, double large, double p99) {
  const auto percent = [](double value, double published) { return 100 * (value / published - 1); };
  fmt::print("  {} against its published figures: {:+.2f}%, {:+.2f}%, {:+.2f}%\n", policy,
             percent(ours.all.value(), all), percent(ours.large.value(), large),
             percent(percentile(ours.each, 99), p99));
}

void judge_philly(const std::string& data) {
  const Comparison result = compare(philly(data));
  print_distance("own nodes", result.own, 1'053'872, 953'420, 4'134'534);
  print_distance("FIFO", result.fifo, 368'454, 278'032, 722'172);
  print_distance("oldest that fits", result.oldest, 28'982, 789'494, 151'995);
  judge("mean delay, s", result.allot.all.value(), 18'500);
  judge("large jobs, s", result.allot.large.value(), 15'000);
  judge("evictions a job", result.allot.evictions.value(), 0.6);
  judge("worst tenant's excess, s", result.worst_excess(result.allot), 300);
}

void judge_against_baselines(const RealTrace& trace) {
  const Comparison result = compare(trace);
  judge_part("mean delay over FIFO's", result.allot.all.value(), result.fifo.all.value(), 0.4);
  if (result.allot.large.count == 0) return;
  judge_part("large jobs over the better pool's", result.allot.large.value(),
             std::min(result.fifo.large.value(), result.oldest.large.value()), 0.25);
}

void judge_elasticflow(const std::string& data) {
  const std::map<std::string, std::int64_t> published_nodes{
      {"195job", 16}, {"cluster01", 64}, {"cluster05", 64}, {"cluster10", 32}};
  for (const auto& [name, nodes] : published_nodes) {
    judge_against_baselines(elasticflow(data, name, nodes));
    judge_against_baselines(elasticflow(data, name, std::nullopt));
  }
}

void judge_cuts(const std::string& data) {
  for (const bool first : {true, false}) judge_against_baselines(half_of_philly(data, first));
  for (const std::int64_t percent : {75, 125}) judge_against_baselines(philly(data, percent));
}

void run(const Words& words) {
  const std::string data = data_folder("philly");
  for (const std::string& part : chosen_at(words, 0, {"philly", "elasticflow", "cuts"})) {
    if (part == "philly") judge_philly(data);
    if (part == "elasticflow") judge_elasticflow(data_folder("elasticflow"));
    if (part == "cuts") judge_cuts(data);
  }
}

}  // namespace
}  // namespace allot

int main(int argc, char** argv) { return allot::run_benchmark(argc, argv, allot::run); }
