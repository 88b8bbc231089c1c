#include "telemetry/prometheus.hpp"

#include <algorithm>
#include <charconv>

namespace allot::telemetry {
namespace {

bool is_blank(char letter) { return letter == ' ' || letter == '\t' || letter == '\r'; }

bool is_of_name(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
         (letter >= '0' && letter <= '9') || letter == '_' || letter == ':';
}

// Each step skips the blanks before what it takes.
class Line {
 public:
  explicit Line(std::string_view text) : rest_(text) {}

  bool has_no_sample() { return take('#') || rest_.empty(); }

  bool read(Metric& metric) {
    metric.labels.clear();
    metric.name = take_while(is_of_name);
    if (metric.name.empty() || (take('{') && !read_labels(metric))) return false;
    if (!read_number(metric.value)) return false;
    double timestamp = 0;
    return has_no_sample() || (read_number(timestamp) && has_no_sample());
  }

 private:
  void skip_blanks() {
    while (!rest_.empty() && is_blank(rest_.front())) rest_.remove_prefix(1);
  }

  bool take(char letter) {
    skip_blanks();
    if (!rest_.starts_with(letter)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  std::string_view take_while(bool (*belongs)(char)) {
    skip_blanks();
    const std::string_view word(rest_.begin(), std::ranges::find_if_not(rest_, belongs));
    rest_.remove_prefix(word.size());
    return word;
  }

  bool read_labels(Metric& metric) {
    while (!take('}')) {
      const std::string_view key = take_while(is_of_name);
      if (key.empty() || !take('=') || !take('"')) return false;
      std::size_t end = 0;
      while (end < rest_.size() && rest_[end] != '"') end += rest_[end] == '\\' ? 2U : 1U;
      if (end >= rest_.size()) return false;
      metric.labels.emplace_back(key, rest_.substr(0, end));
      rest_.remove_prefix(end + 1);
      if (!take(',')) return take('}');
    }
    return true;
  }

  bool read_number(double& number) {
    take('+');
    const std::string_view word = take_while([](char letter) { return !is_blank(letter); });
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
    return error == std::errc() && end == word.data() + word.size();
  }

  std::string_view rest_;
};

}  // namespace

std::string Metric::label(std::string_view key) const {
  const auto found = std::ranges::find(labels, key, &decltype(labels)::value_type::first);
  if (found == labels.end()) return "";
  const std::string_view written = found->second;
  std::string text;
  for (std::size_t at = 0; at < written.size(); ++at) {
    const bool escaped = written[at] == '\\';
    at += escaped ? 1 : 0;
    text += escaped && written[at] == 'n' ? '\n' : written[at];
  }
  return text;
}

std::size_t read_metrics(std::string_view page, const std::function<void(const Metric&)>& take) {
  std::size_t malformed = 0;
  Metric metric;
  while (!page.empty()) {
    const std::size_t end = std::min(page.find('\n'), page.size());
    Line line(page.substr(0, end));
    page.remove_prefix(std::min(end + 1, page.size()));
    if (line.has_no_sample()) continue;
    if (line.read(metric)) {
      take(metric);
    } else {
      ++malformed;
    }
  }
  return malformed;
}

}  // namespace allot::telemetry
