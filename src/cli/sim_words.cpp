#include "cli/sim_words.hpp"

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "cli/output.hpp"
#include "spec/answer.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

// "3 succeeded, 1 waiting", without the zeros.
std::string counts_of(const Json& jobs) {
  std::vector<std::string> parts;
  for (const auto& [state, count] : jobs.items()) {
    if (state != "total" && count != 0) parts.push_back(cell(count) + " " + state);
  }
  return cell(jobs["total"]) + (parts.empty() ? "" : ": " + join(parts, ", "));
}

// "80.0% busy, 20.0% stranded by cpus"
std::string shares_of(const Json& summary) {
  const double all = summary["until"].get<double>() * summary["gpus"]["total"].get<double>();
  std::vector<std::string> parts;
  const auto add = [&](const std::string& name, const Json& seconds) {
    if (seconds.is_number() && seconds > 0)
      parts.push_back(fmt::format("{:.1f}% {}", 100 * seconds.get<double>() / all, name));
  };
  for (const auto& [name, seconds] : summary["gpu_seconds"].items()) add(name, seconds);
  for (const auto& [cause, seconds] : summary["gpu_seconds"]["stranded"].items())
    add("stranded by " + cause, seconds);
  return parts.empty() ? "-" : join(parts, ", ");
}

std::string spread_of(const Json& waits) {
  return fmt::format("mean {}, median {}, 99th percentile {}, longest {}",
                     duration_cell(waits["mean"]), duration_cell(waits["p50"]),
                     duration_cell(waits["p99"]), duration_cell(waits["max"]));
}

}  // namespace

void print_summary(const Json& summary) {
  const Json& gpus = summary["gpus"];
  const auto of_all = [&](const Json& some) {
    return fmt::format("{} ({:.2f}%)", cell(some),
                       100 * some.get<double>() / std::max(gpus["total"].get<double>(), 1.0));
  };
  Rows rows{{"Replayed", fmt::format("{} on {} with {}, policy {}", duration_cell(summary["until"]),
                                     count_of(summary["nodes"], "node"),
                                     count_of(gpus["total"], "GPU"), cell(summary["policy"]))},
            {"Jobs", counts_of(summary["jobs"])},
            {"GPUs allocated",
             of_all(gpus["peak"]) + " at the peak, " + of_all(gpus["allocated"]) + " at the end"},
            {"GPU time", shares_of(summary)}};
  if (const Json& waits = summary["wait_seconds"]; !waits.is_null())
    rows.push_back({"Wait to start", spread_of(waits)});
  if (const Json& evictions = summary["evictions"]; evictions["total"] > 0) {
    rows.push_back(
        {"Evictions", fmt::format("{}, of {}; at most {} of one job", cell(evictions["total"]),
                                  count_of(evictions["jobs"], "job"), cell(evictions["most"]))});
  }
  if (const Json& due = summary["deadlines"]; due["total"] > 0) {
    rows.push_back(
        {"Deadlines",
         fmt::format("{} of {} met; {} promised, {} of them on submission; {} broken",
                     cell(due["on_time"]), cell(due["total"]), cell(due["promised"]),
                     cell(due["promised_on_submission"]), count_of(due["broken"], "promise"))});
  }
  if (const Json& requests = summary["requests"]; requests["served"] > 0) {
    rows.push_back(
        {"Requests", fmt::format("{} of {} served, after a wait of: {}", cell(requests["served"]),
                                 cell(requests["total"]), spread_of(requests["wait_seconds"]))});
  }
  if (const std::size_t total = summary["expect"]["total"]; total > 0) {
    rows.push_back({"Expectations",
                    fmt::format("{} of {} met", total - summary["expect"]["unmet"].size(), total)});
  }
  print_table(rows);
}

void print_why(const Json& answer) {
  const auto time = [](const Json& seconds) {
    return format_duration({std::llround(seconds.get<double>() * 1000)});
  };
  const std::string state = answer["state"];
  const bool happened = state == "succeeded" || state == "failed";
  print_line("");
  print_line(fmt::format("At {}, {} {} {}: {}", time(answer["t"]), cell(answer["job"]),
                         happened ? "has" : "is", state, cell(answer["reason"])));
  for (const std::string& line : answer_lines(answer)) print_line("  " + line);
  if (const Json due = answer.value("deadline", Json()); !due.is_null())
    print_line("  " + cell(due["message"]));
  const Json& eviction = answer["last_eviction"];
  if (!eviction.is_null() && eviction["message"] != answer["reason"])
    print_line(fmt::format("  At {} {}", time(eviction["t"]), cell(eviction["message"])));
}

}  // namespace allot
