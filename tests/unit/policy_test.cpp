#include <gtest/gtest.h>

#include <cmath>

#include "core/ledger.hpp"
#include "models/plain_fgd.hpp"
#include "sim/fill.hpp"
#include "sim/simulator.hpp"
#include "spec/document.hpp"

namespace allot {
namespace {

Scenario scenario_of(const std::string& text) { return read_scenario(parse_yaml(text, "test")); }

// A made-up cluster and mix, filled to 130%. Twenty classes of different frequency leave FGD's
// choice of the commonest without ties.
Scenario crowded(std::uint64_t seed) {
  Scenario scenario = scenario_of(R"(nodes:
    - {name: a, count: 40, gpus: 8, model: A, cpus: 96, memory: 384G}
    - {name: b, count: 40, gpus: 2, model: B, cpus: 64, memory: 256G}
    - {name: c, count: 20, gpus: 4, model: C, cpus: 24, memory: 128G})");
  constexpr std::array<std::int64_t, 10> sizes{8000, 2000, 0, 150, 700, 300, 450, 600, 250, 1000};
  for (std::size_t kind = 0; kind < 20; ++kind) {
    JobSpec job{.queue = "user", .gpus = {sizes.at(kind / 2)}};
    job.cpus = {std::max<std::int64_t>(job.gpus.value, 400) * (kind % 2 == 0 ? 6 : 12)};
    job.memory = {job.cpus.value * 3};
    if (kind == 13) job.models = {"B"};
    scenario.jobs.insert(scenario.jobs.end(), 2 + 3 * kind, job);
  }
  fill(scenario, 130, seed);
  return scenario;
}

TEST(Policy, FgdPlacesEveryPodWhereThePlainOneDoes) {
  for (std::uint64_t seed = 1; seed <= 3; ++seed) {
    const Scenario scenario = crowded(seed);
    const std::vector<std::optional<NodeId>> plain = plain_fgd(scenario);
    const Replay fast = replay(scenario, {PolicyName::fgd});
    for (std::size_t pod = 0; pod < plain.size(); ++pod)
      ASSERT_EQ(fast.outcomes[pod].node, plain[pod]) << "pod " << pod;
  }
}

TEST(Policy, AllotAllocatesMoreThanEitherBaseline) {
  std::map<PolicyName, double> allocated;
  for (std::uint64_t seed = 1; seed <= 5; ++seed) {
    for (const PolicyName policy : {PolicyName::allot, PolicyName::fgd, PolicyName::best_fit}) {
      allocated[policy] += replay(crowded(seed), {policy}).allocated_gpus;
    }
  }
  EXPECT_GT(allocated[PolicyName::allot], allocated[PolicyName::fgd]);
  EXPECT_GT(allocated[PolicyName::allot], allocated[PolicyName::best_fit]);
}

TEST(Policy, BestFitTakesTheNodeThatIsLeftFullest) {
  const Scenario scenario = scenario_of(R"(
    nodes: [{name: a, gpus: 8, cpus: 64}, {name: b, gpus: 4, cpus: 64}, {name: c, gpus: 4, cpus: 16}]
    jobs: [{gpus: 2, cpus: 8}, {gpus: 2, cpus: 32}])");
  const Replay result = replay(scenario, {PolicyName::best_fit});
  EXPECT_EQ(result.outcomes[0].node, 2);
  EXPECT_EQ(result.outcomes[1].node, 1);
}

TEST(Policy, CostsStayFiniteHoweverManyNodesAreDrained) {
  const Cluster cluster = scenario_of("nodes: [{name: n, count: 7, gpus: 1, cpus: 8}]").cluster;
  const Shape shape{.gpus = one_gpu, .host = {.cpus = {1000}}};
  const Fit fit(cluster, shape);
  for (NodeId open = 1; open <= 7; ++open) {
    Ledger ledger(cluster);
    for (NodeId node = open; node < 7; ++node) ledger.set_in_service({node}, false);
    const std::unique_ptr<Policy> policy = packing_policy(cluster);
    policy->observe({}, fit);
    policy->adapt(ledger);
    EXPECT_TRUE(std::isfinite(policy->cost(ledger.room(0)))) << open << " open";
  }
}

// On a small server, a share that opens a second GPU without need shuts out a whole-GPU job.
TEST(Policy, OnASmallServerTwoSharesThatFitTogetherShareOneGpu) {
  for (std::int64_t first = 50; first < 1000; first += 50) {
    for (std::int64_t second = 50; first + second <= 1000; second += 50) {
      Scenario scenario = scenario_of(
          "{nodes: [{name: n, gpus: 8}], jobs: [{}, {submit: 1}, {gpus: 7, submit: 2}]}");
      scenario.jobs[0].gpus = {first};
      scenario.jobs[1].gpus = {second};
      EXPECT_TRUE(replay(scenario, {}).outcomes[2].start) << first << " and " << second;
    }
  }
}

}  // namespace
}  // namespace allot
