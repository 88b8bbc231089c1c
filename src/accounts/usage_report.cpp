#include <cmath>

#include "accounts/classes.hpp"
#include "accounts/span.hpp"

namespace allot::reports {
namespace {

double allocated_in(const Figures& figures) {
  double seconds = 0;
  for (const char* use : use_names) seconds += figure(figures, use);
  return seconds;
}

// Adds "cost" or, for a model without a price, "unpriced".
Figures priced(Figures figures, const std::string& model, const Prices& prices) {
  const double seconds = allocated_in(figures);
  if (const std::optional<double> price = price_of(prices, model)) {
    figures["cost"] = *price * seconds / 3600;
  } else {
    figures["unpriced"] = seconds;
  }
  return figures;
}

Json usage_row(Json row, const Figures& figures) {
  const double measured = figure(figures, "measured");
  const double used = figure(figures, "used");
  const double unpriced = figure(figures, "unpriced");
  row.update({{"gpu_hours", hours(allocated_in(figures))},
              {"busy_gpu_hours", hours(figure(figures, "busy"))},
              {"starting_gpu_hours", hours(figure(figures, "starting"))},
              {"idle_gpu_hours", hours(figure(figures, "idle"))},
              {"measured_gpu_hours", hours(measured)},
              {"used_gpu_hours", measured > 0 ? hours(used) : Json()},
              {"load", measured > 0 ? rounded(100 * used / measured) : Json()},
              {"energy_kwh", energy_kwh(figures)},
              {"cost", figures.contains("cost") ? Json(std::round(figures.at("cost") * 1e6) / 1e6)
                                                : Json()},
              {"unpriced_gpu_hours", hours(unpriced)}});
  return row;
}

}  // namespace

Json usage(Span& span, const std::string& by, const ReportBasis& basis) {
  const Prices& prices = basis.tariff.prices;
  std::vector<std::pair<Json, Figures>> sums;
  if (by == "day") {
    for (const Span::Period& period : span.read_periods(by)) {
      Figures& sum = sums.emplace_back(period.label, Figures{}).second;
      for (const auto& [key, figures] : period.sheet) add(sum, priced(figures, key.at(0), prices));
    }
  } else {
    std::map<std::string, Figures> by_name;
    for (const auto& [key, figures] : span.read(sheets::users)) {
      const std::string& model = key.at(2);
      add(by_name[by == "model" ? model : payer_of(key, by, basis.audience)],
          priced(figures, model, prices));
    }
    for (const auto& [name, figures] : by_name) sums.emplace_back(Json{{by, name}}, figures);
    std::ranges::stable_sort(sums, std::greater{},
                             [](const auto& sum) { return allocated_in(sum.second); });
  }
  Json rows = Json::array();
  Figures total;
  for (const auto& [label, figures] : sums) {
    rows.push_back(usage_row(label, figures));
    add(total, figures);
  }
  return {
      {"prices", prices}, {"total", usage_row(Json::object(), total)}, {"rows", std::move(rows)}};
}

}  // namespace allot::reports
