#include "accounts/span.hpp"

namespace allot::reports {
namespace {

Json stages_row(Json row, const Figures& figures) {
  row["starts"] = rounded(figure(figures, "starts"));
  for (const std::string stage : stage_names) {
    const double count = figure(figures, stage);
    const double seconds = figure(figures, stage + "_seconds");
    row[stage] = {{"count", rounded(count)},
                  {"seconds", rounded(seconds)},
                  {"mean_seconds", count > 0 ? rounded(seconds / count) : Json()}};
  }
  row["evictions"] = rounded(figure(figures, "evictions"));
  for (const std::string stage : failure_names)
    row["failed_in"][stage] = rounded(figure(figures, "failed_in_" + stage));
  return row;
}

// A run that was under way when the span began counts too, since its time in the span does.
Sheet read_stages(Span span, const char* name) {
  Sheet before;
  Sheet sheet = span.read(name, &before);
  for (auto& [key, figures] : sheet) {
    if (!figures.contains("running_seconds")) continue;
    const double under_way = figure(before[key], "running") - figure(before[key], "runs_over");
    figures["running"] = std::max(figures["running"] + std::max(under_way, 0.0), 1.0);
  }
  return sheet;
}

Json by_job(Span& span, const ReportBasis& basis) {
  std::vector<Json> rows;
  for (const auto& [key, figures] : read_stages(span, sheets::jobs)) {
    if (!basis.audience.sees(key.at(2))) continue;
    const Json id = basis.calendar.origin ? Json::parse(key.at(0)) : Json();
    rows.push_back(stages_row(
        {{"id", id}, {"job", key.at(1)}, {"user", key.at(2)}, {"queue", key.at(3)}}, figures));
  }
  std::ranges::stable_sort(rows, std::less{}, [](const Json& row) { return row["id"]; });
  return rows;
}

}  // namespace

Json stages(Span& span, const std::string& by, const ReportBasis& basis) {
  const Sheet sheet = read_stages(span, sheets::stages);
  std::map<std::string, Figures> by_company;
  std::map<std::string, Figures> by_node;
  for (const auto& [key, figures] : sheet) {
    add(by_node[key.at(0)], figures);
    add(by_company[key.at(1)], figures);
  }
  Json rows = by == "job" ? by_job(span, basis) : Json::array();
  if (by == "node") {
    for (const auto& [node, figures] : by_node)
      rows.push_back(stages_row({{"node", text_or_null(node)}}, figures));
  }
  return {{"total", stages_row(Json::object(), total_of(sheet))},
          {"alone", stages_row(Json::object(), by_company["alone"])},
          {"beside", stages_row(Json::object(), by_company["beside"])},
          {"rows", std::move(rows)}};
}

}  // namespace allot::reports
