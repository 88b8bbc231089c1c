#include "cli/failure.hpp"

#include <nlohmann/json.hpp>
#include <sstream>

#include "cli/connect.hpp"
#include "cli/output.hpp"

namespace allot {
namespace {

constexpr std::ptrdiff_t tail_lines = 10;

}  // namespace

std::vector<std::string> log_tail(const Client& client, const Json& view) {
  const Json restart = view.value("last_restart", Json());
  const bool retrying =
      view.at("state") == "waiting" && restart.is_object() && !restart.at("failed_in").is_null();
  if (view["state"] != "failed" && !retrying) return {};
  std::vector<std::string> lines;
  try {
    std::istringstream log(client.get_bytes(job_path(cell(view.at("id"))) + "/logs?tail=4096"));
    for (std::string line; std::getline(log, line);) {
      if (line.ends_with('\r')) line.pop_back();
      lines.push_back(line.substr(line.rfind('\r') + 1));  // as a progress bar left it
    }
  } catch (const ApiError&) {
    return {};
  }
  lines.erase(lines.begin(), lines.end() - std::min(std::ssize(lines), tail_lines));
  return lines;
}

std::vector<std::string> quoted_log(const std::vector<std::string>& tail) {
  std::vector<std::string> lines;
  if (!tail.empty()) lines.emplace_back("The end of its log:");
  for (const std::string& line : tail) lines.push_back("  " + line);
  return lines;
}

std::string staged_sentence(const Json& view, const Json& reason) {
  const Json stage = view.value("failed_in", Json());
  if (view.at("state") != "failed" || stage.is_null()) return state_sentence(view, reason);
  return job_label(view) + (stage == "running" ? " failed while " : " failed in ") + cell(stage) +
         ": " + cell(reason);
}

std::string advice_on_tasks(const Json& job) {
  if (!is_array(job) || job.at("state") != "failed") return "";
  const std::string indexes = cell(job["tasks"].at("unsuccessful"));
  return "For one task's cause: allot why " + cell(job.at("id")) + "_" +
         indexes.substr(0, indexes.find_first_of(",-")) +
         ". To run those tasks again, submit the same with --array " + indexes;
}

}  // namespace allot
