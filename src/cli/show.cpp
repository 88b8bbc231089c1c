#include <nlohmann/json.hpp>

#include "cli/connect.hpp"
#include "cli/failure.hpp"
#include "cli/output.hpp"
#include "spec/text.hpp"

namespace allot {
namespace {

// As it would be typed in a shell.
std::string command_line(const Json& command) {
  std::vector<std::string> words = byte_list_from_json(command);
  for (std::string& word : words) {
    if (!word.empty() && word.find_first_of(" \t\n'\"\\$`*?[]{}()<>|&;#~!") == std::string::npos)
      continue;
    std::string quoted = "'";
    for (const char c : word) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
    word = quoted + "'";
  }
  return join(words, " ");
}

// "42%; measured: estimate 2h, speeds 1g=0.4,7g=1"
std::string progress_cell(const Json& progress) {
  if (!progress.at("problem").is_null()) return cell(progress["problem"]);
  std::string text =
      std::to_string(static_cast<int>(progress.at("done").get<double>() * 100 + 1e-9)) + "%";
  if (!progress.at("estimate").is_null())
    text += "; measured: estimate " + cell(progress["estimate"]);
  if (!progress.at("speeds").is_null()) text += ", speeds " + cell(progress["speeds"]);
  return text;
}

bool goes_without_saying(const std::string& key, const Json& value, bool is_setting) {
  if (value.empty() || (value == false && !is_setting)) return true;
  if ((key == "evictions" || key == "restarts") && value == 0) return true;
  return key == "pretend" || key == "was_ready" || key == "sources";
}

Rows rows_of(const Json& job, const std::string& key, const Json& value) {
  if (key == "command") return {{key, command_line(value)}};
  if (key == "last_eviction")
    return {{key, cell(value.at("at")) + ": " + cell(value.at("message"))}};
  if (key == "last_restart") return {{key, cell(value.value("message", Json()))}};
  if (key == "progress") return {{key, progress_cell(value)}};
  if (key != "roles") return {{key, key == "placement" ? placement_cell(job) : cell(value)}};
  Rows rows;
  for (const Json& role : value) rows.push_back({"role", cell(role)});
  return rows;
}

int show(const Arguments& arguments) {
  const Client client = connect(arguments);
  const Json job = client.get(job_path(arguments.operands[0]));
  if (arguments.has("json")) {
    print_json(job);
    return 0;
  }
  Rows rows;
  Rows settings{{""}, {"SETTING", "VALUE", "FROM"}};
  const Json sources = job.value("sources", Json());
  for (const auto& [key, value] : job.items()) {
    const bool is_setting = sources.contains(key);
    const bool chosen = is_setting && sources[key] != "allot's default";
    if (!chosen && goes_without_saying(key, value, is_setting)) continue;
    for (std::vector<std::string>& row : rows_of(job, key, value)) {
      if (is_setting) row.push_back(sources[key]);
      (is_setting ? settings : rows).push_back(std::move(row));
    }
  }
  print_table(rows);
  if (sources.is_object()) print_table(settings);
  for (const std::string& line : quoted_log(log_tail(client, job))) print_line(line);
  print_pretend_note(job);
  return 0;
}

}  // namespace

Command show_command() {
  return {.name = "show",
          .help = "Show all about a job",
          .run = show,
          .flags = {json_flag(), socket_flag()},
          .operands = job_ids()};
}

}  // namespace allot
