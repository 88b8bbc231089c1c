// Prometheus's text format, and what dcgm-exporter writes in it.

#include <gtest/gtest.h>

#include <cmath>
#include <cstdlib>

#include "os/files.hpp"
#include "telemetry/dcgm.hpp"
#include "telemetry/prometheus.hpp"

namespace allot::telemetry {
namespace {

std::string row(const std::string& name, const std::string& value, const std::string& more = "") {
  return "DCGM_FI_" + name + R"({gpu="0",UUID="GPU-a",modelName="NVIDIA A100")" + more + "} " +
         value + "\n";
}

TEST(Prometheus, ReadsLabelsValuesAndTimestamps) {
  std::vector<Metric> all;
  const std::size_t malformed = read_metrics(
      "# HELP a b\n\nwatts 1.5e3 1700000000000\r\n"
      R"(b{ k = "x\"}, \\\n" , j="",} +Inf)"
      "\nc{} NaN\nd -2",
      [&](const Metric& metric) { all.push_back(metric); });
  ASSERT_EQ(all.size(), 4U);
  EXPECT_EQ(malformed, 0U);
  EXPECT_EQ(all[0].name, "watts");
  EXPECT_EQ(all[0].value, 1500);
  EXPECT_EQ(all[1].label("k"), "x\"}, \\\n");
  EXPECT_EQ(all[1].label("absent"), "");
  EXPECT_TRUE(std::isinf(all[1].value) && std::isnan(all[2].value));
  EXPECT_EQ(all[3].value, -2);
}

TEST(Prometheus, PassesOverWhatIsMalformed) {
  for (const char* line : {"a", "a{", "a{k", "a{k=\"v", "a{k=\"v\\", "a{k=v} 1", "a{k=\"v\"}",
                           "a 1x", "a 1 2 3", "{} 1", "<html>", "4 Active Workloads"}) {
    EXPECT_EQ(read_metrics(line, [&](const Metric&) { ADD_FAILURE() << line; }), 1U) << line;
  }
}

TEST(Dcgm, BlankValuesAreMissing) {
  for (const char* blank : {"2147483632", "2147483634", "9.223372036854776e+18", "140737488355328",
                            "NaN", "+Inf", "-1"}) {
    const std::vector<Card> cards =
        read_dcgm(row("DEV_GPU_UTIL", blank) + row("DEV_POWER_USAGE", blank) +
                  row("DEV_XID_ERRORS", blank) + row("DEV_ROW_REMAP_FAILURE", blank));
    ASSERT_EQ(cards.size(), 1U);
    const Card& card = cards[0];
    EXPECT_FALSE(card.reading.load || card.reading.power_watts || card.xids ||
                 card.remap_failed.has_value() || card.parts.at(0).active.has_value())
        << blank;
  }
}

TEST(Dcgm, InstancesAddUpAndTheBoardCountsOnce) {
  const std::string small = R"(,GPU_I_ID="7",GPU_I_PROFILE="1g.5gb",namespace="a",pod="p")";
  const std::string large = R"(,GPU_I_ID="1",GPU_I_PROFILE="3g.20gb",namespace="",pod="")";
  std::string page;
  for (const std::string& instance : {small, large})
    page += row("DEV_POWER_USAGE", "100", instance) + row("DEV_FB_USED", "10", instance);
  page += row("PROF_GR_ENGINE_ACTIVE", "0.7", small);
  EXPECT_EQ(read_dcgm(page).at(0).reading.load, std::nullopt);
  const Card card = read_dcgm(page + row("PROF_GR_ENGINE_ACTIVE", "0", large)).at(0);
  EXPECT_EQ(card.reading.power_watts, 100);
  EXPECT_EQ(card.reading.memory_used_mib, 20);
  EXPECT_NEAR(card.reading.load.value_or(0), 10, 1e-9);
  EXPECT_EQ(card.parts.at(1).pods, std::set<std::string>{"a/p"});
  EXPECT_TRUE(card.parts[0].pods.empty() && card.parts[0].active == false);
}

TEST(Dcgm, ADecoderAtWorkIsNoIdleGpu) {
  const Card card = read_dcgm(row("DEV_GPU_UTIL", "0") + row("DEV_DEC_UTIL", "40")).at(0);
  EXPECT_EQ(card.reading.load, 0);
  EXPECT_EQ(card.parts.at(0).active, true);
}

class Captures : public testing::Test {
 protected:
  void SetUp() override {
    const char* named = std::getenv("ALLOT_DATA");
    folder_ = std::string(named ? named : "../shared/data") + "/captures/dcgm/";
    if (!try_read_file(folder_ + "l40s.prom"))
      GTEST_SKIP() << "needs captures/dcgm under ALLOT_DATA";
  }
  std::vector<Card> cards_in(const char* file) const {
    return read_dcgm(try_read_file(folder_ + file).value_or(""));
  }

 private:
  std::string folder_;
};

TEST_F(Captures, AnIdleL40S) {
  const Card card = cards_in("l40s.prom").at(0);
  EXPECT_EQ(card.model, "NVIDIA L40S");
  EXPECT_EQ(card.reading.power_watts, 35.686);
  EXPECT_EQ(card.reading.temperature_celsius, 32);
  EXPECT_EQ(card.parts.at(0).active, false);
  EXPECT_EQ(card.remap_failed, false);
  EXPECT_FALSE(card.reading.nvlink_errors || card.reading.clock_reasons || card.xids);
}

TEST_F(Captures, APartialPageOfEightH100s) {
  const std::vector<Card> cards = cards_in("h100x8-partial.prom");
  ASSERT_EQ(cards.size(), 8U);
  EXPECT_EQ(cards[1].reading.power_watts, 68.347);
  for (const Card& card : cards) {
    EXPECT_EQ(card.reading.load, 0);
    EXPECT_EQ(card.reading.memory_used_mib, std::nullopt);
  }
}

TEST_F(Captures, A100sInMigMode) {
  const std::vector<Card> cards = cards_in("a100-mig-4-active-workloads.prom");
  ASSERT_EQ(cards.size(), 1U);
  EXPECT_EQ(cards[0].parts.size(), 4U);
  EXPECT_EQ(cards[0].reading.power_watts, 112.252);
  EXPECT_NEAR(cards[0].reading.load.value_or(0), 40.8493 / 7, 1e-6);
  EXPECT_EQ(cards_in("a100-mig-idle-1g-5gb-allocated.prom").at(0).parts.at(0).active, false);
}

}  // namespace
}  // namespace allot::telemetry
