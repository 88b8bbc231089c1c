// Quantities, and the CEL that selects devices.

#include <gtest/gtest.h>

#include <limits>

#include "kube/dra/slice.hpp"
#include "objects.hpp"

namespace allot::kube {
namespace {

constexpr std::int64_t largest = std::numeric_limits<std::int64_t>::max();

Quantity quantity(const std::string& text) {
  const std::optional<Quantity> parsed = parse_quantity(text);
  EXPECT_TRUE(parsed.has_value()) << text;
  return parsed.value_or(Quantity{});
}

TEST(Quantity, ReadsTheWholeGrammar) {
  struct Row {
    const char* text;
    std::int64_t whole;
    std::int64_t thousandths;
  };
  for (const Row& row : std::vector<Row>{
           {"0", 0, 0},
           {"+007", 7, 7000},
           {"1.", 1, 1000},
           {".5", 1, 500},
           {"-1.5", -2, -1500},
           {"1n", 1, 1},
           {"1500u", 1, 2},
           {"250m", 1, 250},
           {"1k", 1000, 1'000'000},
           {"129e6", 129'000'000, 129'000'000'000},
           {"129M", 129'000'000, 129'000'000'000},
           {"12E-1", 2, 1200},
           {"1e+3", 1000, 1'000'000},
           {"0.1Gi", 107'374'183, 107'374'182'400},
           {"107374182400m", 107'374'183, 107'374'182'400},
           {"1.5Ki", 1536, 1'536'000},
           {"1E", 1'000'000'000'000'000'000, largest},
           {"7Ei", std::int64_t{7} << 60, largest},
           {"8Ei", largest, largest},
           {"-1e99999999999999999999", -largest, -largest},
           {"0e99999999999999999999", 0, 0},
           {"1e-99999999999999999999", 1, 1},
           {"0.000000000000000000000000000000000000000000000005e48", 5, 5000},
       }) {
    EXPECT_EQ(quantity(row.text).whole(), row.whole) << row.text;
    EXPECT_EQ(quantity(row.text).thousandths(), row.thousandths) << row.text;
  }
}

TEST(Quantity, RoundsUpOnlyAfterScaling) {
  EXPECT_EQ(quantity("0.0000000001Ki").text(), "103n");
  EXPECT_EQ(quantity("0.0009765625Ki").text(), "1");
  EXPECT_EQ(quantity("0.00097656250000000000000000000000000000000001Ki").text(), "1000000001n");
}

TEST(Quantity, RefusesWhatIsOutsideTheGrammar) {
  for (const char* text : {"", "-", ".", "Gi", "1K", "1ki", "1mi", "1i", "1 ", " 1", "1e", "1e-",
                           "1e1.5", "1.1.1", "--1", "1GiB", "0x10", "1e3k"})
    EXPECT_FALSE(parse_quantity(text).has_value()) << text;
}

TEST(Quantity, IsWrittenAsItIsRead) {
  for (const char* text : {"0", "1", "1023", "1Ki", "1k", "40Gi", "40G", "189471Mi", "250m", "-3n",
                           "107374182400m", "7Ei", "9223372036854775807"})
    EXPECT_EQ(quantity(text).text(), text);
}

// "true", "false", "fails: ..." on the device, or "refused: ..." on any.
std::string verdict(const std::string& expression) {
  static const dra::Slice slice = dra::read_slice(object(R"({'spec': {
      'driver': 'd.io', 'nodeName': 'n', 'devices': [{'name': 'gpu-0',
        'attributes': {'model': {'string': 'NVIDIA H100'}, 'index': {'int': 3},
                       'ecc': {'bool': true}, 'cuda': {'version': '12.4.0'},
                       'other.io/root': {'string': 'pci0'}},
        'capacity': {'memory': {'value': '80Gi'}}}]}})")
                                                      .root());
  const auto selector = cel::compile("cel.bind(a, device.attributes['d.io'], " + expression + ")");
  if (!selector->fault.empty()) return "refused: " + selector->fault;
  try {
    return selector->matches(slice.devices[0].subject) ? "true" : "false";
  } catch (const cel::Error& error) {
    return std::string("fails: ") + error.what();
  }
}

std::string repeated(const std::string& text, int times) {
  std::string whole;
  while (times-- > 0) whole += text;
  return whole;
}

TEST(Cel, TheseHoldAndTheirNegationsDoNot) {
  for (const std::string expression : {
           "device.driver == 'd.io' && !device.allowMultipleAllocations",
           "a.ecc && a.index == 3 && a['model'] != 'A100'",
           "device.attributes['other.io'].root == \"pci0\"",
           "a.index < 4 && a.index <= 3 && a.index > 2.5 && a.index >= 3 && 'a' < 'b'",
           "a.index != '3' && a.index == 3.0 && a.model != null",
           "1 + 2 * 3 == 7 && 7 - 2 - 1 == 4 && -7 / 2 == -3 && -7 % 2 == -1 && 0x1F == 31",
           "1.5 * 2.0 + .5 - 1e0 / 2.0 == 3.0 && -1.5 < 0",
           "true || false && false",
           "(false ? 1 : true ? 2 : 3) == 2",
           "a.index in [1, 2, 3,] && !(4 in []) && [1, [2]][1][0] == 2 && [1] + [2] == [1, 2]",
           "has(a.model) && !has(a.nothing) && !has(device.attributes['none.io'].model)",
           "'model' in a && !('root' in a) && size(a) == 4",
           "'other.io' in device.attributes && !('none.io' in device.attributes)",
           "size(device.attributes['none.io']) == 0 && device.capacity.size() == 1",
           "a.model.matches('H[0-9]+$') && !matches(a.model, '^H') && 'ab'.matches('a' + '.')",
           "a.model.lowerAscii().startsWith('nvidia') && 'éz'.upperAscii() == 'éZ'",
           "a.model.endsWith('100') && a.model.contains('A H') && size('hé') == 2",
           "' x '.trim() == 'x' && a.model.split(' ')[1] == 'H100'",
           "int('-12') == -12 && int(2.9) == 2 && string(a.index) + string(true) == '3true'",
           R"('\x41\101\u00e9\n\'' == "AAé\012'" && r'\d' == '\\d' && '''a'b''' == "a'b")",
           "true // a comment\n",
           "device.capacity['d.io'].memory.compareTo(quantity('80Gi')) == 0",
           "device.capacity['d.io'].memory.isGreaterThan(quantity('80G'))",
           "quantity('0.5').isLessThan(quantity('501m')) && quantity('1k') == quantity('1e3')",
           "quantity('1k').add(5).sub(quantity('2')).asInteger() == 1003",
           "!quantity('1.5').isInteger() && quantity('1.5').asApproximateFloat() == 1.5",
           "isQuantity('1Gi') && !isQuantity('1GB') && isSemver('1.0.0-a+b') && !isSemver('1.0')",
           "a.cuda.isGreaterThan(semver('9.10.0')) && a.cuda == semver('12.4.0+build')",
           "a.cuda.major() == 12 && a.cuda.minor() == 4 && a.cuda.patch() == 0",
           "semver('1.0.0-rc.2').isLessThan(semver('1.0.0-rc.10'))",
           "semver('1.0.0-9').compareTo(semver('1.0.0-a')) == -1",
           "semver('1.0.0-rc').isLessThan(semver('1.0.0')) && !isSemver('01.0.0')",
           "a.?nothing.orValue(7) == 7 && a[?'index'].value() == 3 && !a.?nothing.hasValue()",
           "device.?attributes['d.io'].nothing.orValue(true) && a.?ecc.orValue(a.nothing)",
           "[1, 2].all(x, x > 0) && [1, 2].exists(x, x == 2) && ![1, 1].exists_one(x, x == 1)",
           "[1, 2, 3].filter(x, x != 2).map(x, x * 2) == [2, 6] && a.exists(key, key == 'ecc')",
           "cel.bind(x, 1, cel.bind(x, x + 1, x == 2) && x == 1)",
           "cel.bind(unused, a.nothing, true)",
           "!(false && a.nothing) && !(a.nothing && false)",
           "(true || a.nothing) && (a.nothing || true) && [0, 1].exists(x, 1 / x == 1)",
       }) {
    EXPECT_EQ(verdict(expression), "true") << expression;
    EXPECT_EQ(verdict("!(" + expression + ")"), "false") << expression;
  }
}

TEST(Cel, SaysWhatFailsOrIsRefused) {
  const std::string outside = " is not supported in allot's subset of CEL";
  for (const auto& [expression, want] : std::vector<std::pair<std::string, std::string>>{
           {"a.nothing == 1", "fails: it has no attribute d.io/nothing"},
           {"a.nothing && true", "fails: it has no attribute d.io/nothing"},
           {"false || device.capacity['x'].y == 1", "fails: it has no capacity x/y"},
           {"a.index", "fails: found an int in place of a bool"},
           {"a.cuda == '12.4.0'", "fails: found a string in place of a semver"},
           {"a.model > 1", "fails: cannot order a string and an int"},
           {"1 / 0 == 1", "fails: division by zero"},
           {"9223372036854775807 + 1 > 0", "fails: an int overflows"},
           {"(-9223372036854775807 - 1) / -1 > 0", "fails: an int overflows"},
           {"[1][-1] == 1", "fails: a list has no index -1"},
           {"semver('1.0') == a.cuda", "fails: \"1.0\" is no semver"},
           {"a.model.find('H') == 'H'", "refused: find()" + outside},
           {"sets.contains([1], [1])", "refused: sets.contains" + outside},
           {"semver('1', true) == a.cuda", "refused: semver() with these arguments" + outside},
           {"[1].all(i, x, true)", "refused: all() with three arguments" + outside},
           {"{'a': 1}.a == 1", "refused: a map literal" + outside},
           {"1u == 1u", "refused: an unsigned number" + outside},
           {"b'a' == b'a'", "refused: a bytes literal" + outside},
           {"'a'.matches('(')", "refused: bad pattern: missing ): ("},
           {"'open", "refused: a string has no end"},
           {"1 +", "refused: unexpected \")\""},
       })
    EXPECT_EQ(verdict(expression), want) << expression;
}

TEST(Cel, IsBounded) {
  EXPECT_EQ(verdict(repeated("a.index==0||", 800) + "true"), "true");
  EXPECT_EQ(verdict(repeated("a.index==0||", 900) + "true"),
            "refused: an expression of over 10 KiB is not supported in allot's subset of CEL");
  for (const std::string& deep : {repeated("(", 4000) + "true" + repeated(")", 4000),
                                  repeated("!", 9000) + "true", repeated("1+", 4000) + "1"})
    EXPECT_TRUE(verdict(deep).starts_with("refused: nesting deeper than 100"));
  const std::string loops = repeated("[1,2,3,4,5,6,7,8].all(x, ", 20) + "true" + repeated(")", 20);
  const std::string doubling =
      "cel.bind(s, 'ab', " + repeated("cel.bind(s, s + s, ", 60) + "s == ''" + repeated(")", 61);
  for (const std::string& costly : {loops + " || true", doubling})
    EXPECT_EQ(verdict(costly), "fails: it takes more than allot's limit of 20000 steps");
}

TEST(Cel, AnExpressionCutShortIsRefused) {
  const std::string whole =
      R"((['\u00e9', r"x", 0x1, 1.5e3].exists(x, device.?a[?x].size() >= -1)))";
  for (std::size_t length = 0; length < whole.size(); ++length)
    EXPECT_NE(cel::compile(whole.substr(0, length))->fault, "") << length;
  EXPECT_EQ(cel::compile(whole)->fault, "");
}

}  // namespace
}  // namespace allot::kube
