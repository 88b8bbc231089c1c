// The GPUs behind devices, and what slices and shares take of them.

#include <gtest/gtest.h>

#include "site.hpp"

namespace allot::kube {
namespace {

// "NAME MODEL MIB ISLAND" for each.
std::string gpus_of(const Site& site) {
  std::string words;
  for (const PhysicalGpu& gpu : site.inventory.gpus_on("n")) {
    words += (words.empty() ? "" : ", ") + gpu.key.substr(gpu.key.rfind('/') + 1) + " " +
             gpu.model + " " + std::to_string(gpu.memory.value) + " " + std::to_string(gpu.island);
  }
  return words;
}

std::string profile(const std::string& name, int count = 1) {
  return request("r", "'count': " + std::to_string(count) + ", " +
                          where("a.?profile.orValue(``) == `" + name + "`"));
}

std::string share(const std::string& memory, int count = 1) {
  return request("r", "'count': " + std::to_string(count) +
                          ", 'capacity': {'requests': {'memory': '" + memory + "'}}");
}

std::string shareable(const std::string& name, const std::string& policy = "",
                      const std::string& members = "") {
  return device(name, "",
                "'allowMultipleAllocations': true, 'capacity': {'memory': {'value': '80Gi', "
                "'requestPolicy': {" +
                    policy + "}}}" + plus(members));
}

// Of a GPU with four places of 10Gi each.
std::string consuming(const std::string& gpu, int first, int places) {
  std::string counters = "'memory': {'value': '" + std::to_string(10 * places) + "Gi'}";
  for (int place = first; place < first + places; ++place)
    counters += ", 'place" + std::to_string(place) + "': {'value': '1'}";
  return "'consumesCounters': [{'counterSet': '" + gpu + "', 'counters': {" + counters + "}}]";
}

const std::string counter_set = R"('nodeName': 'n', 'sharedCounters': [{'name': 'set', 'counters': {
    'memory': {'value': '40Gi'}, 'place0': {'value': '1'}, 'place1': {'value': '1'},
    'place2': {'value': '1'}, 'place3': {'value': '1'}}}])";

TEST(Gpus, AreTheDevicesOfGpuDriversOnOneNode) {
  Site site(whole_gpus(3) + "," + device("channel", "'type': {'string': 'channel'}"));
  site.publish(device("x", "'model': {'string': 'LATEST'}, 'numa': {'int': 1}"),
               {.uid = "b", .driver = "gpu.x.com"});
  site.publish(device("nic"), {.uid = "c", .driver = "nogpu.x.com"});
  site.publish(device("far"), {.members = "'allNodes': true", .pool = "far", .uid = "d"});
  EXPECT_EQ(gpus_of(site), "g0 H100 81920 0, g1 H100 81920 0, g2 H100 81920 1, x LATEST 0 2");
  EXPECT_EQ(site.inventory.gpus_on("n").at(3).numa, 1);
  site.ask(request("r", "'allocationMode': 'All'"));
  EXPECT_EQ(site.draws(), "g0:1000 g1:1000 g2:1000 x:1000");
}

TEST(Gpus, StaticSlicesGroupByTheirParent) {
  const auto slice = [](const std::string& name, const std::string& parent, const std::string& size,
                        const std::string& model) {
    return device(name,
                  "'type': {'string': 'mig'}, 'parentUUID': {'string': '" + parent +
                      "'}, 'profile': {'string': '" + size + "'}, 'productName': {'string': '" +
                      model + "'}",
                  "'capacity': {'memory': {'value': '10Gi'}}");
  };
  Site site(slice("a", "P", "3g.20gb", "A100") + "," + slice("b", "P", "3g.20gb", "A100") + "," +
            slice("c", "Q", "2g.12gb", "A30") + "," + slice("d", "R", "", "X") + "," +
            slice("e", "R", "", "X"));
  EXPECT_EQ(gpus_of(site), "P A100 20480 0, Q A30 10240 0, R X 20480 0");
  for (const auto& [requests, want] :
       std::vector<std::pair<std::string, std::string>>{{profile("3g.20gb"), "P:428"},
                                                        {profile("3g.20gb", 2), "P:856"},
                                                        {profile("2g.12gb"), "Q:500"},
                                                        {profile(""), "R:500"}}) {
    site.ask(requests);
    EXPECT_EQ(site.draws(), want);
  }
}

TEST(Gpus, PartitionsThatOverlapExcludeEachOther) {
  Site site;
  site.publish(device("whole", "'profile': {'string': 'all'}", consuming("set", 0, 4)) + "," +
                   device("left", "'profile': {'string': '3g.20gb'}", consuming("set", 0, 2)) +
                   "," +
                   device("right", "'profile': {'string': '3g.20gb'}", consuming("set", 2, 2)) +
                   "," + device("first", "", consuming("set", 0, 1)) + "," +
                   device("stray", "", consuming("none", 0, 1)),
               {counter_set});
  EXPECT_EQ(gpus_of(site), "set  40960 0");
  EXPECT_EQ(site.ask(profile("3g.20gb") + "," + request("b", where("!has(a.profile)"))),
            "right first");
  EXPECT_EQ(site.take(profile("")), "first");
  EXPECT_EQ(site.draws(), "set:250");
  EXPECT_EQ(
      site.ask(profile("all")),
      "request r needs 1 device of class any: 1 matching, 0 free, 1 overlapping what is taken");
  EXPECT_EQ(site.take(profile("3g.20gb")), "right");
  EXPECT_EQ(site.draws(), "set:428");
  site.wishes.leaving = {"1", "2"};
  EXPECT_EQ(site.ask(profile("all")), "whole");
  EXPECT_EQ(site.draws(), "set:1000");
}

TEST(Gpus, CountersMayBeInAnotherSliceAndAreConsumedOnceByShares) {
  Site site;
  site.publish("", {.members = counter_set, .uid = "counters", .slices = 2});
  site.publish(shareable("half", "", consuming("set", 0, 2)) + "," +
                   device("whole", "'profile': {'string': 'all'}", consuming("set", 0, 4)),
               {.slices = 2});
  EXPECT_EQ(site.take(share("20Gi")), "half");
  EXPECT_EQ(site.draws(), "set:125");
  EXPECT_EQ(site.ask(share("20Gi", 2)), "half half");
  EXPECT_NE(site.ask(profile("all")), "whole");
}

TEST(Gpus, SharesFillADeviceExactly) {
  Site site(shareable("g0") + "," + shareable("g1"));
  std::set<std::string> ids;
  for (const char* want : {"g0", "g0", "g1", "g1"}) {
    EXPECT_EQ(site.take(share("30Gi")), want);
    EXPECT_EQ(site.draws(), want + std::string(":375"));
    const Document written(site.last.allocations.at(0).json);
    const std::string& id = written["devices"]["results"].items().at(0)["shareID"].text();
    EXPECT_TRUE(id.size() == 36 && id[14] == '4' && ids.insert(id).second) << id;
  }
  EXPECT_EQ(site.ask(share("21Gi")),
            "request r needs 1 device of class any: 2 matching, 0 free, 2 too full (needs 21Gi of "
            "memory, 20Gi left)");
  EXPECT_EQ(site.ask(share("10Gi", 4)), "g0 g0 g1 g1");
  site.inventory.release("3");
  EXPECT_EQ(site.ask(share("50Gi")), "g1");
}

TEST(Gpus, APolicyRoundsSharesUp) {
  const std::string range =
      "'default': '20Gi', 'validRange': {'min': '10Gi', 'step': '5Gi', 'max': '40Gi'}";
  const std::string values = "'default': '10Gi', 'validValues': ['10Gi', '40Gi']";
  struct Row {
    std::string policy;
    std::string requests;
    std::string want;
  };
  for (const Row& row : std::vector<Row>{
           {"", request("r"), "80Gi"},
           {"", share("1"), "1"},
           {range, request("r"), "20Gi"},
           {range, share("1Gi"), "10Gi"},
           {range, share("15Gi"), "15Gi"},
           {range, share("16Gi"), "20Gi"},
           {range, share("41Gi"), ""},
           {values, share("11Gi"), "40Gi"},
           {values, share("41Gi"), ""},
           {"", request("r", "'capacity': {'requests': {'cores': '1'}}"), ""},
       }) {
    Site site(shareable("g0", row.policy));
    const bool fits = site.ask(row.requests) == "g0";
    EXPECT_EQ(fits ? site.last.allocations[0].results[0].consumed.at("memory").text() : "",
              row.want)
        << row.policy << row.requests;
  }
}

TEST(Gpus, DemandsAreTheChoicesThatCouldBeMet) {
  Site site(whole_gpus(4));
  site.publish(whole_gpus(2), {.members = "'nodeName': 'm'", .pool = "m", .uid = "b"});
  const std::string low = where("a.index == 0");
  for (const auto& [requests, want] : std::vector<std::pair<std::string, std::string>>{
           {request("r", "'count': 3"), "3000 of 6"},
           {request("r", "'count': 5"), "5000 of 6"},
           {request("r", "'allocationMode': 'All'"), "2000 of 6"},
           {request("r", where("false")), ""},
           {first_available("r", {"'count': 5", where("false"), "'count': 2", low}),
            "2000 of 6, 1000 of 2"},
           {first_available("r", {"'count': 2", low}) + "," + request("b", where("a.index == 3")),
            "3000 of 6, 2000 of 3"},
       })
    EXPECT_EQ(site.demands(requests), want) << requests;
  const Claim wide = claim(first_available("r", {"", "", "", "", ""}));
  EXPECT_EQ(site.inventory.demands_of(Site::specs_of({wide, wide})).size(), 16U);
  EXPECT_EQ(Site(shareable("g0")).demands(share("20Gi", 2)), "500 of 1");
}

}  // namespace
}  // namespace allot::kube
