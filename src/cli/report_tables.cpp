#include "cli/report_tables.hpp"

#include <csv.h>
#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "accounts/classes.hpp"
#include "accounts/stage_fold.hpp"
#include "cli/output.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

using Cells = std::vector<std::string>;

// Short jobs would otherwise show as nothing.
std::string amount_cell(const Json& amount) {
  if (amount.is_null()) return "-";
  const double value = amount;
  if (value == 0) return "0";
  if (value < 0.001) return "<0.001";
  return fmt::format("{:.{}f}", value, value < 1 ? 3 : 2);
}

double sum_of(const Json& amounts) {
  double sum = 0;
  for (const Json& amount : amounts) sum += amount.get<double>();
  return sum;
}

std::string key_cell(const Json& report, const Json& row) {
  const std::string by = report.at("by");
  if (by == "time") return row[by].is_null() ? duration_cell(row.at("t")) : time_cell(row[by]);
  if (by == "job" && !row.at("id").is_null()) return cell(row["id"]) + " (" + cell(row[by]) + ")";
  return row.at(by).is_null() ? "(never started)" : cell(row[by]);
}

// The header, a row for each of the report's, and their total if they are several.
template <class CellsOf>
Rows table_of(const Json& report, const Cells& header, const Json& total, CellsOf cells_of) {
  std::string by = report.at("by");
  std::ranges::transform(by, by.begin(),
                         [](char letter) { return static_cast<char>(std::toupper(letter)); });
  Rows rows{header};
  rows[0].insert(rows[0].begin(), by);
  const auto add = [&](const std::string& key, const Json& row) {
    Cells& cells = rows.emplace_back(cells_of(row));
    cells.insert(cells.begin(), key);
  };
  for (const Json& row : report.at("rows")) add(key_cell(report, row), row);
  if (rows.size() != 2 && !total.is_null()) add("total", total);
  return rows;
}

// "Stranded by: memory 12.00, quota 3.00"
void print_causes(const std::string& title, const Json& causes) {
  std::vector<std::string> parts;
  for (const auto& [cause, seconds] : causes.items()) {
    if (seconds > 0) parts.push_back(cause + " " + amount_cell(seconds.get<double>() / 3600));
  }
  if (!parts.empty()) print_line(title + join(parts, ", "));
}

void print_prospects(const Json& now) {
  std::vector<std::string> classes;
  for (const auto& [name, gpus] : now.at("gpus").items()) {
    const double count = sum_of(gpus);
    if (count > 0) classes.push_back(format_thousandths(std::llround(count * 1000)) + " " + name);
  }
  Rows rows{{"Now", cell(now.at("capacity")) + " GPUs: " + join(classes, ", ")}};
  for (const auto& [title, key] :
       {std::pair("Short", "shortages"), std::pair("Oversubscribed", "oversubscribed"),
        std::pair("Headroom", "headroom")}) {
    for (bool first = true; const Json& item : now.at(key)) {
      // That nothing is left without the only node is no news.
      if (item.value("left", Json()) == 0) continue;
      rows.push_back({std::exchange(first, false) ? title : "", cell(item.at("message"))});
    }
  }
  if (now.contains("fit")) rows.push_back({"That job", cell(now["fit"].at("message"))});
  print_line("");
  print_table(rows);
}

void print_capacity(const Json& report) {
  const Cells header{"ALL", "BUSY", "STARTING", "IDLE", "HELD", "STRANDED", "FREE", "UNAVAILABLE"};
  print_table(table_of(report, header, report, [](const Json& row) {
    Cells cells{amount_cell(row.at("capacity_gpu_seconds").get<double>() / 3600)};
    for (const char* name : class_names)
      cells.push_back(amount_cell(sum_of(row.at("gpu_seconds").at(name)) / 3600));
    return cells;
  }));
  print_causes("Stranded by: ", report.at("gpu_seconds").at("stranded"));
  print_causes("Unavailable: ", report.at("unavailable"));
  if (report.contains("now")) print_prospects(report["now"]);
}

void print_usage(const Json& report) {
  const Json& total = report.at("total");
  const Cells header{"ALLOCATED", "IDLE", "USED", "LOAD", "KWH", "COST"};
  print_table(table_of(report, header, total, [](const Json& row) {
    const Json& load = row.at("load");
    return Cells{amount_cell(row.at("gpu_hours")),
                 amount_cell(row.at("idle_gpu_hours")),
                 amount_cell(row.at("used_gpu_hours")),
                 load.is_null() ? "-" : fmt::format("{:.0f}%", load.get<double>()),
                 amount_cell(row.at("energy_kwh")),
                 amount_cell(row.at("cost"))};
  }));
  const double measured = total.at("measured_gpu_hours");
  if (measured < 0.95 * total.at("gpu_hours").get<double>()) {
    print_line(measured == 0 ? "The GPUs' load was not measured, so their use is unknown."
                             : "USED and LOAD cover only the " + amount_cell(measured) +
                                   " GPU-hours in which the load was measured.");
  }
  if (!report.at("prices").empty() && total.at("unpriced_gpu_hours") > 0) {
    print_line("COST leaves out " + amount_cell(total["unpriced_gpu_hours"]) +
               " GPU-hours on models that have no price.");
  }
}

Cells stage_cells(const Json& row) {
  Cells cells{cell(row.at("starts"))};
  for (const char* stage : stage_names) {
    const Json& mean = row.at(stage).at("mean_seconds");
    cells.push_back(mean.is_number() && mean < 10 ? fmt::format("{:.1f}s", mean.get<double>())
                                                  : duration_cell(mean));
  }
  cells.push_back(cell(row.at("evictions")));
  std::vector<std::string> failures;
  for (const auto& [stage, count] : row.at("failed_in").items()) {
    if (count > 0) failures.push_back(cell(count) + " in " + stage);
  }
  cells.push_back(failures.empty() ? "-" : join(failures, ", "));
  return cells;
}

void print_stages(const Json& report) {
  const Cells header{"STARTS",  "WAITING",    "PREPARING", "READYING",
                     "RUNNING", "RECOVERING", "EVICTIONS", "FAILURES"};
  Rows rows = table_of(report, header, report.at("total"), stage_cells);
  rows.emplace_back();
  for (const auto& [title, key] :
       {std::pair("started alone", "alone"), std::pair("beside others", "beside")}) {
    Cells& cells = rows.emplace_back(stage_cells(report.at(key)));
    cells.insert(cells.begin(), title);
  }
  print_table(rows);
}

void print_owner(const Json& report) {
  constexpr std::array meanings{"Working",
                                "Starting jobs",
                                "Given to a job that left it idle",
                                "Kept for a job or a reservation",
                                "Wanted, but of no use to the waiting jobs",
                                "On offer, with nobody asking",
                                "Yours: outside its available hours",
                                "Yours: withdrawn",
                                "Drained, failed or switched off"};
  for (const Json& row : report.at("rows")) {
    const Json& owner = row.at("owner");
    const double all = row.at("capacity_gpu_hours");
    print_line("");
    print_line(cell(row.at("node")) + (owner.is_null() ? "" : ", owned by " + cell(owner)));
    Rows rows;
    for (const Json& hours : row.at("gpu_hours")) {
      rows.push_back({std::string("  ") + meanings.at(rows.size()), amount_cell(hours),
                      fmt::format("{:.0f}%", all > 0 ? 100 * hours.get<double>() / all : 0)});
    }
    rows.push_back(
        {"  Jobs started, and evicted", cell(row.at("starts")), cell(row.at("evictions"))});
    rows.push_back({"  Energy of its GPUs, in kWh", amount_cell(row.at("energy_kwh"))});
    print_table(rows);
  }
}

// `{"a": {"b": 1}}` has the column "a_b".
void flatten(const Json& value, const std::string& name, Json& flat) {
  if (!value.is_object()) {
    flat[name] = value;
    return;
  }
  for (const auto& [key, item] : value.items())
    flatten(item, name.empty() ? key : fmt::format("{}_{}", name, key), flat);
}

// A spreadsheet would run text that begins like a formula.
void print_csv_cell(const Json& value) {
  if (value.is_number()) std::fputs(fmt::format("{}", value.get<double>()).c_str(), stdout);
  if (!value.is_string()) return;
  std::string text = printable(value.get<std::string>());
  if (trim(text).find_first_of("=+-@") == 0) text.insert(0, "'");
  csv_fwrite(stdout, text.data(), text.size());
}

}  // namespace

void print_report(const Json& report) {
  const std::string name = report.at("report");
  const double begins = report.at("t");
  const auto time = [&](const char* key, double seconds) {
    return report.at(key).is_null() ? duration_cell(seconds) : time_cell(report[key]);
  };
  print_line(fmt::format("{} from {} to {}", name == "stages" ? "Mean times" : "GPU-hours",
                         time("from", begins),
                         time("to", begins + report.at("seconds").get<double>())));
  if (name == "capacity") print_capacity(report);
  if (name == "usage") print_usage(report);
  if (name == "stages") print_stages(report);
  if (name == "owner") print_owner(report);
  print_pretend_note(report);
}

void print_report_as_csv(const Json& report) {
  std::vector<Json> rows;
  Json columns{{report.at("by"), nullptr}};
  for (Json row : report.at("rows")) {
    if (report["report"] == "capacity") row.erase("unavailable");  // its causes differ by row
    flatten(row, "", rows.emplace_back(Json::object()));
    columns.update(rows.back());
  }
  if (rows.empty()) flatten(report.value("total", Json::object()), "", columns);
  std::vector<std::string> names;
  for (const auto& column : columns.items()) names.push_back(column.key());
  std::puts(join(names, ",").c_str());
  for (const Json& row : rows) {
    for (const std::string& name : names) {
      print_csv_cell(row.value(name, Json()));
      std::putchar(name == names.back() ? '\n' : ',');
    }
  }
}

}  // namespace allot
