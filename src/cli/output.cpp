#include "cli/output.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <nlohmann/json.hpp>

#include "os/process.hpp"
#include "spec/amount_words.hpp"
#include "spec/answer.hpp"
#include "spec/instants.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

std::size_t width_of(const std::string& text) {
  return static_cast<std::size_t>(
      std::ranges::count_if(text, [](char byte) { return (byte & 0xc0) != 0x80; }));
}

}  // namespace

void print_line(const std::string& line) { std::puts(printable(line).c_str()); }

void note(const std::string& message) {
  std::fprintf(stderr, "allot: %s\n", printable(message).c_str());
}

void print_table(const Rows& rows) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], width_of(printable(row[column])));
    }
  }
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t column = 0; column < row.size(); ++column) {
      const std::string text = printable(row[column]);
      line += text + std::string(widths[column] - width_of(text) + 2, ' ');
    }
    line.erase(line.find_last_not_of(' ') + 1);
    std::puts(line.c_str());
  }
}

Flag json_flag() { return {"--json", "", "Print JSON"}; }

void print_json(const Json& json) { std::puts(dump(json, 2).c_str()); }

void print_pretend_note(const Json& view) {
  if (view.value("pretend", false))
    print_line("(pretend GPUs: the jobs are real, the GPUs are not)");
  if (view.value("shadow", false)) print_line("(shadow mode: this is what allot would have done)");
}

std::string state_sentence(const Json& job, const Json& reason) {
  const std::string state = job.at("state");
  const bool happened = state == "succeeded" || state == "failed";
  return job_label(job) + (happened ? " " : " is ") + state + ": " + cell(reason);
}

std::string id_cell(const Json& job) {
  const Json array = job.value("array_id", Json());
  return array.is_null() ? cell(job.at("id")) : cell(array) + "_" + cell(job.at("array_index"));
}

bool is_array(const Json& job) { return job.value("tasks", Json()).is_object(); }

bool is_unstarted_task(const Json& job) {
  return !job.value("array_id", Json()).is_null() && job.at("state") == "waiting" &&
         job.at("started_at").is_null();
}

std::string job_label(const Json& job) {
  return "job " + id_cell(job) + " (" + cell(job.at("name")) + ")";
}

void print_answer(const std::string& sentence, const Json& answer) {
  print_line(sentence);
  if (!answer.contains("advice")) return;
  for (const std::string& line : answer_lines(answer)) print_line(line);
}

std::string cell(const Json& value) {
  if (value.is_null()) return "-";
  if (value.is_boolean()) return value.get<bool>() ? "yes" : "no";
  if (value.is_number()) return value.dump();
  const Value read = to_value(value);
  if (read.kind == Value::Kind::text) return read.text;
  std::vector<std::string> parts;
  for (const auto& [key, item] : value.items())
    parts.push_back((value.is_object() ? key + "=" : "") + cell(item));
  return join(parts, ",");
}

std::string gpus_cell(const Json& replicas) {
  std::vector<std::string> parts;
  for (const Json& replica : replicas) {
    if (replica.at("gpus").empty()) continue;
    const Json part =
        replica.contains("mig") ? replica["mig"].at("profile") : replica.value("share", Json());
    parts.push_back(cell(replica["gpus"]) + (part.is_null() ? "" : " (" + cell(part) + ")"));
  }
  return parts.empty() ? "-" : join(parts, " + ");
}

std::string nodes_cell(const Json& replicas) {
  std::vector<std::string> nodes;
  for (const Json& replica : replicas) {
    if (std::ranges::count(nodes, cell(replica.at("node"))) == 0)
      nodes.push_back(cell(replica["node"]));
  }
  return nodes.empty() ? "-" : first_few(nodes, ",");
}

std::string placement_cell(const Json& job) {
  return (job.contains("namespace") ? nodes_cell : gpus_cell)(job.at("placement"));
}

std::string time_cell(const Json& time) {
  const Millis now{wall_clock_ms()};
  return format_local_time(read_instant(to_value(time), now, now));
}

std::string duration_cell(const Json& seconds) {
  return seconds.is_null() ? "-"
                           : format_duration(Millis{1000} * std::llround(seconds.get<double>()));
}

}  // namespace allot
