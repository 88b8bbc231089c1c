// Random scripts, from fixed seeds, that use every rule at once. ALLOT_SEEDS sets how many run.

#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "core/clearing.hpp"
#include "models/chance.hpp"
#include "unit/player.hpp"

namespace allot {
namespace {

using Audits = Player::Audits;

Script small_script(std::uint64_t seed) { return random_script(seed, {1 + seed % 5, 1, 70, 2}); }

std::string shortest_transcript(const Script& script) {
  const Script shortest = shortened(script, Audits::always);
  Player player(shortest, Audits::always);
  const std::string fault = player.finish();
  return player.transcript() + fault;
}

TEST(Audit, CachedStateEqualsFreshStateAndNoJobIsOverlooked) {
  std::set<std::string> unseen{
      "by reclaim", "by fair-share", "by priority", "by turn",     "by hold",      "by reservation",
      "> shrink",   "> grow",        "and room",    "> over time", "start failed", "> reject",
      "by spare",   "by deadline",   "> promise",   "> risk",      "is not free"};
  const std::uint64_t seeds = seeds_or(300);
  for (std::uint64_t seed = 1; seed <= seeds; ++seed) {
    const Script script = small_script(seed);
    Player player(script, Audits::always);
    ASSERT_EQ(player.finish(), "") << "seed " << seed << ", shortened:\n"
                                   << shortest_transcript(script);
    std::erase_if(unseen, [&](const std::string& words) {
      return player.transcript().find(words) != std::string::npos;
    });
  }
  if (seeds >= 300) {
    EXPECT_EQ(unseen, std::set<std::string>{});
  }
}

bool is_owed_a_search(const Lane& lane) {
  return std::ranges::any_of(lane.lines, [](const Line& line) { return line.memory.owed; });
}

TEST(Audit, InALargeClusterEverySearchThatWasPutOffIsMadeInTheEnd) {
  bool put_off = false;
  for (std::uint64_t seed = 1; seed <= 1 + seeds_or(0) / 200; ++seed) {
    const Script script = random_script(seed, {4, 75, 2500, 20});
    ASSERT_GT(script.cluster.nodes.size(), small_cluster);
    Player player(script, Audits::at_rest);
    while (player.step())
      put_off |= std::ranges::any_of(player.scheduler().backlog().lanes(), is_owed_a_search);
    ASSERT_EQ(player.finish(), "") << "seed " << seed;
  }
  EXPECT_TRUE(put_off);
}

TEST(Audit, ACopyGivesTheSamePlansAndDisturbsNothing) {
  for (std::uint64_t seed = 1; seed <= seeds_or(100); ++seed) {
    const Script script = small_script(seed);
    Player alone(script, Audits::at_rest);
    alone.finish();

    auto original = std::make_unique<Player>(script, Audits::at_rest);
    for (int step = 0; step < 15; ++step) original->step();
    Player copy = *original;
    Player wayward = *original;
    wayward.improvise({.kind = Cue::Kind::configure});
    wayward.improvise({.kind = Cue::Kind::fail});
    wayward.finish();
    ASSERT_NE(wayward.transcript(), alone.transcript());
    original->finish();
    ASSERT_EQ(original->transcript(), alone.transcript()) << "seed " << seed;
    original.reset();
    copy.finish();
    ASSERT_EQ(copy.transcript(), alone.transcript()) << "seed " << seed;
  }
}

}  // namespace
}  // namespace allot
