#include <gtest/gtest.h>

#include "core/diagnosis.hpp"
#include "core/supply.hpp"
#include "unit/examples.hpp"

namespace allot {
namespace {

// Four GPUs of 500 W, and power for two beside the node's own 100 W.
class OneBudget : public testing::Test {
 protected:
  Ids started_at(Time now) {
    plan = scheduler.decide(now);
    return jobs_of(plan.starts);
  }
  void measure(Watts each, Time since, Time until) {
    scheduler.hear(
        {{{{0, 0}, PowerReading{each, since, until}}, {{0, 1}, PowerReading{each, since, until}}}},
        minute * 10);
  }
  BudgetReport report() const { return scheduler.state().grid.reports().at(0); }
  void start_a_pair() {
    scheduler.submit(firm(1, "q", 2), {});
    ASSERT_EQ(started_at(minute), Ids{1});
  }

  Cluster cluster = like_nodes(1, 4);
  Rules rules{.hold_after = hour * 100,
              .budgets = {{"rack", {0}, {2200}, {1100}}},
              .power = {{0, {{100}, std::vector(4, Watts{500})}}}};
  Scheduler scheduler{cluster, packing_policy(cluster), rules};
  Plan plan;
};

TEST_F(OneBudget, AReadingCountsUntilItIsStale) {
  start_a_pair();
  EXPECT_EQ(report().draw, Watts{1100});
  EXPECT_EQ(report().peak, Watts{2100});
  EXPECT_FALSE(report().measured);
  measure({200}, minute * 5, minute * 20);
  EXPECT_EQ(report().draw, Watts{500});
  EXPECT_TRUE(report().measured);
  started_at(minute * 10);
  EXPECT_EQ(plan.wake_at, minute * 20);
  scheduler.submit(firm(2, "q", 1), minute * 20);
  EXPECT_TRUE(started_at(minute * 20).empty());
  EXPECT_EQ(diagnose(scheduler, 2).cause, Diagnosis::Cause::power);
}

TEST_F(OneBudget, AReadingFromBeforeAJobSaysNothingOfIt) {
  start_a_pair();
  scheduler.submit(firm(2, "q", 1), minute);
  measure({60}, {}, end_of_time);
  EXPECT_TRUE(started_at(minute * 10).empty());
  measure({60}, minute * 5, end_of_time);
  EXPECT_EQ(started_at(minute * 10), Ids{2});
  EXPECT_EQ(report().draw, Watts{720});
}

TEST_F(OneBudget, AMeterThatShowsTooMuchStopsNobody) {
  start_a_pair();
  scheduler.hear({.meters = {{"rack", PowerReading{{1500}, minute * 2}}}}, minute * 7);
  EXPECT_EQ(report().draw, Watts{1500});
  EXPECT_TRUE(report().metered);
  started_at(minute * 7);
  EXPECT_TRUE(plan.evictions.empty());
  scheduler.end(1, minute * 8);
  EXPECT_EQ(report().draw, Watts{500});
}

TEST_F(OneBudget, RealLimitsReplaceTheModelsAndOutlastAReload) {
  EXPECT_TRUE(scheduler.never_runs(firm(1, "q", 4)));
  PowerNews news;
  for (std::size_t gpu = 0; gpu < 4; ++gpu) news.limits[{0, gpu}] = {250};
  scheduler.hear(news, {});
  scheduler.configure(rules, {});
  EXPECT_FALSE(scheduler.never_runs(firm(1, "q", 4)));
  scheduler.submit(firm(1, "q", 4), {});
  EXPECT_EQ(started_at({}), Ids{1});
}

TEST_F(OneBudget, TheNextSchedulerInheritsWhatWasMeasured) {
  start_a_pair();
  measure({200}, minute * 5, end_of_time);
  scheduler.set_throttled({0, 2}, true);
  Scheduler next{cluster, packing_policy(cluster), rules};
  next.adopt(firm(1, "q", 2), scheduler.ledger().placement(1), minute, minute * 11);
  next.submit(firm(2, "q", 1), minute * 11);
  next.inherit(scheduler.state());
  EXPECT_EQ(next.decide(minute * 11).starts.at(0).placement.at(0).gpus,
            std::vector<std::size_t>{3});
}

TEST_F(OneBudget, FreeGpusAreKnownToLackPower) {
  const State& state = scheduler.state();
  const Form form(cluster, needs_of({.gpus = one_gpu}));
  EXPECT_FALSE(lacks_power(state, form, form.fits[0], 0));
  const std::uint64_t version = state.grid.version();
  start_a_pair();
  EXPECT_NE(state.grid.version(), version);
  EXPECT_TRUE(lacks_power(state, form, form.fits[0], 0));
}

TEST_F(OneBudget, TheCheckerRefusesAnOverdraw) {
  Checker checker(cluster);
  checker.hold(1, {on({0}), on({1}, 500)});
  EXPECT_EQ(checker.overdraw(scheduler.state().grid, Placement{on({1}, 500)}), std::nullopt);
  EXPECT_EQ(checker.overdraw(scheduler.state().grid, Placement{on({2}, 100)}),
            "overdraws the power budget rack");
}

TEST(Throttling, AGangTakesNoMoreThrottledGpusThanItMust) {
  const Cluster cluster = like_nodes(2, 4);
  Scheduler scheduler{cluster, packing_policy(cluster), {}};
  for (const Target& gpu : {Target{0, 0}, {0, 1}, {1, 0}, {1, 1}})
    scheduler.set_throttled(gpu, true);
  scheduler.submit({1, "q", needs_of({.gpus = one_gpu, .replicas = 5})}, {});
  const Placement placement = scheduler.decide({}).starts.at(0).placement;
  EXPECT_EQ(std::ranges::count_if(placement, [](const Replica& one) { return one.gpus[0] < 2; }),
            1);
}

}  // namespace
}  // namespace allot
