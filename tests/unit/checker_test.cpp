#include "core/checker.hpp"

#include <gtest/gtest.h>

#include "unit/examples.hpp"

namespace allot {
namespace {

TEST(Checker, RefusesEachKindOfWrongStart) {
  const Cluster cluster = one_node();
  Checker checker(cluster);
  checker.hold(1, {on({0}, 600, {{3000}, {60}, {60}})});
  const Shape one{.gpus = one_gpu};
  const Shape pair{.gpus = {100}, .replicas = 2};
  const auto needing = [](const HostResources& host) {
    return std::pair(Shape{.host = host}, Placement{on({}, 0, host)});
  };
  const std::vector<std::pair<std::pair<Shape, Placement>, std::string>> cases{
      {{one, {on({1})}}, "nothing"},
      {{{.gpus = {400}}, {on({0}, 400)}}, "nothing"},
      {{{.gpus = {401}}, {on({0}, 401)}}, "overbooks a GPU of n"},
      {{{.gpu_memory = {401}}, {on({0}, 401)}}, "overbooks a GPU of n"},
      {needing({.cpus = {1001}}), "overbooks the CPUs, memory or disk of n"},
      {needing({.memory = {41}}), "overbooks the CPUs, memory or disk of n"},
      {needing({.disk = {41}}), "overbooks the CPUs, memory or disk of n"},
      {{{.host = {.cpus = {1}}}, {on({})}},
       "a replica has other CPUs, memory or disk than it asked"},
      {{one, {on({3})}}, "no such GPU"},
      {{one, {on({})}}, "a replica has the wrong number of GPUs"},
      {{one, {on({1}, 500)}}, "a replica has the wrong part of its GPU"},
      {{pair, {on({1}, 100)}}, "the gang is not whole"},
      {{pair, {on({1}, 100), on({1}, 100)}}, "the job has one GPU twice"},
      {{pair, {on({1}, 100), on({2}, 100)}}, "the job's GPUs are of several models"},
      {{{.gpus = one_gpu, .node_filters = {0}}, {on({1})}}, "breaks selector"},
      {{{.gpus = one_gpu, .kind_filters = {1}}, {on({1})}}, "breaks models"},
  };
  for (const auto& [start, fault] : cases)
    EXPECT_EQ(checker.fault(2, needs_of(start.first), start.second).value_or("nothing"), fault);
  EXPECT_EQ(checker.fault(1, needs_of(one), {on({1})}), "the job is already running");
  checker.release(1);
  EXPECT_EQ(checker.fault(2, needs_of(one), {on({0})}), std::nullopt);
}

// Nodes a and b are in one rack, c is in another, and d in none. Each has two GPUs that can be cut.
Cluster racks() {
  Cluster cluster = like_nodes(4, 2);
  cluster.kinds[0].mig = {{"1g.125mb", 1, 1, {0, 1, 2, 3, 4, 5, 6}, {125}},
                          {"3g.500mb", 3, 4, {0, 4}, {500}},
                          {"7g.1gb", 7, 8, {0}, {1000}}};
  for (NodeId node = 0; node < 4; ++node) cluster.nodes[node].name = std::string(1, "abcd"[node]);
  cluster.partitions = {{"rack", {"1", "2"}, {0, 0, 1, -1}}};
  return cluster;
}

Replica whole(NodeId node, std::size_t gpu, std::size_t role = 0) {
  return {node, {}, {gpu}, {1'000'000}, std::nullopt, role};
}

Replica slice(std::size_t gpu, std::size_t profile, int start) {
  return {0, {}, {gpu}, {}, Slice{profile, start}};
}

class Racks : public testing::Test {
 protected:
  std::string fault(const Needs& needs, const Placement& placement) const {
    return checker.fault(9, needs, placement).value_or("nothing");
  }

  Cluster cluster = racks();
  Checker checker{cluster};
  Needs one = needs_of({.gpus = one_gpu});
  Needs small = needs_of({.mig = "1g"});
};

TEST_F(Racks, ASliceMustBeTheOneAskedForAtAStartThatItsProfileHas) {
  const std::string wrong = "a replica has the wrong part of its GPU";
  EXPECT_EQ(fault(small, {slice(0, 0, 6)}), "nothing");
  EXPECT_EQ(fault(needs_of({.mig = "3g.500mb"}), {slice(0, 1, 4)}), "nothing");
  EXPECT_EQ(fault(small, {slice(0, 0, 7)}), wrong);
  EXPECT_EQ(fault(small, {slice(0, 1, 0)}), wrong);
  EXPECT_EQ(fault(small, {slice(0, 3, 0)}), wrong);
  EXPECT_EQ(fault(small, {whole(0, 0)}), wrong);
  EXPECT_EQ(fault(needs_of({.gpus = {100}}), {slice(0, 0, 0)}), wrong);
  const Needs isolated = needs_of({.gpus = {400}, .isolated = true});
  EXPECT_EQ(fault(isolated, {slice(0, 1, 0)}), "nothing");
  EXPECT_EQ(fault(isolated, {whole(0, 0)}), "nothing");
  EXPECT_EQ(fault(isolated, {slice(0, 0, 0)}), wrong);
  EXPECT_EQ(fault(isolated, {on({0}, 400)}), wrong);
  EXPECT_EQ(fault(needs_of({.gpu_memory = {126}, .isolated = true}), {slice(0, 0, 0)}), wrong);
}

TEST_F(Racks, SlicesNeitherOverlapNorMixWithShares) {
  const std::string overbooked = "overbooks a GPU of a";
  checker.hold(1, {slice(0, 1, 4)});
  checker.hold(2, {on({1}, 1)});
  EXPECT_EQ(fault(small, {slice(0, 0, 3)}), "nothing");
  EXPECT_EQ(fault(small, {slice(0, 0, 6)}), overbooked);
  EXPECT_EQ(fault(small, {slice(1, 0, 0)}), overbooked);
  EXPECT_EQ(fault(needs_of({.gpus = {1}}), {on({0}, 1)}), overbooked);
  const Needs pair = needs_of({.replicas = 2, .mig = "1g"});
  EXPECT_EQ(fault(pair, {slice(0, 0, 0), slice(0, 0, 1)}), "nothing");
  EXPECT_EQ(fault(pair, {slice(0, 0, 1), slice(0, 0, 1)}), overbooked);
  checker.release(1);
  EXPECT_EQ(fault(one, {whole(0, 0)}), "nothing");
}

TEST_F(Racks, EveryRoleMustBeWholeAndGetItsOwnShape) {
  const Needs needs{.roles = {Shape{}, {.gpus = one_gpu, .replicas = 2}}};
  const Replica head;
  EXPECT_EQ(fault(needs, {head, whole(0, 0, 1), whole(2, 0, 1)}), "nothing");
  EXPECT_EQ(fault(needs, {whole(0, 0, 1), whole(2, 0, 1)}), "the gang is not whole");
  EXPECT_EQ(fault(needs, {head, head, whole(2, 0, 1)}), "the gang is not whole");
  EXPECT_EQ(fault(needs, {head, whole(0, 0, 1), whole(2, 0, 2)}), "no such role");
  EXPECT_EQ(fault(needs, {whole(1, 0, 0), whole(0, 0, 1), whole(2, 0, 1)}),
            "a replica has the wrong number of GPUs");
}

TEST_F(Racks, WithinNeedsOneValueOfTheLabel) {
  const Needs needs{.roles = {{.gpus = one_gpu, .replicas = 2}}, .within = {0}};
  EXPECT_EQ(fault(needs, {whole(0, 0), whole(1, 0)}), "nothing");
  EXPECT_EQ(fault(needs, {whole(0, 0), whole(2, 0)}), "the job is not within one rack");
  EXPECT_EQ(fault(needs, {whole(3, 0), whole(3, 1)}), "the job is not within one rack");
}

TEST_F(Racks, AnElasticJobGrowsInPlaceUpToItsSize) {
  const Needs needs{.roles = {{.gpus = one_gpu, .replicas = 3}}, .min_replicas = 2};
  const Replica first = whole(0, 0);
  const Replica second = whole(0, 1);
  EXPECT_EQ(fault(needs, {first}), "the gang is not whole");
  EXPECT_EQ(fault(needs, {first, second}), "nothing");
  checker.hold(9, {first, second});
  checker.hold(1, {whole(1, 1)});
  EXPECT_EQ(fault(needs, {first, second, whole(1, 0)}), "nothing");
  EXPECT_EQ(fault(needs, {first, second, whole(1, 1)}), "overbooks a GPU of b");
  EXPECT_EQ(fault(needs, {first, second, first}), "the job has one GPU twice");
  EXPECT_EQ(fault(needs, {first, second}), "the job moves as it grows");
  EXPECT_EQ(fault(needs, {first, whole(2, 0), whole(2, 1)}), "the job moves as it grows");
  EXPECT_EQ(fault(needs, {first, second, whole(2, 0), whole(2, 1)}), "the gang is not whole");
  checker.set_in_service({0}, false);
  EXPECT_EQ(fault(needs, {first, second, whole(1, 0)}), "nothing");
}

TEST_F(Racks, NothingStartsOnWhatIsOutOfService) {
  checker.set_in_service({0, 1}, false);
  EXPECT_EQ(fault(one, {whole(0, 0)}), "nothing");
  EXPECT_EQ(fault(one, {whole(0, 1)}), "a GPU is out of service");
  checker.set_in_service({0}, false);
  EXPECT_EQ(fault(needs_of({}), {Replica{}}), "a is out of service");
  // Resuming one GPU opens its node, but not the other GPUs.
  checker.set_in_service({0, 1}, true);
  EXPECT_EQ(fault(one, {whole(0, 1)}), "nothing");
  EXPECT_EQ(fault(one, {whole(0, 0)}), "a GPU is out of service");
  checker.set_in_service({0}, true);
  EXPECT_EQ(fault(one, {whole(0, 0)}), "nothing");
}

}  // namespace
}  // namespace allot
