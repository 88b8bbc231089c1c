// How much of a cluster's GPU capacity each policy allocates, and how fast. docs/performance.md
// gives the method and the results.
//
//   bench-packing [SEEDS [published|other|speed]]

#include <fmt/format.h>

#include <algorithm>
#include <future>

#include "harness.hpp"
#include "models/plain_fgd.hpp"
#include "sim/simulator.hpp"
#include "workloads.hpp"

namespace allot {
namespace {

// Percent of the GPU capacity allocated once jobs have asked for `percent` of it.
double allocated_at(const Scenario& scenario, const Replay& result, std::int64_t percent) {
  const MilliGpus capacity = scenario.cluster.offered_gpus();
  MilliGpus asked;
  MilliGpus allocated;
  for (std::size_t job = 0; job < scenario.jobs.size() && asked * 100 < capacity * percent; ++job) {
    asked += scenario.jobs[job].gpus;
    if (result.outcomes[job].start) allocated += scenario.jobs[job].gpus;
  }
  return 100 * allocated.real() / capacity.real();
}

// Where jobs leave: the mean percent allocated after the first two fifths of the run.
double allocated_in_steady_state(const Scenario& scenario, const Replay& result) {
  const Time from{result.until.value * 2 / 5};
  double sum = 0;
  for (std::size_t job = 0; job < scenario.jobs.size(); ++job) {
    const Outcome& outcome = result.outcomes[job];
    if (!outcome.start) continue;
    const Millis span = outcome.end.value_or(result.until) - std::max(*outcome.start, from);
    if (span.any()) sum += span.real() * scenario.jobs[job].gpus.real();
  }
  return 100 * sum / (result.until - from).real() / scenario.cluster.offered_gpus().real();
}

struct Score {
  double at_100 = 0;
  double at_130 = 0;
};

// The mean over seeds, for each policy.
std::vector<Score> measure(const Workload& workload, int seeds,
                           const std::vector<PolicyName>& policies) {
  std::vector<Score> scores(policies.size());
  for (int seed = 1; seed <= seeds; ++seed) {
    const Scenario scenario = workload.make(static_cast<std::uint64_t>(seed));
    std::vector<std::future<Replay>> runs;
    runs.reserve(policies.size());
    for (const PolicyName policy : policies) {
      runs.push_back(
          std::async(std::launch::async, [&, policy] { return replay(scenario, {policy}); }));
    }
    for (std::size_t policy = 0; policy < policies.size(); ++policy) {
      const Replay result = runs[policy].get();
      scores[policy].at_100 += (scenario.until ? allocated_in_steady_state(scenario, result)
                                               : allocated_at(scenario, result, 100)) /
                               seeds;
      scores[policy].at_130 += allocated_at(scenario, result, 130) / seeds;
    }
  }
  return scores;
}

void compare_with_published(const std::string& data, int seeds) {
  const std::map<std::string, double> targets{{"default", 0.5},
                                              {"cpu250", 1.3},
                                              {"gpushare100", 0.9},
                                              {"gpuspec33", 5.5},
                                              {"multigpu40", 0}};
  const std::vector<Value> published = rows_of(data + "/openb/published.csv");
  fmt::print(
      "Percent allocated at 100% / 130% load, mean of {} seeds; published means in brackets\n",
      seeds);
  fmt::print("{:12} {:>28} {:>28} {:>14} {:>9}\n", "list", "best fit", "FGD", "allot", "over FGD");
  double furthest = 0;
  for (const Value& row : published) {
    const std::string& list = cell_of(row, "list").text;
    const auto paper = [&](const char* column) { return number_in(row, column); };
    const std::vector<Score> scores =
        measure(published_workload(data, list), seeds,
                {PolicyName::best_fit, PolicyName::fgd, PolicyName::allot});
    const Score& fgd = scores[1];
    const double gain = scores[2].at_100 - fgd.at_100;
    furthest = std::max({furthest, std::abs(fgd.at_100 - paper("fgd_100")),
                         std::abs(fgd.at_130 - paper("fgd_130"))});
    fmt::print(
        "{:12}  {:.2f} / {:.2f} ({:.2f} / {:.2f})  {:.2f} / {:.2f} ({:.2f} / {:.2f})  {:.2f} / "
        "{:.2f} {:+7.2f}",
        list, scores[0].at_100, scores[0].at_130, paper("bestfit_100"), paper("bestfit_130"),
        fgd.at_100, fgd.at_130, paper("fgd_100"), paper("fgd_130"), scores[2].at_100,
        scores[2].at_130, gain);
    if (targets.contains(list))
      fmt::print("  target {:+.1f}: {}", targets.at(list), verdict(gain >= targets.at(list)));
    fmt::print("\n");
  }
  fmt::print("FGD is at most {:.2f} from the published means; target 0.3: {}\n\n", furthest,
             verdict(furthest <= 0.3));
}

void compare_elsewhere(const std::string& data, int seeds) {
  fmt::print("Percent allocated at 100% load, or on average where jobs leave; mean of {} seeds\n",
             seeds);
  double sum = 0;
  double worst = 100;
  int count = 0;
  for (const Family& family : other_workloads(data)) {
    double family_sum = 0;
    for (const Workload& workload : family.workloads) {
      const std::vector<Score> scores =
          measure(workload, seeds, {PolicyName::fgd, PolicyName::allot});
      const double gain = scores[1].at_100 - scores[0].at_100;
      fmt::print("  {:32} FGD {:.2f}  allot {:.2f} {:+7.2f}\n", workload.name, scores[0].at_100,
                 scores[1].at_100, gain);
      family_sum += gain;
      worst = std::min(worst, gain);
      ++count;
    }
    fmt::print("{}: {:+.2f}\n", family.name,
               family_sum / static_cast<double>(family.workloads.size()));
    sum += family_sum;
  }
  fmt::print("Mean {:+.2f}; target +1.4: {}. Worst {:+.2f}; target -0.3: {}\n\n", sum / count,
             verdict(sum / count >= 1.4), worst, verdict(worst >= -0.3));
}

void compare_speed(const std::string& data, int seeds) {
  fmt::print("Seconds to place a list to 130% load, mean of {} seeds\n", seeds);
  for (const char* list : {"default", "cpu250", "gpushare100", "gpuspec33", "multigpu40"}) {
    double plain = 0;
    double ours = 0;
    for (int seed = 1; seed <= seeds; ++seed) {
      const Scenario scenario =
          published_workload(data, list).make(static_cast<std::uint64_t>(seed));
      plain += seconds_for([&] { plain_fgd(scenario); }) / seeds;
      ours += seconds_for([&] { replay(scenario, {}); }) / seeds;
    }
    fmt::print("  {:12} plain FGD {:.3f}  allot {:.3f}  {:.1f} times as fast; target 10: {}\n",
               list, plain, ours, plain / ours, verdict(plain >= 10 * ours));
  }
}

void run(const Words& words) {
  const std::string data = data_folder("openb");
  const auto seeds = static_cast<int>(words.empty() ? 10 : number_at(words, 0, "SEEDS", 1, 1000));
  for (const std::string& part : chosen_at(words, 1, {"published", "other", "speed"})) {
    if (part == "published") compare_with_published(data, seeds);
    if (part == "other") compare_elsewhere(data, seeds);
    if (part == "speed") compare_speed(data, seeds);
  }
}

}  // namespace
}  // namespace allot

int main(int argc, char** argv) { return allot::run_benchmark(argc, argv, allot::run); }
