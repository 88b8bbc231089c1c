#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace allot::telemetry {

// One sample of a page in Prometheus's text format. It points into the page.
struct Metric {
  std::string_view name;
  std::vector<std::pair<std::string_view, std::string_view>> labels;  // as written, with escapes
  double value = 0;                                                   // it may be NaN or infinite

  // Empty if it is absent.
  std::string label(std::string_view key) const;
};

// Returns how many lines were neither a sample, a comment nor blank. Those are passed over.
std::size_t read_metrics(std::string_view page, const std::function<void(const Metric&)>& take);

}  // namespace allot::telemetry
