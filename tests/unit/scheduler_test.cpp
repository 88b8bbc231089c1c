#include "core/scheduler.hpp"

#include <gtest/gtest.h>

#include "core/inspection.hpp"
#include "unit/examples.hpp"

namespace allot {
namespace {

class OneNode : public testing::Test {
 protected:
  Ids started_at(Time now) {
    plan = scheduler.decide(now);
    return jobs_of(plan.starts);
  }

  Cluster cluster = one_node();
  Scheduler scheduler{cluster, packing_policy(cluster), {.hold_after = hour * 100}};
  Plan plan;
};

TEST_F(OneNode, AFailedStartFreesWhatItTookAndBacksOffLongerEachTime) {
  for (const JobId id : {1, 2}) scheduler.submit(firm(id, "q", 2), {});
  EXPECT_EQ(started_at({0}), Ids{1});
  scheduler.start_failed(1, {0});
  EXPECT_EQ(started_at({0}), Ids{2});
  EXPECT_EQ(plan.wake_at, Time{1000});
  scheduler.end(2, {500});
  EXPECT_TRUE(started_at({500}).empty());
  EXPECT_EQ(started_at({1000}), Ids{1});
  scheduler.start_failed(1, {1000});
  EXPECT_TRUE(started_at({1000}).empty());
  EXPECT_EQ(plan.wake_at, Time{3000});
  scheduler.end(1, {2000});
  EXPECT_TRUE(started_at({3000}).empty());
  EXPECT_EQ(plan.wake_at, std::nullopt);
}

TEST_F(OneNode, OneDecisionDoesBoundedWorkAndRejectsNobodyItHasNotTried) {
  for (JobId id = 1; id <= 1000; ++id)
    scheduler.submit({.id = id, .queue = "q", .needs = needs_of({}), .max_wait = Millis{}}, {});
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
  scheduler.adopt({.id = 1, .queue = "q", .needs = needs_of({.host = disk}), .time_limit = hour},
                  {on({}, 0, disk)}, {0}, {5000});
  scheduler.submit({2, "q", needs_of({.host = {.disk = {1}}})}, {5000});
  scheduler.submit(firm(3, "q", 1), {5000});
  EXPECT_EQ(started_at({5000}), Ids{3});
  EXPECT_EQ(plan.wake_at, hour);
  EXPECT_EQ(scheduler.decide(hour).over_time, Ids{1});
  EXPECT_TRUE(started_at(hour).empty());
  scheduler.end(1, hour);
  EXPECT_EQ(started_at(hour), Ids{2});
}

// Two nodes of two GPUs.
class FourGpus : public testing::Test {
 protected:
  Ids started_at(Time now) {
    plan = scheduler.decide(now);
    return jobs_of(plan.starts);
  }
  Ids evicted_at(Time now) {
    plan = scheduler.decide(now);
    return jobs_of(plan.evictions);
  }
  void submit(JobRequest request, Time now = {}, std::optional<Millis> time_limit = {}) {
    request.submitted = now;
    request.time_limit = time_limit;
    request.stop_grace = minute;
    scheduler.submit(request, now);
  }
  void configure(std::vector<QueueRules> queues, Time now = {}) {
    rules.queues = std::move(queues);
    scheduler.configure(rules, now);
  }
  GpuUnits use_of(const std::string& queue) const {
    const State& state = scheduler.state();
    return state.shares.use(state.tree().find(queue).value_or(whole_cluster)).gpus();
  }

  Cluster cluster = like_nodes(2, 2);
  Rules rules{.hold_after = hour * 100};
  Scheduler scheduler{cluster, packing_policy(cluster), rules};
  Plan plan;
};

class Reservations : public FourGpus {
 protected:
  // From the first hour to the second, for the queue "own".
  int reserve(int count, ReservationId id = 1) {
    return scheduler.reserve({id, "own", count, hour, hour * 2}, {}, false);
  }
  std::vector<Booking> booked() const { return bookings(scheduler.state(), scheduler.state().now); }
};

TEST_F(Reservations, OthersUseThemOnlyIfTheyAreGoneInTime) {
  ASSERT_EQ(reserve(4), 4);
  submit(firm(1, "other", 1));
  submit(firm(2, "other", 1), {}, hour + Millis{1});
  submit(firm(3, "other", 1), {}, hour);
  EXPECT_EQ(started_at({}), Ids{3});
  scheduler.end(3, minute);
  EXPECT_EQ(started_at(hour), Ids{});
  EXPECT_EQ(plan.wake_at, hour * 2);
  EXPECT_EQ(started_at(hour * 2), (Ids{1, 2}));
  EXPECT_TRUE(booked().empty());
}

TEST_F(Reservations, APreemptibleJobIsToldToStopItsGraceBeforeTheyBegin) {
  ASSERT_EQ(reserve(4, 7), 4);
  submit(preemptible(1, "other", 2));
  EXPECT_EQ(started_at({}), Ids{1});
  EXPECT_EQ(plan.wake_at, hour - minute);
  EXPECT_EQ(evicted_at(hour - minute - Millis{1}), Ids{});
  ASSERT_EQ(evicted_at(hour - minute), Ids{1});
  EXPECT_EQ(plan.evictions[0].cause.rule, Rule::reservation);
  EXPECT_EQ(plan.evictions[0].cause.beneficiary, 7);
  scheduler.stopped(1, hour - minute);
  EXPECT_EQ(started_at(hour - minute), Ids{});
  EXPECT_EQ(started_at(hour * 2), Ids{1});
}

TEST_F(Reservations, TheirQueueAndThoseBelowItUseThemFirst) {
  configure({{"own"}, {"child", "own"}, {"other"}});
  ASSERT_EQ(reserve(2), 2);
  const NodeId reserved = booked().at(0).gpus.at(0).node;
  submit(firm(1, "child", 2), hour);
  ASSERT_EQ(started_at(hour), Ids{1});
  EXPECT_EQ(plan.starts[0].placement[0].node, reserved);
  submit(firm(2, "other", 2), hour);
  EXPECT_EQ(started_at(hour), Ids{2});
}

TEST_F(Reservations, ThoseThatOverlapInTimeShareNoGpu) {
  ASSERT_EQ(reserve(3), 3);
  EXPECT_EQ(reserve(2, 2), 1);
  EXPECT_EQ(booked().size(), 1);
  ASSERT_EQ(reserve(1, 3), 1);
  const std::vector<Booking> both = booked();
  EXPECT_EQ(std::ranges::count(both.at(0).gpus, both.at(1).gpus.at(0)), 0);
  EXPECT_EQ(scheduler.reserve({4, "own", 4, hour * 2, hour * 3}, {}, false), 4);
  EXPECT_EQ(scheduler.reserve({5, "own", 1, hour, hour * 3}, {}, true), 0);
  EXPECT_EQ(booked().size(), 4);
}

TEST_F(Reservations, TheyMoveOffFailedHardwareAndAreMadeUpWhenItReturns) {
  ASSERT_EQ(reserve(3), 3);
  scheduler.set_in_service({0}, false, minute);
  submit(firm(1, "other", 1), minute);
  EXPECT_EQ(started_at(minute), Ids{});
  EXPECT_EQ(booked().at(0).gpus, (std::vector<Target>{{1, 0}, {1, 1}}));
  scheduler.set_in_service({0}, true, minute * 2);
  submit(firm(2, "other", 1), minute * 2);
  EXPECT_EQ(started_at(minute * 2), Ids{1});
  EXPECT_EQ(booked().at(0).gpus.size(), 3);
}

TEST_F(Reservations, AFirmJobThatCameFirstIsNamedAndLeftAlone) {
  submit(firm(1, "other", 2));
  ASSERT_EQ(started_at({}), Ids{1});
  ASSERT_EQ(reserve(3), 3);
  EXPECT_EQ(booked().at(0).in_the_way, Ids{1});
  EXPECT_EQ(evicted_at(hour), Ids{});
}

TEST_F(Reservations, CancellingOneFreesItAtOnceAndEvictsNobody) {
  ASSERT_EQ(reserve(4), 4);
  submit(firm(1, "other", 2));
  submit(preemptible(2, "other", 2));
  EXPECT_EQ(started_at({}), Ids{2});
  scheduler.cancel_reservation(1);
  EXPECT_EQ(started_at(minute), Ids{1});
  EXPECT_EQ(plan.wake_at, std::nullopt);
  EXPECT_EQ(evicted_at(hour), Ids{});
}

using Configure = FourGpus;

TEST_F(Configure, ALowerLimitLeavesRunningJobsAloneAndBindsTheNext) {
  for (const JobId id : {1, 2, 3}) submit(preemptible(id, "q", 1));
  ASSERT_EQ(started_at({}), (Ids{1, 2, 3}));
  configure({{.name = "q", .limit = gpus(2)}}, minute);
  submit(preemptible(4, "q", 1), minute);
  EXPECT_EQ(started_at(minute), Ids{});
  EXPECT_TRUE(plan.evictions.empty());
  EXPECT_EQ(use_of("q"), units_per_gpu * 3);
  EXPECT_TRUE(scheduler.never_runs({5, "q", needs_of({.gpus = one_gpu, .replicas = 3})}));
  scheduler.end(1, hour);
  EXPECT_EQ(started_at(hour), Ids{});
  configure({{.name = "q", .limit = gpus(3)}}, hour);
  EXPECT_EQ(started_at(hour), Ids{4});
}

TEST_F(Configure, ANewQuotaIsReclaimedFromJobsThatRanBeforeIt) {
  configure({{.name = "a", .quota = gpus(4)}, {"b"}});
  for (const JobId id : {1, 2}) submit(preemptible(id, "a", 2));
  ASSERT_EQ(started_at({}), (Ids{1, 2}));
  submit(preemptible(3, "b", 2));
  EXPECT_EQ(evicted_at({}), Ids{});
  configure({{.name = "a", .quota = gpus(2)}, {.name = "b", .quota = gpus(2)}}, minute);
  ASSERT_EQ(evicted_at(minute).size(), 1);
  EXPECT_EQ(plan.evictions[0].cause.rule, Rule::reclaim);
  scheduler.stopped(plan.evictions[0].job, minute);
  EXPECT_EQ(started_at(minute), Ids{3});
}

TEST_F(Configure, AQueueThatMovesTakesItsUseAlong) {
  configure({{"old"}, {"new"}, {"q", "old"}, {"stays", "old"}});
  submit(firm(1, "q", 2));
  ASSERT_EQ(started_at({}), Ids{1});
  configure({{"old"}, {"new"}, {"q", "new"}, {"stays", "old"}}, minute);
  EXPECT_EQ(use_of("old"), GpuUnits{});
  EXPECT_EQ(use_of("new"), units_per_gpu * 2);
  scheduler.end(1, hour);
  EXPECT_EQ(use_of("new"), GpuUnits{});
}

TEST_F(Configure, ALongerMinRuntimeProtectsJobsThatAlreadyRun) {
  for (const JobId id : {1, 2}) submit(preemptible(id, "q", 2));
  ASSERT_EQ(started_at({}), (Ids{1, 2}));
  rules.min_runtime = hour;
  configure({}, minute);
  JobRequest urgent = firm(3, "q", 2);
  urgent.priority = 1;
  submit(urgent, minute);
  EXPECT_EQ(evicted_at(minute), Ids{});
  EXPECT_EQ(plan.wake_at, hour);
  EXPECT_EQ(evicted_at(hour).size(), 1);
}

TEST_F(FourGpus, ACopyGoesItsOwnWay) {
  for (const JobId id : {1, 2, 3}) submit(firm(id, "q", 2));
  ASSERT_EQ(started_at({}), (Ids{1, 2}));
  Scheduler copy = scheduler;
  copy.end(1, minute);
  EXPECT_EQ(jobs_of(copy.decide(minute).starts), Ids{3});
  copy.configure({.queues = {{.name = "q", .limit = gpus(1)}}}, minute);
  EXPECT_TRUE(copy.never_runs(firm(4, "q", 2)));

  EXPECT_FALSE(scheduler.never_runs(firm(4, "q", 2)));
  EXPECT_EQ(started_at(minute), Ids{});
  scheduler.end(2, hour);
  ASSERT_EQ(started_at(hour), Ids{3});
  EXPECT_NE(scheduler.ledger().placement(3), copy.ledger().placement(3));
}

}  // namespace
}  // namespace allot
