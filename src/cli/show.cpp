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

int show(const Arguments& arguments) {
  const Client client = connect(arguments);
  const Json job = client.get(job_path(arguments.operands[0]));
  if (arguments.has("json")) {
    print_json(job);
    return 0;
  }
  Rows rows;
  for (const auto& [key, value] : job.items()) {
    if (value.empty() || value == false || key == "pretend") continue;
    if ((key == "evictions" || key == "restarts" || key == "retries") && value == 0) continue;
    if (key == "was_ready") continue;
    if (key == "command") {
      rows.push_back({key, command_line(value)});
    } else if (key == "last_eviction") {
      rows.push_back({key, cell(value.at("at")) + ": " + cell(value.at("message"))});
    } else if (key == "last_restart") {
      rows.push_back({key, cell(value.value("message", Json()))});
    } else if (key == "progress") {
      rows.push_back({key, progress_cell(value)});
    } else if (key == "roles") {
      for (const Json& role : value) rows.push_back({"role", cell(role)});
    } else {
      rows.push_back({key, key == "placement" ? placement_cell(job) : cell(value)});
    }
  }
  print_table(rows);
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
          .operands = {"ID", 1, 1}};
}

}  // namespace allot
