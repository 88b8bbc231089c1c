#include <gtest/gtest.h>

#include "core/scheduler.hpp"

namespace allot {
namespace {

constexpr Millis hour{3'600'000};

// One node: GPUs 0 and 1 are model X with 1000 MiB, 2 is model Y, and 3 is not offered.
Cluster one_node() {
  return {.kinds = {{"X", {1000}}, {"Y", {1000}}},
          .nodes = {{"n", {{4000}, {100}, {100}}, {{0}, {0}, {1}, {0, false}}}},
          .filters = {{"selector", {false}}, {"models", {false, true}}}};
}

Replica on(std::vector<std::size_t> gpus, std::int64_t thousandths = 1000,
           HostResources host = {}) {
  return {0, host, std::move(gpus), {thousandths * 1000}};
}

TEST(Checker, RefusesEachKindOfWrongStart) {
  const Cluster cluster = one_node();
  Checker checker(cluster);
  checker.hold(1, {on({0}, 600, {{3000}, {60}, {60}})});
  const Shape one{.gpus = one_gpu};
  const Shape pair{.gpus = {100}, .replicas = 2};
  const auto needing = [](HostResources host) {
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
    EXPECT_EQ(checker.fault(2, start.first, start.second).value_or("nothing"), fault);
  EXPECT_EQ(checker.fault(1, one, {on({1})}), "the job is already running");
  checker.release(1);
  EXPECT_EQ(checker.fault(2, one, {on({0})}), std::nullopt);
}

TEST(Shares, WhatOneQueueDoesNotWantIsDividedAmongTheOthers) {
  Shares shares(one_gpu * 12, hour);
  const QueueId modest = shares.queue("modest");
  const QueueId greedy = shares.queue("greedy");
  const QueueId greedier = shares.queue("greedier");
  shares.add_demand(modest, one_gpu * 2);
  shares.add_demand(greedy, one_gpu * 6);
  shares.add_demand(greedier, one_gpu * 60);
  EXPECT_EQ(shares.share(modest).value, 2000);
  EXPECT_EQ(shares.share(greedy).value, 5000);  // (12 - 2) / 2
  EXPECT_EQ(shares.share(greedier).value, 5000);
  shares.add_demand(modest, one_gpu * -2);
  EXPECT_EQ(shares.share(greedy).value, 6000);
  EXPECT_FALSE(shares.standing(greedier, one_gpu * 6, {}).over_share);
  EXPECT_TRUE(shares.standing(greedier, one_gpu * 7, {}).over_share);
}

TEST(Shares, RecentUseHalvesInEachHalfLife) {
  Shares shares(one_gpu * 8, hour);
  const QueueId queue = shares.queue("q");
  shares.add_use(queue, one_gpu * 8, {});
  EXPECT_DOUBLE_EQ(shares.standing(queue, {}, hour).use, 8000 + 4000);
  shares.add_use(queue, one_gpu * -8, hour);
  EXPECT_DOUBLE_EQ(shares.standing(queue, {}, hour * 3).use, 1000);
}

class OneNode : public testing::Test {
 protected:
  std::vector<JobId> started_at(Time now) {
    plan = scheduler.decide(now);
    std::vector<JobId> ids;
    ids.reserve(plan.starts.size());
    for (const Plan::Start& start : plan.starts) ids.push_back(start.job);
    return ids;
  }

  Cluster cluster = one_node();
  Scheduler scheduler{cluster, packing_policy(cluster), hour};
  Plan plan;
};

TEST_F(OneNode, AFailedStartFreesWhatItTookAndBacksOffLongerEachTime) {
  for (const JobId id : {1, 2}) scheduler.submit({id, "q", {.gpus = one_gpu * 2}});
  EXPECT_EQ(started_at({0}), std::vector<JobId>{1});
  scheduler.start_failed(1, {0});
  EXPECT_EQ(started_at({0}), std::vector<JobId>{2});
  EXPECT_EQ(plan.wake_at, Time{1000});
  scheduler.end(2, {500});
  EXPECT_TRUE(started_at({500}).empty());
  EXPECT_EQ(started_at({1000}), std::vector<JobId>{1});
  scheduler.start_failed(1, {1000});
  EXPECT_TRUE(started_at({1000}).empty());
  EXPECT_EQ(plan.wake_at, Time{3000});
  scheduler.end(1, {2000});
  EXPECT_TRUE(started_at({3000}).empty());
  EXPECT_EQ(plan.wake_at, std::nullopt);
}

TEST_F(OneNode, OneDecisionDoesBoundedWorkAndRejectsNobodyItHasNotTried) {
  for (JobId id = 1; id <= 1000; ++id)
    scheduler.submit({.id = id, .queue = "q", .max_wait = Millis{}});
  std::size_t started = started_at({0}).size();
  EXPECT_LT(started, 1000);
  while (plan.wake_at == Time{0}) {
    EXPECT_TRUE(plan.rejections.empty());
    started += started_at({0}).size();
  }
  EXPECT_EQ(started, 1000);
}

TEST_F(OneNode, AnAdoptedJobMayHoldMoreThanTheNodeHasAndKeepsItsTimeLimit) {
  const HostResources disk{.disk = {500}};
  scheduler.adopt({.id = 1, .queue = "q", .shape = {.host = disk}, .time_limit = hour},
                  {on({}, 0, disk)}, {0}, {5000});
  scheduler.submit({2, "q", {.host = {.disk = {1}}}});
  scheduler.submit({3, "q", {.gpus = one_gpu}});
  EXPECT_EQ(started_at({5000}), std::vector<JobId>{3});
  EXPECT_EQ(plan.wake_at, hour);
  EXPECT_EQ(scheduler.decide(hour).over_time, std::vector<JobId>{1});
  EXPECT_TRUE(started_at(hour).empty());
  scheduler.end(1, hour);
  EXPECT_EQ(started_at(hour), std::vector<JobId>{2});
}

}  // namespace
}  // namespace allot
