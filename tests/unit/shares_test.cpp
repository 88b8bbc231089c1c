#include "core/shares.hpp"

#include <gtest/gtest.h>

#include "unit/examples.hpp"

namespace allot {
namespace {

using Class = Shares::Standing::Class;
using Thousandths = std::vector<std::int64_t>;

Charge charge(int count) { return {units_per_gpu * count}; }

// Twelve GPUs, unless a test says otherwise.
class Sharing : public testing::Test {
 protected:
  void configure(std::vector<QueueRules> queues) {
    shares.configure({.queues = std::move(queues), .half_life = hour}, 1, {});
    set_capacity(12);
  }
  void set_capacity(int count) { shares.set_capacity(Usage{}.with(charge(count))); }
  void want(const std::string& queue, int count) {
    shares.book(shares.queue(queue), {}, {.demand = units_per_gpu * count}, {});
  }
  void use(const std::string& queue, int count, Time now = {}, bool is_firm = false) {
    shares.book(shares.queue(queue), {},
                {charge(count), charge(count), {}, is_firm ? charge(count) : Charge{}}, now);
  }
  Thousandths shares_of(const std::vector<std::string>& queues) {
    Thousandths all;
    all.reserve(queues.size());
    for (const std::string& queue : queues)
      all.push_back(in_thousandths(shares.share(shares.queue(queue))).value);
    return all;
  }
  Class class_of(const std::string& name, int count) {
    const QueueId queue = shares.queue(name);
    return shares.class_of(queue, queue, charge(count));
  }
  Shares::Standing standing(const std::string& queue, Time now = {}) {
    return shares.standing(shares.queue(queue), Class::beyond, now);
  }
  std::optional<Bar::Kind> bar(const Tally& tally, const std::string& queue, int count) {
    const std::optional<Bar> found = tally.bar(shares.tree(), shares.queue(queue), charge(count));
    return found ? std::optional(found->kind) : std::nullopt;
  }

  Shares shares;
};

TEST_F(Sharing, WhatOneQueueDoesNotWantIsDividedAmongTheOthers) {
  configure({});
  want("modest", 2);
  want("greedy", 6);
  want("greedier", 60);
  EXPECT_EQ(shares_of({"modest", "greedy", "greedier"}), (Thousandths{2000, 5000, 5000}));
  want("modest", -2);
  EXPECT_EQ(shares_of({"greedy"}), Thousandths{6000});
  EXPECT_EQ(class_of("greedier", 6), Class::within_share);
  EXPECT_EQ(class_of("greedier", 7), Class::beyond);
}

TEST_F(Sharing, RecentUseHalvesInEachHalfLife) {
  configure({});
  use("q", 8);
  // Use is divided by the weight in thousandths.
  EXPECT_DOUBLE_EQ(standing("q", hour).use, (units_per_gpu * (8 + 4)).real() / 1000);
  use("q", -8, hour);
  EXPECT_EQ(shares.recent_use(shares.queue("q"), hour * 3), units_per_gpu);
}

TEST_F(Sharing, QuotasComeFirstAndTheRestGoesByWeight) {
  configure({{.name = "a", .quota = gpus(4)}, {.name = "b", .weight = 3000}});
  want("a", 100);
  want("b", 100);
  EXPECT_EQ(shares_of({"a", "b"}), (Thousandths{4000 + 2000, 6000}));
  EXPECT_EQ(class_of("a", 4), Class::within_quota);
  EXPECT_EQ(class_of("a", 5), Class::within_share);
  want("a", -99);
  EXPECT_EQ(shares_of({"a", "b"}), (Thousandths{1000, 11000}));
}

TEST_F(Sharing, AParentsShareIsDividedAmongItsChildren) {
  configure({{"lab"}, {"a", "lab"}, {.name = "b", .parent = "lab", .weight = 2000}, {"solo"}});
  for (const char* queue : {"a", "b", "solo"}) want(queue, 100);
  EXPECT_EQ(shares_of({"lab", "a", "b", "solo"}), (Thousandths{6000, 2000, 4000, 6000}));
  want("b", -99);
  EXPECT_EQ(shares_of({"lab", "a", "b", "solo"}), (Thousandths{6000, 5000, 1000, 6000}));
}

TEST_F(Sharing, IdleQuotaGoesToSiblingsFirst) {
  configure({{"lab"}, {"a", "lab"}, {"idle", "lab", gpus(8)}, {"solo"}});
  want("a", 100);
  want("solo", 100);
  EXPECT_EQ(shares_of({"a", "idle", "solo"}), (Thousandths{8000 + 2000, 0, 2000}));
}

TEST_F(Sharing, WeightZeroGetsOnlyWhatNobodyElseWants) {
  configure({{.name = "spare", .weight = 0}, {"a"}});
  want("spare", 100);
  want("a", 9);
  EXPECT_EQ(shares_of({"spare", "a"}), (Thousandths{3000, 9000}));
  want("a", 9);
  EXPECT_EQ(shares_of({"spare", "a"}), (Thousandths{0, 12000}));
  use("a", 11);
  EXPECT_LT(standing("a"), standing("spare"));
}

TEST_F(Sharing, ALimitCapsItsWholeSubtree) {
  configure({{.name = "lab", .limit = gpus(4)},
             {.name = "a", .parent = "lab", .limit = gpus(1)},
             {"b", "lab"},
             {"solo"}});
  for (const char* queue : {"a", "b", "solo"}) want(queue, 100);
  EXPECT_EQ(shares_of({"a", "b", "solo"}), (Thousandths{1000, 3000, 8000}));
  use("a", 1);
  EXPECT_EQ(bar(shares.planned(), "b", 3), std::nullopt);
  EXPECT_EQ(bar(shares.planned(), "b", 4), Bar::Kind::limit);
}

TEST_F(Sharing, OthersGetNoMoreOfAnIdleQuotaThanIsLent) {
  configure({{.name = "owner", .quota = gpus(8), .lend = gpus(3)}, {"b"}});
  want("b", 100);
  EXPECT_EQ(shares_of({"owner", "b"}), (Thousandths{0, 4000 + 3000}));
  EXPECT_EQ(bar(shares.planned(), "b", 7), std::nullopt);
  EXPECT_EQ(bar(shares.planned(), "b", 8), Bar::Kind::lend);
  want("owner", 6);
  EXPECT_EQ(shares_of({"owner", "b"}), (Thousandths{6000, 6000}));
}

TEST_F(Sharing, FirmJobsBorrowNoQuota) {
  configure({{.name = "owner", .quota = gpus(8)}, {"b"}});
  use("b", 3, {}, true);
  use("b", 2);
  EXPECT_EQ(bar(shares.firm(), "b", 1), std::nullopt);
  EXPECT_EQ(bar(shares.firm(), "b", 2), Bar::Kind::firm);
  EXPECT_EQ(bar(shares.firm(), "owner", 8), std::nullopt);
  EXPECT_EQ(bar(shares.planned(), "b", 7), std::nullopt);
}

TEST_F(Sharing, QuotasShrinkInProportionWhileTheHardwareDoesNotCoverThem) {
  configure({{.name = "a", .quota = gpus(8)}, {.name = "b", .quota = gpus(4)}});
  want("a", 100);
  want("b", 100);
  set_capacity(9);
  EXPECT_EQ(shares_of({"a", "b"}), (Thousandths{6000, 3000}));
  EXPECT_EQ(class_of("a", 6), Class::within_quota);
  EXPECT_EQ(class_of("a", 7), Class::beyond);
  set_capacity(12);
  EXPECT_EQ(shares_of({"a", "b"}), (Thousandths{8000, 4000}));
}

}  // namespace
}  // namespace allot
