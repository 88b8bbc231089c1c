#include "host/pace/progress_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <nlohmann/json.hpp>
#include <vector>

#include "os/fd.hpp"
#include "spec/json.hpp"
#include "spec/text.hpp"

namespace allot {
namespace {

constexpr off_t last_lines_bytes = 1024;
constexpr std::string_view digits = "0123456789";
constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
constexpr double rounding = 0.011;  // of a percentage beside its fraction, as tqdm has them
constexpr const char* forms = "is not 0.42, 42% or 420/1000";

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

std::optional<double> progress_in_json(std::string_view text) {
  const Json json = Json::parse(text, nullptr, false);
  if (!json.is_object()) return std::nullopt;
  const Json done = json.value("done", json.value("step", json.value("progress", Json())));
  // A step is a count, so alone it must not pass for a part of one.
  const Json total = json.value("total", json.contains("step") ? Json() : Json(1));
  return done.is_number() && total.is_number() ? part_of(done, total) : std::nullopt;
}

// Each "420/1000", "420 of 1000" and "42%" among them, with -1 for one that is impossible. The
// fractions come first, being more exact.
std::vector<double> figures_in(const std::vector<Number>& numbers) {
  std::vector<double> figures;
  for (std::size_t index = 0; index + 1 < numbers.size(); ++index) {
    const auto& [value, after] = numbers[index];
    if (after == "/" || after == "of" || after == "out of")
      figures.push_back(part_of(value, numbers[index + 1].value).value_or(-1));
  }
  for (const auto& [value, after] : numbers) {
    if (after.starts_with('%')) figures.push_back(part_of(value, 100).value_or(-1));
  }
  return figures;
}

ProgressReport unreadable(std::string_view text, const char* why) {
  return {.problem = in_quotes(text) + " in its progress file " + why};
}

ProgressReport report_in_line(std::string_view line) {
  const std::string text = lower(without_commas(line));
  const std::vector<Number> numbers = numbers_in(text);
  std::vector<double> figures = figures_in(numbers);
  // Under another label a lone number is something else: "epoch 1", "loss 0.3".
  const std::string_view label = trim(text).substr(0, trim(text).find_first_of("-.0123456789"));
  const std::vector<std::string> words = split(label, " :=");
  const bool bare = words.empty() || words.back() == "progress" || words.back() == "done";
  if (numbers.size() == 1 && numbers[0].after.empty() && bare)
    figures.push_back(part_of(numbers[0].value, 1).value_or(-1));
  if (figures.empty()) return unreadable(line, forms);
  const auto [least, most] = std::ranges::minmax(figures);
  if (least < 0) return unreadable(line, forms);
  if (most - least > rounding) return unreadable(line, "has figures that disagree; write only one");
  return {figures[0]};
}

ProgressReport report_in(std::string_view text) {
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  const std::vector<std::string> lines = split(text, "\r\n");
  if (lines.empty()) return {};
  const std::string& last = lines.back();
  if (!last.starts_with('{') && last != "}") return report_in_line(last);
  const std::string json = last == "}" ? join(lines, " ") : last;
  const std::optional<double> done = progress_in_json(json);
  return done ? ProgressReport{done} : unreadable(json, R"(is not {"done": 420, "total": 1000})");
}

}  // namespace

ProgressReport read_progress_file(const std::string& path, uid_t owner) {
  const Fd file(open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  if (!file && errno == ENOENT) return {};
  struct stat facts{};
  if (fstat(file.get(), &facts) != 0 || !S_ISREG(facts.st_mode) || facts.st_uid != owner)
    return {.problem = "its progress file is not a plain file of its owner's"};
  std::array<char, last_lines_bytes> tail{};
  const ssize_t size = pread(file.get(), tail.data(), tail.size(),
                             std::max<off_t>(facts.st_size - last_lines_bytes, 0));
  const std::string_view text(tail.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
  ProgressReport report = report_in(text);
  const std::int64_t seconds = std::clamp<std::int64_t>(facts.st_mtim.tv_sec, 0, INT64_MAX / 2000);
  report.written = {seconds * 1000 + facts.st_mtim.tv_nsec / 1'000'000};
  return report;
}

}  // namespace allot
