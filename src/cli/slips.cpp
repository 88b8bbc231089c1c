#include "cli/slips.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "os/process.hpp"
#include "spec/text.hpp"

namespace allot {
namespace {

namespace fs = std::filesystem;

bool is_there(const fs::path& path) { return access(path.c_str(), F_OK) == 0; }

bool can_run(const fs::path& path) { return access(path.c_str(), X_OK) == 0; }

bool is_on_path(const std::string& program, const fs::path& workdir) {
  return std::ranges::any_of(split(variable("PATH"), ":"), [&](const std::string& folder) {
    return can_run(workdir / folder / program);
  });
}

// Empty if it could start now.
std::string obstacle_to(const JobSpec& job) {
  const fs::path workdir = job.workdir.empty() ? "." : job.workdir;
  if (!is_there(workdir)) return "there is no folder " + in_quotes(job.workdir);
  const std::string& program = job.command.at(0);
  const bool is_path = program.find('/') != std::string::npos;
  if (is_path ? can_run(workdir / program) : is_on_path(program, workdir)) return "";
  const std::string name = in_quotes(program);
  if (is_there(workdir / program)) {
    if (can_run(workdir / program)) return name + " is not on PATH; write ./" + program;
    return name + " is not executable; put its interpreter before it, such as python or bash";
  }
  if (program.find(' ') != std::string::npos)
    return "there is no program " + name + "; leave out the quotes around the command";
  return "there is no program " + name;
}

// "{rate}", if that stands in a word of the command. Words with spaces are scripts, which have
// braces of their own.
std::string mark_in(const std::string& word) {
  const std::size_t open = word.find('{');
  if (open == std::string::npos || word.find_first_of(" $") != std::string::npos) return "";
  const std::size_t close =
      lower(word).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-", open + 1);
  if (close == std::string::npos || close == open + 1 || word[close] != '}') return "";
  return word.substr(open, close - open + 1);
}

std::string marks_of(const JobSpec& array) {
  std::vector<std::string> marks{"{index}"};
  if (array.params) {
    for (const std::string& column : array.params->columns) marks.push_back("{" + column + "}");
  }
  return join(marks, ", ");
}

}  // namespace

std::vector<std::string> slips_in(const JobSpec& job) {
  if (job.command.empty()) return {};
  std::vector<std::string> slips;
  const bool has_tasks = job.params != nullptr || !job.array.empty();
  const std::int64_t first = !job.array.empty() ? job.array.ranges().front().first : 0;
  const JobSpec run = has_tasks ? task_of(job, first) : job;
  for (const std::string& word : run.command) {
    if (const std::string mark = mark_in(word); has_tasks && !mark.empty())
      slips.push_back(mark + " is left as it is; allot fills in only " + marks_of(job));
  }
  const bool has_own_path = std::ranges::any_of(
      run.env, [](const std::string& entry) { return entry.starts_with("PATH="); });
  if (has_own_path || !job.stages.prepare.empty() || !job.after.empty()) return slips;
  if (const std::string obstacle = obstacle_to(run); !obstacle.empty())
    slips.push_back("as things are, it will fail to start: " + obstacle);
  return slips;
}

}  // namespace allot
