// Which devices a claim gets, and what is written of them.

#include <gtest/gtest.h>

#include <bit>
#include <random>

#include "site.hpp"

namespace allot::kube {
namespace {

const std::string one = request("r");
const std::string all = request("r", "'allocationMode': 'All'");
const std::string needs_one = "request r needs 1 device of class any: ";

std::string some(int count, const std::string& name = "r") {
  return request(name, "'count': " + std::to_string(count));
}

std::string on_roots(const std::string& kind, const std::string& requests = "") {
  return "'constraints': [{'" + kind +
         "Attribute': 'resource.kubernetes.io/pcieRoot', 'requests': [" + requests + "]}]";
}

TEST(Allocation, FindsTheFirstWayThereIs) {
  struct Row {
    std::string requests;
    std::string members;
    std::string want;
  };
  const std::string second = request("b", where("a.index == 1"));
  // g0 is taken.
  for (const Row& row : std::vector<Row>{
           {some(2), "", "g1 g2"},
           {some(6), "", "request r needs 6 devices of class any: 6 matching, 5 free, 1 taken"},
           {request("r", where("a.index > 9")), "", needs_one + "none matches"},
           {request("r") + "," + second, "", "g2 g1"},
           {some(2), on_roots("match"), "g2 g3"},
           {some(3), on_roots("distinct"), "g1 g2 g4"},
           {some(2) + "," + request("b"), on_roots("match", "'r'"), "g2 g3 g1"},
           {some(3), on_roots("match"),
            "the devices cannot be had together, given matchAttribute "
            "resource.kubernetes.io/pcieRoot: "
            "request r needs 3 devices of class any: 6 matching, 5 free, 1 taken"},
           {one, "'constraints': [{'matchAttribute': 'gpu.nvidia.com/index'}]", "g1"},
           {first_available("r", {"'count': 6", "'count': 2"}), "", "g1 g2"},
           {first_available("r", {"'count': 5", "'count': 1"}) + "," + second, "", "g2 g1"},
           {first_available("r", {"'count': 3", "'count': 4"}), on_roots("match", "'r/o0'"),
            "g1 g2 g3 g4"},
           {all, "", "request r needs all devices of class any: 6 matching, 5 free, 1 taken"},
           {request("r", "'allocationMode': 'All', " + where("a.index > 3")), "", "g4 g5"},
           {request("r", "'allocationMode': 'All', " + where("false")), "",
            "request r needs all devices of class any: none matches"},
           {request("r", "'adminAccess': true, 'count': 2"), "", "g0 g1"},
           {request("r", "'capacity': {'requests': {'memory': '80Gi'}}"), "", "g1"},
           {request("r", "'capacity': {'requests': {'memory': '81Gi'}}"), "",
            needs_one + "6 matching, 0 free, 6 unable to give the capacity asked for"},
       }) {
    Site site(whole_gpus(6));
    site.take(one);
    EXPECT_EQ(site.ask(row.requests, row.members), row.want) << row.requests << row.members;
  }
}

TEST(Allocation, APodsClaimsAreAllocatedTogether) {
  Site site(whole_gpus(3));
  EXPECT_EQ(site.ask({claim(some(2)), claim(request("r", where("a.index == 0")))}), "g1 g2 | g0");
  EXPECT_EQ(site.ask({claim(one), claim(one)}), "g0 | g1");
  EXPECT_TRUE(site.ask({claim(some(2)), claim(some(2))}).starts_with("the devices cannot be had"));
}

TEST(Allocation, AdminAccessTakesNothing) {
  Site site(whole_gpus(1));
  EXPECT_EQ(site.take(request("r", "'adminAccess': true")), "g0");
  EXPECT_EQ(site.draws(), "");
  EXPECT_EQ(site.demands(request("r", "'adminAccess': true")), "0 of 0");
  EXPECT_EQ(site.ask(one), "g0");
}

TEST(Allocation, FollowsWishes) {
  Site site(whole_gpus(4));
  const std::vector<PhysicalGpu> gpus = site.inventory.gpus_on("n");
  site.take(one);
  const std::string either = first_available("r", {"'count': 3", "'count': 2"});
  for (const auto& [wishes, want] : std::vector<std::pair<Inventory::Wishes, std::string>>{
           {{}, "g1 g2 g3"},
           {{.preferred = {gpus[3].key}}, "g3 g1 g2"},
           {{.barred = {gpus[1].key}}, "g2 g3"},
           {{.most = {2999}}, "g1 g2"},
           {{.leaving = {"1"}}, "g0 g1 g2"},
           {{.all_leaving = true}, "g0 g1 g2"},
       }) {
    site.wishes = wishes;
    EXPECT_EQ(site.ask(either), want);
  }
}

TEST(Allocation, TakingMayBeRepeatedAndMayComeFirst) {
  Site first(whole_gpus(1));
  first.ask(one);
  Site site;
  site.inventory.take("c", first.last.allocations.at(0));
  site.inventory.take("c", first.last.allocations.at(0));
  site.publish(whole_gpus(2), {});
  EXPECT_EQ(site.ask(one), "g1");
  site.inventory.release("c");
  site.inventory.release("c");
  EXPECT_EQ(site.ask(one), "g0");
}

TEST(Allocation, OnlyAPoolsNewestGenerationCounts) {
  Site site(device("old"));
  site.publish(device("new"), {.uid = "b", .generation = 2, .slices = 2});
  EXPECT_EQ(site.ask(one), "new");
  EXPECT_EQ(site.ask(all),
            "request r needs all devices, but pool gpu.nvidia.com/n is not completely published");
  site.publish(device("newer"), {.uid = "c", .generation = 2, .slices = 2});
  EXPECT_EQ(site.ask(all), "new newer");
  site.publish(device("new"), {.uid = "c", .generation = 2, .slices = 2});
  EXPECT_EQ(site.ask(one),
            needs_one + "none matches; pool gpu.nvidia.com/n has two devices called new");
  site.inventory.drop("b");
  site.inventory.drop("c");
  EXPECT_EQ(site.ask(all), "old");
  site.inventory.drop("slice");
  EXPECT_EQ(site.ask(one), needs_one + "none matches");
  EXPECT_TRUE(site.inventory.gpus_on("n").empty());
}

TEST(Allocation, SaysWhereItsDevicesCanBeUsed) {
  const std::string zone =
      "'nodeSelector': {'nodeSelectorTerms': [{'matchExpressions': [{'key': 'zone', 'operator': "
      "'In', 'values': ['a']}]}]}";
  struct Row {
    std::string of_slice;
    std::string of_device;
    std::string nodes;
    bool elsewhere;
  };
  for (const Row& row : std::vector<Row>{
           {"'nodeName': 'n'", "", "metadata.name=n", false},
           {zone, "", "zone=a", false},
           {"'allNodes': true", "", "", true},
           {"'allNodes': true", "'bindsToNode': true", "metadata.name=n", true},
           {"'perDeviceNodeSelection': true", "'nodeName': 'n'", "metadata.name=n", false},
           {"'perDeviceNodeSelection': true", zone, "zone=a", false},
           {"'perDeviceNodeSelection': true", "'allNodes': true", "", true},
       }) {
    SCOPED_TRACE(row.of_slice + row.of_device);
    Site site;
    site.publish(device("x", "", row.of_device) + "," + device("y", "", row.of_device),
                 {row.of_slice});
    ASSERT_EQ(site.ask(some(2)), "x y");
    const Allocation& allocation = site.last.allocations[0];
    EXPECT_EQ(allocation.nodes.words(), row.nodes);
    EXPECT_EQ(read_node_selector(Document(allocation.json)["nodeSelector"]).words(), row.nodes);
    site.node = "m";
    site.labels = {{"zone", "b"}};
    EXPECT_EQ(site.ask(one) == "x", row.elsewhere);
  }
}

TEST(Allocation, KeepsOffTaintedDevices) {
  Site site(
      device("g0", "", "'taints': [{'key': 'hot', 'value': 'very', 'effect': 'NoSchedule'}]") +
      "," + device("g1", "'old': {'bool': true}") + "," +
      device("g2", "", "'taints': [{'key': 'x', 'effect': 'None'}]"));
  EXPECT_EQ(site.ask(some(3)),
            "request r needs 3 devices of class any: 3 matching, 2 free, 1 tainted "
            "(hot=very:NoSchedule)");
  EXPECT_EQ(site.ask(request("r", "'tolerations': [{'key': 'hot', 'value': 'very'}]")), "g0");
  EXPECT_EQ(site.demands(one), "1000 of 2");
  for (const auto& [selector, want] : std::vector<std::pair<std::string, std::string>>{
           {"'device': 'g1', 'pool': 'n', 'driver': 'gpu.nvidia.com'", "g2"},
           {"'device': 'g1', 'pool': 'm'", "g1"},
           {"'driver': 'other'", "g1"},
           {"'deviceClassName': 'absent'", "g1"},
           {"'deviceClassName': 'any', " + where("a.old"), "g2"},
       }) {
    site.inventory.put_taint_rule(
        object("{'metadata': {'uid': 'rule'}, 'spec': {'deviceSelector': {" + selector +
               "}, 'taint': {'key': 'drain', 'effect': 'NoExecute'}}}")
            .root());
    EXPECT_EQ(site.ask(one), want) << selector;
  }
  site.inventory.drop("rule");
  EXPECT_EQ(site.ask(one), "g1");
}

TEST(Allocation, IsWrittenWithItsConfiguration) {
  Site site(whole_gpus(2));
  site.inventory.put_class(object(R"({'metadata': {'name': 'any', 'uid': 'any'},
      'spec': {'config': [{'opaque': {'driver': 'd', 'parameters': {'from': 'class'}}}]}})")
                               .root());
  site.ask(
      request("a\\'", "'tolerations': [{'operator': 'Exists'}]") + "," +
          first_available("b", {"'count': 9", ""}),
      R"('config': [{'opaque': {'parameters': 1}}, {'requests': ['b/o0'], 'opaque': {'parameters': 2}},
                         {'requests': ['b'], 'opaque': {'parameters': 3}}])");
  EXPECT_EQ(site.last.allocations.at(0).json, object(R"({'devices': {
      'results': [
        {'request': 'a\'', 'driver': 'gpu.nvidia.com', 'pool': 'n', 'device': 'g0',
         'tolerations': [{'operator': 'Exists'}]},
        {'request': 'b/o1', 'driver': 'gpu.nvidia.com', 'pool': 'n', 'device': 'g1'}],
      'config': [
        {'source': 'FromClass', 'requests': ['a\'', 'b/o1'],
         'opaque': {'driver': 'd', 'parameters': {'from': 'class'}}},
        {'source': 'FromClaim', 'opaque': {'parameters': 1}},
        {'source': 'FromClaim', 'requests': ['b'], 'opaque': {'parameters': 3}}]},
      'nodeSelector': {'nodeSelectorTerms': [
        {'matchFields': [{'key': 'metadata.name', 'operator': 'In', 'values': ['n']}]}]}})")
                                                  .root()
                                                  .dump());
}

TEST(Allocation, ASelectorThatFailsEndsItWhereItIsReached) {
  Site site(device("g0", "'fast': {'bool': true}") + "," + device("g1") + "," +
            device("g2", "'fast': {'bool': true}"));
  const std::string fails =
      ": a selector fails on device gpu.nvidia.com/n/g1: it has no attribute gpu.nvidia.com/fast";
  EXPECT_EQ(site.fault(request("r", where("a.fast"))), "");
  EXPECT_EQ(site.take(request("r", where("a.fast"))), "g0");
  EXPECT_EQ(site.ask(request("r", where("a.fast"))), "request r" + fails);
  EXPECT_EQ(site.ask(first_available("r", {where("a.fast"), ""})), "request r/o0" + fails);
  EXPECT_EQ(site.take(one), "g1");
  EXPECT_EQ(site.ask(request("r", where("a.fast"))), "g2");
}

TEST(Allocation, FaultsAreNamedAndFollowWhatIsPublished) {
  Site site(device("g0", "", "'bindingConditions': ['attached']"));
  for (const auto& [requests, want] : std::vector<std::pair<std::string, std::string>>{
           {one,
            "request r: device gpu.nvidia.com/n/g0 has bindingConditions, which are not supported"},
           {request("r", where("false")), ""},
           {request("r", where("a.x")),
            "request r: a selector fails on device gpu.nvidia.com/n/g0: it has no attribute "
            "gpu.nvidia.com/x"},
           {request("r", where("url(a.x)")),
            "request r: url() is not supported in allot's subset of CEL"},
           {request("r", "'allocationMode': 'Most'"),
            "request r: allocationMode Most is not supported"},
           {"{'name': 'r'}", "request r: only exactly and firstAvailable are supported"},
           {some(20) + "," + some(13, "b"), "it needs 33 devices, and a claim can hold 32"},
       }) {
    EXPECT_EQ(site.fault(requests), want);
    EXPECT_NE(site.ask(requests), "g0");
    EXPECT_EQ(site.demands(requests), "");
  }
  const Claim kept = claim(one);
  EXPECT_TRUE(site.inventory.fault_of(*kept.spec).any());
  site.publish(device("g0"), {});
  EXPECT_FALSE(site.inventory.fault_of(*kept.spec).any());
  site.inventory.drop("any");
  EXPECT_EQ(site.inventory.fault_of(*kept.spec).message, "request r: there is no DeviceClass any");
}

TEST(Allocation, OnlyWhatAllotLacksIsUnsupported) {
  const Site site(device("g0", "", "'bindingConditions': ['attached']"));
  for (const auto& [requests, unsupported] : std::vector<std::pair<std::string, bool>>{
           {one, true},
           {request("r", where("url(a.x)")), true},
           {request("r", "'allocationMode': 'Most'"), true},
           {request("r", where("a.x +")), false},
           {request("supported", where("a.x")), false},
       }) {
    const ClaimFault fault = site.inventory.fault_of(*claim(requests).spec);
    EXPECT_TRUE(fault.any()) << requests;
    EXPECT_EQ(fault.unsupported, unsupported) << fault.message;
  }
}

TEST(Allocation, EqualSpecsAreOne) {
  const Claim kept = claim(one);
  EXPECT_EQ(claim(one).spec, kept.spec);
  EXPECT_NE(signature_of(*claim(some(2)).spec), signature_of(*kept.spec));
}

TEST(Allocation, LooksAheadAndGivesUpInTime) {
  Site site(whole_gpus(40));
  EXPECT_TRUE(site.ask(some(20) + "," + request("b", where("a.index == 0"))).ends_with("g20 g0"));
  std::string singles = request("first", where("a.index < 15"));
  for (int index = 0; index < 15; ++index)
    singles += "," + request("r" + std::to_string(index), where("a.index < 15"));
  EXPECT_TRUE(site.ask(singles).starts_with("the devices cannot be had together"));
  EXPECT_TRUE(
      site.ask(all).starts_with("the devices cannot be had together, given the limit of 32"));
  EXPECT_EQ(site.ask(some(21), on_roots("distinct")),
            "no way to combine its requests was found in allot's limit of 100000 steps");
}

struct Want {
  unsigned count;
  unsigned allowed;  // a bit for each device
};

// Tries every subset of six devices for every option.
bool can_meet(std::span<const std::vector<Want>> requests, unsigned free) {
  if (requests.empty()) return true;
  for (const Want& want : requests[0]) {
    for (unsigned set = 0; set < 64; ++set) {
      if (static_cast<unsigned>(std::popcount(set)) == want.count &&
          (set & ~(want.allowed & free)) == 0 && can_meet(requests.subspan(1), free & ~set))
        return true;
    }
  }
  return false;
}

TEST(Allocation, AgreesWithTryingEverything) {
  Site site(whole_gpus(6));
  std::mt19937 random(1);
  int fitted = 0;
  for (int round = 0; round < 300; ++round) {
    std::vector<std::vector<Want>> wants(1 + random() % 4);
    std::string requests;
    for (std::vector<Want>& options : wants) {
      std::vector<std::string> texts(1 + random() % 2);
      for (std::string& text : texts) {
        options.push_back(
            {static_cast<unsigned>(1 + random() % 3), static_cast<unsigned>(random() % 64)});
        text =
            "'count': " + std::to_string(options.back().count) + ", " +
            where(std::to_string(options.back().allowed) + " / [1,2,4,8,16,32][a.index] % 2 == 1");
      }
      requests += (requests.empty() ? "" : ",") +
                  first_available("r" + std::to_string(requests.size()), texts);
    }
    site.ask(requests);
    ASSERT_EQ(site.last.refusal.empty(), can_meet(wants, 63)) << requests;
    fitted += site.last.refusal.empty() ? 1 : 0;
  }
  EXPECT_GT(fitted, 60);
  EXPECT_LT(fitted, 240);
}

}  // namespace
}  // namespace allot::kube
