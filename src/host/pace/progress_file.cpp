#include "host/pace/progress_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <vector>

#include "os/fd.hpp"
#include "spec/text.hpp"

namespace allot {
namespace {

constexpr off_t tail_bytes = 1024;
constexpr std::string_view digits = "0123456789";

struct Number {
  double value = 0;
  std::string after;  // the text up to the next
};

// A comma between digits separates thousands if three follow, and is otherwise a decimal mark.
std::string without_commas(std::string_view line) {
  std::string text;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const std::size_t following =
        std::min(line.find_first_not_of(digits, at + 1), line.size()) - at - 1;
    if (line[at] != ',' || at == 0 || digits.find(line[at - 1]) == std::string::npos ||
        following == 0) {
      text += line[at];
    } else if (following != 3 || text == "0") {
      text += '.';
    }
  }
  return text;
}

std::vector<Number> numbers_in(const std::string& text) {
  std::vector<Number> numbers;
  std::size_t end = 0;
  for (std::size_t at = text.find_first_of(digits); at != std::string::npos;) {
    if (at > end && text[at - 1] == '.') --at;
    if (at > end && text[at - 1] == '-') --at;
    Number number{-1};
    const char* rest = std::from_chars(&text[at], text.data() + text.size(), number.value).ptr;
    end = static_cast<std::size_t>(rest - text.data());
    at = text.find_first_of(digits, end);
    number.after = trim(std::string_view(text).substr(end, at - end));
    numbers.push_back(std::move(number));
  }
  return numbers;
}

std::optional<double> part_of(double done, double total) {
  return total > 0 && done >= 0 && done <= total ? std::optional(done / total) : std::nullopt;
}

}  // namespace

std::optional<double> progress_in(std::string_view line) {
  const std::string text = lower(without_commas(line));
  const std::vector<Number> numbers = numbers_in(text);
  for (std::size_t index = 0; index + 1 < numbers.size(); ++index) {
    const std::string& after = numbers[index].after;
    const bool pair =
        numbers.size() == 2 && (after.empty() || after.find("total") != std::string::npos);
    if (after == "/" || after == "of" || after == "out of" || pair)
      return part_of(numbers[index].value, numbers[index + 1].value);
  }
  for (const Number& number : numbers) {
    if (number.after.starts_with('%')) return part_of(number.value, 100);
  }
  if (numbers.size() == 2 && text.find("total") < text.find_first_of(digits))
    return part_of(numbers[1].value, numbers[0].value);
  return numbers.size() == 1 ? part_of(numbers[0].value, 1) : std::nullopt;
}

ProgressReport read_progress_file(const std::string& path, uid_t owner) {
  const Fd file(open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  if (!file && errno == ENOENT) return {};
  struct stat facts{};
  if (fstat(file.get(), &facts) != 0 || !S_ISREG(facts.st_mode) || facts.st_uid != owner)
    return {.problem = "its progress file is not a plain file of its owner's"};
  std::array<char, tail_bytes> tail{};
  const ssize_t size =
      pread(file.get(), tail.data(), tail.size(), std::max<off_t>(facts.st_size - tail_bytes, 0));
  const std::string_view text(tail.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
  const std::vector<std::string> lines = split(text, "\r\n");
  if (lines.empty()) return {};
  // JSON may be spread over several.
  const std::string last = lines.back() == "}" ? join(lines, " ") : lines.back();
  const std::optional<double> done = progress_in(last);
  if (!done)
    return {.problem = in_quotes(last) + " in its progress file is not 0.42, 42% or 420/1000"};
  const std::int64_t seconds = std::clamp<std::int64_t>(facts.st_mtim.tv_sec, 0, INT64_MAX / 2000);
  return {done, "", {seconds * 1000 + facts.st_mtim.tv_nsec / 1'000'000}};
}

}  // namespace allot
