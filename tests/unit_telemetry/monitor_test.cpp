// History, integrals and the rules for findings, on a made-up clock and with the default settings.

#include "telemetry/monitor.hpp"

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "telemetry/clocks.hpp"
#include "telemetry/meter.hpp"

namespace allot::telemetry {
namespace {

constexpr Millis second{1000};
constexpr Millis minute{60'000};

TEST(Average, WeighsByTimeAndForgets) {
  Average draw;
  draw.add(100, minute, minute, minute * 5);
  draw.add(400, minute * 2, minute * 3, minute * 5);
  const Mean mean = draw.over(minute * 5, minute * 3).value_or(Mean{});
  EXPECT_EQ(mean.value, 300);
  EXPECT_EQ(mean.measured, minute * 3);
  EXPECT_EQ(draw.over(minute * 5, minute * 6).value_or(Mean{}).value, 400);
  EXPECT_FALSE(draw.over(minute * 5, minute * 8));
}

TEST(Series, CoversAWholeLifeInBoundedPoints) {
  Series series(second, 64);
  for (std::int64_t at = 0; at < 100'000; ++at)
    series.add({.load = at < 50'000 ? 10 : 90}, second * at);
  const Json view = series.view();
  EXPECT_TRUE(view["t"].size() > 32 && view["t"].size() <= 64);
  EXPECT_EQ(view["t"][0], 0);
  EXPECT_GT(view["t"].back(), 95'000);
  EXPECT_EQ(view["load"][0], 10);
  EXPECT_EQ(view["load"].back(), 90);
  EXPECT_EQ(view["power_watts"], Json(view["t"].size(), nullptr));
}

TEST(Series, MarksAGap) {
  Series series(second, 64);
  for (const std::int64_t ms : {0, 990, 2020, 9000}) series.add({.load = 5}, {ms});
  EXPECT_EQ(series.view()["t"], Json::parse("[0, 1, 2, 3, 9]"));
  EXPECT_EQ(series.view()["load"], Json::parse("[5, 5, 5, null, 5]"));
}

TEST(Meter, CountsOnlyWhatWasMeasured) {
  Meter meter;
  meter.add({"n", "H100", "ada", "q"}, 0.5, {.load = 50, .power_watts = 200}, second * 10);
  meter.add({"n", "H100", "ada", "q"}, 0.5, {}, second * 10);
  meter.add({"n", "H100", "bob", "q"}, 1, {.load = 100}, second);
  meter.add({"n", "H100"}, 0, {.load = 0, .power_watts = 70}, second);
  const std::vector<Metered> all = meter.take();
  ASSERT_EQ(all.size(), 3U);
  EXPECT_TRUE(all[0].user.empty() && all[0].joules == 70 && all[0].measured_gpu_seconds == 0);
  EXPECT_TRUE(all[1].measured_gpu_seconds == 5 && all[1].used_gpu_seconds == 2.5);
  EXPECT_EQ(all[1].joules, 2000);
  EXPECT_EQ(all[2].joules, std::nullopt);
  EXPECT_TRUE(meter.take().empty());
}

TEST(IdleClock, RunsOnlyWhileEveryGpuIsSeenUnused) {
  IdleClock clock;
  const auto see = [&](Time at, std::optional<bool> second_is_active) {
    clock.observe({{.active = false, .seen_at = at}, {.active = second_is_active, .seen_at = at}});
    return clock.idle_for();
  };
  EXPECT_EQ(see(minute, false), Millis{});
  EXPECT_EQ(see(minute * 3, false), minute * 2);
  EXPECT_EQ(see(minute * 4, std::nullopt), Millis{});
  EXPECT_EQ(see(minute * 5, false), Millis{});
  EXPECT_EQ(see(minute * 6, true), Millis{});
}

class Rules : public testing::Test {
 protected:
  Rules() { restart(); }

  void restart() {
    monitor.reset();
    casebook = std::make_unique<Casebook>(
        loop, settings,
        Casebook::Desk{[this](const char* event, const Finding& finding) {
                         events.push_back(std::string(event) + " " + to_string(finding.kind));
                       },
                       [this](const std::string& name, const Json& value) { kept[name] = value; },
                       [this](const std::string& name) { return kept[name]; },
                       [](const std::string&) { return Labels{}; }});
    monitor = std::make_unique<Monitor>(settings, *casebook, 16);
  }

  void pass(Millis time) {
    for (const Time until = now + time; now < until; now += settings.interval) {
      monitor->observe(run, now);
      casebook->save();
    }
  }
  void share_gpu(double own, double others) {
    run.stakes[0].share = 0.5;
    gpu().load = std::min(own * 2, 100.0);
    run.stakes[0].neighbour = Neighbour{"job 2", "bob", "2", others};
  }
  Reading& gpu() { return run.stakes[0].reading; }

  using Events = std::vector<std::string>;
  EventLoop loop;
  Monitoring settings;
  std::map<std::string, Json> kept;
  Events events;
  std::unique_ptr<Casebook> casebook;
  std::unique_ptr<Monitor> monitor;
  Time now;
  telemetry::Run run{.id = 1,
                     .ready = true,
                     .stakes = {{.reading = {.load = 95, .clock_reasons = clocks::power_cap}}},
                     .host = {.cpu_pressure = 1, .io_pressure = 1}};
};

TEST_F(Rules, PressureIsNoStarvationWhileTheGpuWorksOrIsUnknownOrTheJobStarts) {
  run.host = {.cpu_pressure = 90, .io_pressure = 90};
  pass(minute * 10);
  gpu().load.reset();
  pass(minute * 10);
  gpu().load = 0;
  run.ready = false;
  pass(minute * 10);
  EXPECT_EQ(events, Events{});
}

TEST_F(Rules, ACheckpointEveryFewMinutesIsNoStarvation) {
  for (int round = 0; round < 10; ++round) {
    for (const bool saving : {false, false, false, true}) {
      gpu().load = saving ? 0 : 95;
      run.host.io_pressure = saving ? 90 : 0;
      pass(minute);
    }
  }
  EXPECT_EQ(events, Events{});
}

TEST_F(Rules, PressureAboutTheThresholdDoesNotFlap) {
  gpu().load = 5;
  for (int round = 0; round < 20; ++round) {
    run.host.cpu_pressure = round % 2 == 0 ? 25 : 15;
    pass(minute * 5);
  }
  EXPECT_EQ(events, Events{"finding starved_cpu"});
  run.host.cpu_pressure = 5;
  pass(minute * 3);
  EXPECT_EQ(events.back(), "resolve starved_cpu");
}

TEST_F(Rules, NeitherARestartNorMissingDataClosesOrRepeatsAFinding) {
  gpu().clock_reasons = clocks::software_thermal;
  pass(minute * 2);
  restart();
  pass(minute * 5);
  gpu() = {};
  pass(minute * 10);
  EXPECT_EQ(events, Events{"finding throttled"});
  monitor->keep_only([](JobId) { return false; }, now);
  EXPECT_EQ(events.back(), "resolve throttled");
}

TEST_F(Rules, AJobThatGetsItsShareOrWantsLittleIsNotSlowed) {
  for (const auto& [alone, beside] : {std::pair(100, 50), std::pair(12, 11)}) {
    share_gpu(alone, 0);
    pass(minute * 5);
    share_gpu(beside, 100 - beside);
    pass(minute * 5);
  }
  EXPECT_EQ(events, Events{});
  share_gpu(100, 0);
  pass(minute * 5);
  share_gpu(20, 80);
  pass(minute * 3);
  restart();
  pass(minute * 10);
  EXPECT_EQ(events, Events{"finding neighbour"});
}

TEST_F(Rules, OldLinkErrorsAndAResetCounterAreNoSlowLink) {
  gpu().nvlink_errors = 1e6;
  run.stakes.push_back(run.stakes[0]);
  pass(minute * 5);
  gpu().nvlink_errors = 0;
  pass(minute * 5);
  EXPECT_EQ(events, Events{});
}

TEST_F(Rules, OnlyTheLatestEndedJobsKeepTheirSeries) {
  for (run.id = 1; run.id <= 600; ++run.id) {
    pass(second);
    monitor->keep_only([](JobId) { return false; }, now);
  }
  EXPECT_TRUE(monitor->series_view(100)["t"].empty());
  EXPECT_EQ(monitor->series_view(101)["load"], Json::array({95}));
}

TEST_F(Rules, AWebhooksQueueIsBounded) {
  // The loop never runs, so the first is never answered. It has no host, and so goes nowhere.
  settings.webhook.url = "no URL";
  Webhook webhook(loop, settings.webhook);
  for (std::int64_t tag = 0; tag < 1500; ++tag) webhook.post({tag});
  EXPECT_EQ(webhook.waiting().size(), 1000U);
  EXPECT_EQ(webhook.waiting().back().tag, 1499);
  EXPECT_EQ(webhook.dropped(), 500);
}

}  // namespace
}  // namespace allot::telemetry
