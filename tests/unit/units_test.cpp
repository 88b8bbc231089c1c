#include "spec/units.hpp"

#include <gtest/gtest.h>

#include "spec/after.hpp"
#include "spec/models.hpp"
#include "spec/text.hpp"

namespace allot {
namespace {

using Amounts = std::vector<std::pair<const char*, std::int64_t>>;

Value in_file(const std::string& text) { return {Value::Kind::text, "key", text}; }

template <class Reader>
void expect_reads(Reader read, const Amounts& good, const std::vector<const char*>& bad) {
  for (const auto& [text, amount] : good) EXPECT_EQ(read(in_file(text)).value, amount) << text;
  for (const char* text : bad) EXPECT_THROW(read(in_file(text)), InputError) << text;
}

TEST(Units, Durations) {
  expect_reads(read_duration,
               {{"90s", 90'000},
                {"1h30m", 5'400'000},
                {"1H 30 min", 5'400'000},
                {"1,5h", 5'400'000},
                {"2 days", 172'800'000},
                {"01:30:00", 5'400'000},
                {"66.0", 66'000},
                {"010", 10'000},
                {"1e3", 1'000'000},
                {"250ms", 250},
                {"0", 0}},
               {"", "h", "1x", "-1s", "1h30", "30m1h", "1:30", "1:99:00", "3,600", "nan", "inf",
                "1e99d", "1h-5m", "0x10"});
  EXPECT_THROW(read_duration(Value::of_flag("key", "10")), InputError);
  EXPECT_EQ(read_duration(Value::of_flag("key", "0")).value, 0);
}

TEST(Units, Sizes) {
  expect_reads(read_size,
               {{"16G", 16384},
                {"16GB", 16384},
                {"16Gi", 16384},
                {"16 GiB", 16384},
                {"16\u00a0gb", 16384},
                {"1,5G", 1536},
                {"2000Mi", 2000},
                {"1Ti", 1 << 20},
                {"1k", 1},
                {"0", 0}},
               {"16", "G", "16X", "-1G", "16G4", "2,000M", "1e9T"});
}

TEST(Units, GpusAndCpus) {
  expect_reads(read_gpus,
               {{"0", 0},
                {"0.25", 250},
                {".5", 500},
                {"0,125", 125},
                {"8", 8000},
                {"2.0", 2000},
                {"0.001", 1}},
               {"1.5", "-1", "0.0001", "1e-12", "two", "1 2", "1e7"});
  expect_reads(read_cpus, {{"4", 4000}, {"3.152", 3152}, {"500m", 500}}, {"4G", "0.5m"});
}

TEST(Units, DatesAndSignals) {
  expect_reads(read_date_time,
               {{"1970-01-02 00:00:01", 86'401'000}, {"1970-01-02T00:00:01Z", 86'401'000}},
               {"2017-02-30 00:00:00", "10/09/2017 07:01", "2017-10-09"});
  for (const char* name : {"TERM", "sigterm", "15"}) EXPECT_EQ(read_signal(in_file(name)), 15);
  EXPECT_THROW(read_signal(in_file("0")), InputError);
}

TEST(Units, WhatIsWrittenReadsBackExactly) {
  for (std::int64_t amount = 1; amount < 1'000'000'000; amount = amount * 3 + 7) {
    EXPECT_EQ(read_duration(in_file(format_duration({amount}))).value, amount);
    EXPECT_EQ(read_size(in_file(format_size({amount}))).value, amount);
    EXPECT_EQ(read_cpus(in_file(format_thousandths(amount))).value, amount);
  }
}

TEST(After, ANameThatLooksLikeAConditionKeepsItsOwn) {
  const std::vector<std::string> words{"succeeded:none", "succeeded:ended:a", "a:b"};
  EXPECT_EQ(words_of(read_after(in_file(join(words, ",")))), words);
}

TEST(Models, MatchByWholeWordsInAnyCase) {
  EXPECT_TRUE(model_matches("a100", "NVIDIA A100-SXM4-40GB"));
  EXPECT_TRUE(model_matches("A100 40GB", "NVIDIA A100-SXM4-40GB"));
  EXPECT_FALSE(model_matches("A10", "NVIDIA A100-SXM4-40GB"));
  EXPECT_FALSE(model_matches("A100-80GB", "NVIDIA A100-SXM4-40GB"));
  EXPECT_FALSE(model_matches("-", "NVIDIA A100-SXM4-40GB"));
}

TEST(Models, AreRatedAsOnTheBox) {
  EXPECT_EQ(rated_memory({"NVIDIA H100 80GB HBM3", {81559}}).value, 80 * 1024);
  EXPECT_EQ(rated_memory({"H100", {40000}}).value, 40000);
  EXPECT_EQ(rated_memory({"Unheard Of", {81559}}).value, 81559);
}

TEST(Text, ControlCharactersAndStrayBytesAreEscaped) {
  EXPECT_EQ(printable("a\x1b[2J\né\u009b"), "a\\x1b[2J\\x0aé\\u009b");
  EXPECT_EQ(printable("a\xff"), "a\\xff");
}

}  // namespace
}  // namespace allot
