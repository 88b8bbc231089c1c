// bench-adaptive [slices|gangs|services] [SEEDS] [FIRST_SEED]
// Sizing, deadlines and services that sleep, each beside its baselines.

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <numeric>

#include "fixed_sizes.hpp"
#include "harness.hpp"
#include "sim/summary.hpp"

namespace allot {
namespace {

struct Seeds {
  std::uint64_t first = 1;
  std::uint64_t count = 10;
};

// Means over the seeds. Shares are in percent.
struct Figures {
  double gpu_hours = 0;  // of GPUs with anything on them
  double completion = 0;
  double on_time = 0;
  double fairness = 0;
  double promised = 0;
  double broken = 0;
  double resizes = 0;
  double seconds = 0;  // of the longest run
  bool runs_all = true;
};

double gpu_hours_of(std::vector<Spell> spells) {
  std::ranges::sort(spells, {},
                    [](const Spell& spell) { return std::pair(spell.gpu, spell.from); });
  std::map<std::size_t, double> used_until;
  double seconds = 0;
  for (const Spell& spell : spells) {
    double& until = used_until[spell.gpu];
    seconds += std::max(0.0, spell.until - std::max(until, spell.from));
    until = std::max(until, spell.until);
  }
  return seconds / 3600;
}

// Jain's index of the queues' compute slices in the first hour.
double fairness_of(const Scenario& scenario, const std::vector<Spell>& spells) {
  std::map<std::string, double> use;
  for (const Spell& spell : spells)
    use[scenario.jobs[spell.job].queue] +=
        spell.compute * std::max(0.0, std::min(spell.until, 3600.0) - spell.from);
  double sum = 0;
  double squares = 0;
  for (const auto& [queue, amount] : use) {
    sum += amount;
    squares += amount * amount;
  }
  return sum * sum / (static_cast<double>(use.size()) * squares);
}

void add(Figures& figures, const Scenario& scenario, const std::vector<Spell>& spells,
         double weight) {
  std::vector<double> ends(scenario.jobs.size());
  for (const Spell& spell : spells) ends[spell.job] = std::max(ends[spell.job], spell.until);
  const double each = weight / static_cast<double>(ends.size());
  for (std::size_t job = 0; job < ends.size(); ++job) {
    const JobSpec& spec = scenario.jobs[job];
    figures.completion += each * (ends[job] - spec.submit.real() / 1000);
    if (spec.deadline && ends[job] <= spec.deadline->at(spec.submit, {}).real() / 1000)
      figures.on_time += 100 * each;
  }
  figures.gpu_hours += weight * gpu_hours_of(spells);
  figures.fairness += weight * fairness_of(scenario, spells);
}

// Replays a scenario, and reads from its journal where each job's first replica was.
void add_replay(Figures& figures, const Scenario& scenario, double weight) {
  std::map<std::string, std::size_t> indexes;
  for (const JobSpec& job : scenario.jobs) indexes.emplace(job.name, indexes.size());
  std::vector<Spell> spells;
  std::map<std::size_t, std::size_t> open;
  ReplayOptions options;
  options.on_event = [&](const Json& event) {
    const std::size_t job = indexes.at(event["job"]);
    const bool begins = event.contains("replicas");
    if (!begins && event["event"] != "stop" && event["event"] != "finish") return;
    if (const auto last = open.extract(job)) spells[last.mapped()].until = event["t"];
    if (!begins) return;
    const Json& at = event["replicas"][0];
    open[job] = spells.size();
    spells.push_back({job, at["gpus"][0],
                      at.contains("mig") ? std::stoi(at["mig"]["profile"].get<std::string>()) : 7,
                      event["t"]});
  };
  Stopwatch watch;
  replay(scenario, {});  // timed without a journal
  figures.seconds = std::max(figures.seconds, watch.lap());
  const Replay result = replay(scenario, options);
  const Json summary = summarise(scenario, result, PolicyName::allot);
  if (summary["jobs"]["succeeded"] != scenario.jobs.size())
    throw InputError("not every job ran to its end");
  add(figures, scenario, spells, weight);
  const double each = weight / static_cast<double>(scenario.jobs.size());
  figures.promised += 100 * each * summary["deadlines"]["promised_on_submission"].get<double>();
  figures.broken += summary["deadlines"]["broken"].get<double>();
  for (const Outcome& outcome : result.outcomes)
    figures.resizes += each * (outcome.resizes + outcome.evictions);
}

struct SliceResult {
  Figures allot;
  Figures whole;
  Figures best_static;  // in hindsight, for each figure on its own
};

SliceResult run_slices(const SliceLoads& loads, const SliceCase& which, Seeds seeds) {
  const std::vector<Layout> layouts = full_layouts();
  std::map<std::pair<std::size_t, std::size_t>, Figures> fixed;
  SliceResult result;
  const double weight = 1 / static_cast<double>(seeds.count);
  for (std::uint64_t seed = seeds.first; seed < seeds.first + seeds.count; ++seed) {
    const Scenario scenario = loads.draw(which, seed);
    add_replay(result.allot, scenario, weight);
    for (std::size_t one = 0; one < layouts.size(); ++one) {
      for (std::size_t other = one; other < layouts.size(); ++other) {
        const auto spells = on_fixed_slices(scenario, layouts[one], layouts[other]);
        fixed[{one, other}].runs_all &= spells.has_value();
        if (spells) add(fixed[{one, other}], scenario, *spells, weight);
      }
    }
  }
  Figures& best = result.best_static = result.whole = fixed[{0, 0}];
  for (const auto& [pair, each] : fixed) {
    if (!each.runs_all) continue;
    if (!which.saving || each.on_time >= 95)
      best.gpu_hours = std::min(best.gpu_hours, each.gpu_hours);
    best.completion = std::min(best.completion, each.completion);
    best.on_time = std::max(best.on_time, each.on_time);
    best.fairness = std::max(best.fairness, each.fairness);
  }
  fmt::print(
      "{}: {:.1f} resizes or evictions a job, {} promises broken ({}), {:.2f} s a run at most\n",
      which.name, result.allot.resizes, result.allot.broken, verdict(result.allot.broken == 0),
      result.allot.seconds);
  return result;
}

void print_ratio(const char* name, const SliceResult& result, double Figures::* figure,
                 double of_whole, double of_static) {
  const double own = result.allot.*figure;
  const double whole = result.whole.*figure;
  const double fixed = result.best_static.*figure;
  fmt::print(
      "  {}: {:.1f}; {:.3f} of whole GPUs' {:.1f} (target {}: {}); {:.3f} of static's {:.1f} "
      "(target {}: {})\n",
      name, own, own / whole, whole, of_whole, verdict(own <= of_whole * whole), own / fixed, fixed,
      of_static, verdict(own <= of_static * fixed));
}

void print_least(const char* name, const SliceResult& result, double Figures::* figure,
                 double target) {
  fmt::print("  {}: {:.3f} (target {}: {}); whole GPUs {:.3f}; static {:.3f}\n", name,
             result.allot.*figure, target, verdict(result.allot.*figure >= target),
             result.whole.*figure, result.best_static.*figure);
}

void slices(const std::string& data, Seeds seeds) {
  const SliceLoads loads(data);
  SliceResult result = run_slices(loads, {"batch"}, seeds);
  print_ratio("GPU-hours", result, &Figures::gpu_hours, 0.64, 0.93);
  print_ratio("mean completion", result, &Figures::completion, 0.64, 1);
  print_least("fairness", result, &Figures::fairness, 0.97);
  result = run_slices(loads, {"pushy", 0, 1.2, 3, true}, seeds);
  print_least("fairness", result, &Figures::fairness, 0.97);
  result = run_slices(loads, {"stream", 1}, seeds);
  print_ratio("mean completion", result, &Figures::completion, 0.70, 0.86);
  result = run_slices(loads, {"due", 1.5, 1.2, 3}, seeds);
  print_least("on time", result, &Figures::on_time, 95);
  print_least("promised on submission", result, &Figures::promised, 75);
  result = run_slices(loads, {"quiet", 0.6, 2, 6, false, true}, seeds);
  print_ratio("GPU-hours", result, &Figures::gpu_hours, 0.67, 0.80);
  print_least("on time", result, &Figures::on_time, 99);
  fmt::print("  mean completion: {:.0f}; whole GPUs {:.0f}\n", result.allot.completion,
             result.whole.completion);
}

struct GangCase {
  const char* trace;
  int nodes;
  bool redrawn;
  double on_time;  // the targets
  double promised;
};

void gangs(const std::string& data, Seeds seeds) {
  for (const GangCase& which : std::vector<GangCase>{{"195job", 16, false, 88, 75},
                                                     {"cluster10", 32, false, 98.5, 95},
                                                     {"195job", 8, true, 77, 60},
                                                     {"cluster10", 2, true, 77, 60},
                                                     {"cluster01", 64, false, 0, 0},
                                                     {"cluster05", 64, false, 0, 0}}) {
    const std::uint64_t runs = which.redrawn ? seeds.count : 1;
    const double weight = 1 / static_cast<double>(runs);
    Figures own;
    std::map<GangRule, double> others;
    double alone = 0;
    for (std::uint64_t seed = seeds.first; seed < seeds.first + runs; ++seed) {
      const GangLoad load = gang_load(data, which.trace, which.nodes,
                                      which.redrawn ? std::optional(seed) : std::nullopt);
      add_replay(own, load.scenario, weight);
      for (const GangRule rule : {GangRule::fifo, GangRule::edf, GangRule::thrifty_edf})
        others[rule] += 100 * weight * on_time_by(rule, load);
      alone += 100 * weight * on_time_alone(load);
    }
    const auto against = [](double figure, double target) {
      return fmt::format(
          "{:.1f}{}", figure,
          target > 0 ? fmt::format(" (target {}: {})", target, verdict(figure >= target)) : "");
    };
    fmt::print(
        "{} on {} nodes{}: {:.1f} resizes or evictions a job, {} promises broken, {:.2f} s a run "
        "at most\n",
        which.trace, which.nodes, which.redrawn ? ", deadlines redrawn" : "", own.resizes,
        own.broken, own.seconds);
    fmt::print(
        "  on time {}; promised on submission {}; FIFO {:.1f}, EDF {:.1f}, thrifty EDF {:.1f}, "
        "alone {:.1f}\n",
        against(own.on_time, which.on_time), against(own.promised, which.promised),
        others[GangRule::fifo], others[GangRule::edf], others[GangRule::thrifty_edf], alone);
  }
}

double mean_of(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

void services(const std::string& data) {
  constexpr std::size_t pool_gpus = 8;
  for (const auto& [sleep_after, target] : {std::pair("30s", 88), std::pair("5m", 74)}) {
    const Scenario scenario = service_load(data, sleep_after);
    Time last;
    for (const JobSpec& job : scenario.jobs)
      last = std::max(last, std::ranges::max(job.requests, {}, &ServiceRequest::at).at);
    const double pool_hours = pool_gpus * last.real() / 3'600'000;
    const std::vector<double> pool = waits_on_a_pool(scenario, pool_gpus);
    Stopwatch watch;
    const Replay result = replay(scenario, {});
    const double seconds = watch.lap();
    const Json requests = summarise(scenario, result, PolicyName::allot)["requests"];
    const Json& waits = requests["wait_seconds"];
    const double hours =
        (result.gpu_seconds.busy + result.gpu_seconds.idle + result.gpu_seconds.starting) / 3600;
    const double saved = 100 * (1 - hours / pool_hours);
    fmt::print("sleep_after {}: {} of {} requests served in {:.2f} s, on {} GPUs at the peak\n",
               sleep_after, requests["served"].dump(), pool.size(), seconds, result.peak_gpus);
    fmt::print("  GPU-hours {:.0f}; the pool of 8 {:.0f}; {:.1f}% fewer (target {}: {})\n", hours,
               pool_hours, saved, target, verdict(saved >= target));
    fmt::print("  wait: mean {:.1f}, p95 {}, p99 {}; the pool {:.1f}, {}, {}\n",
               waits["mean"].get<double>(), waits["p95"].dump(), waits["p99"].dump(), mean_of(pool),
               percentile(pool, 95), percentile(pool, 99));
  }
}

void run(const Words& words) {
  Seeds seeds;
  if (words.size() > 1)
    seeds.count = static_cast<std::uint64_t>(number_at(words, 1, "SEEDS", 1, 1000));
  if (words.size() > 2)
    seeds.first = static_cast<std::uint64_t>(number_at(words, 2, "FIRST_SEED", 1, 1'000'000));
  for (const std::string& part : chosen_at(words, 0, {"slices", "gangs", "services"})) {
    if (part == "slices") slices(data_folder("miso"), seeds);
    if (part == "gangs") gangs(data_folder("elasticflow"), seeds);
    if (part == "services") services(data_folder("genai"));
  }
}

}  // namespace
}  // namespace allot

int main(int argc, char** argv) { return allot::run_benchmark(argc, argv, allot::run); }
