#include "accounts/classes.hpp"
#include "accounts/span.hpp"

namespace allot {

Json capacity_figures(const Figures& figures) {
  Json classes;
  double all = 0;
  for (const char* name : class_names) {
    classes[name] = rounded(reports::class_sum(figures, name));
    all += reports::class_sum(figures, name);
  }
  Json& stranded = classes["stranded"] = Json::object();
  for (const std::string cause : stranding_names)
    stranded[cause] = rounded(figure(figures, "stranded:" + cause));
  Json unavailable = Json::object();
  for (const auto& [name, seconds] : figures) {
    if (name.starts_with("unavailable:"))
      unavailable[name.substr(name.find(':') + 1)] = rounded(seconds);
  }
  return {{"capacity_gpu_seconds", rounded(all)},
          {"gpu_seconds", std::move(classes)},
          {"unavailable", std::move(unavailable)}};
}

namespace reports {
namespace {

Json capacity_row(Json label, const Figures& figures) {
  label.update(capacity_figures(figures));
  return label;
}

// What no job had belongs to no queue, and has a row of its own so that the rows add up.
Sheet by_queue(Span& span, Span all, const Audience& audience) {
  Sheet sheet;
  for (const auto& [key, figures] : span.read(sheets::users)) {
    if (!key.at(1).empty()) add(sheet[{payer_of(key, "queue", audience)}], figures);
  }
  Figures rest = total_of(all.read(sheets::models));
  for (const char* use : use_names) rest.erase(use);
  if (!rest.empty()) sheet[{"(no job)"}] = rest;
  return sheet;
}

}  // namespace

Json capacity(Span& span, const std::string& by, const ReportBasis& basis) {
  Json rows = Json::array();
  Figures total;
  const auto add_row = [&](Json label, const Figures& figures) {
    rows.push_back(capacity_row(std::move(label), figures));
    add(total, figures);
  };
  if (by == "day" || by == "time") {
    for (const Span::Period& period : span.read_periods(by))
      add_row(period.label, total_of(period.sheet));
  } else {
    const Sheet sheet = by == "queue" ? by_queue(span, span, basis.audience)
                                      : span.read(by == "node" ? sheets::nodes : sheets::models);
    for (const auto& [key, figures] : sheet) {
      if (capacity_figures(figures)["capacity_gpu_seconds"] > 0)
        add_row({{by, key.at(0)}}, figures);
    }
  }
  Json report = capacity_figures(total);
  report["rows"] = std::move(rows);
  return report;
}

}  // namespace reports
}  // namespace allot
