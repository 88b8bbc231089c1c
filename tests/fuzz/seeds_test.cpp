// Replays the seeds without libFuzzer, so that neither they nor the targets go stale.

#include <gtest/gtest.h>

#include "targets.hpp"

namespace allot::fuzz {
namespace {

// A line of four equals signs parts them.
std::vector<std::string> seeds_of(const Target& target) {
  constexpr std::string_view mark = "\n====\n";
  const std::string text = read_input_file(ALLOT_SEEDS_FOLDER + std::string(target.name) + ".txt");
  std::vector<std::string> seeds;
  for (std::size_t from = 0; from < text.size();) {
    const std::size_t end = std::min(text.find(mark, from), text.size() - 1);
    seeds.push_back(text.substr(from, end - from));
    from = end + mark.size();
  }
  return seeds;
}

TEST(Seeds, AreAllTaken) {
  for (const Target& target : targets()) {
    for (const std::string& seed : seeds_of(target))
      EXPECT_TRUE(target.run(seed)) << target.name << ": " << seed;
  }
}

TEST(Seeds, CutShortAreTakenOrRefused) {
  for (const Target& target : targets()) {
    for (const std::string& seed : seeds_of(target)) {
      for (std::size_t size = 0; size < seed.size(); ++size)
        EXPECT_NO_THROW(target.run(seed.substr(0, size)))
            << target.name << ": " << seed.substr(0, size);
    }
  }
}

}  // namespace
}  // namespace allot::fuzz
