#include "cli/slips.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "os/process.hpp"
#include "spec/marks.hpp"
#include "spec/shell.hpp"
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
  const fs::path logs = fs::path(job.output).parent_path();
  if (logs.native().find_first_of("{~") == std::string::npos && !is_there(workdir / logs))
    return "there is no folder " + in_quotes(logs.native()) + " for its output";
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

// The first of the form "{rate}" in a word of the command. A script has programs with braces of
// their own in quotes, so there only a mark in the open counts, or one that is quoted by itself.
std::string mark_in(const std::string& word, bool is_script) {
  if (!is_script && word.find_first_of(" $") != std::string::npos) return "";
  const std::vector<Quoting> quoting = quoting_in(is_script ? word : "");
  const std::string lowered = lower(word);
  for (std::size_t open = 0; (open = word.find('{', open)) != std::string::npos; ++open) {
    const std::size_t close =
        lowered.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-", open + 1);
    if (close == std::string::npos || close == open + 1 || word[close] != '}') continue;
    const char before = open > 0 ? word[open - 1] : ' ';
    const std::size_t outside = before == '"' ? open - 1 : open;
    if (before != '$' && (!is_script || quoting[outside] == Quoting::none))
      return word.substr(open, close - open + 1);
  }
  return "";
}

std::string marks_of(const JobSpec& array) {
  std::vector<std::string> marks{"{index}"};
  if (array.params) {
    for (const std::string& column : array.params->columns) marks.push_back("{" + column + "}");
  }
  return join(marks, ", ");
}

std::vector<std::string> unfilled_marks(const JobSpec& array) {
  std::vector<std::string> slips;
  const Marks marks(array.params.get());
  const std::vector<bool> scripts = scripts_in(array.command);
  for (std::size_t word = 0; word < scripts.size(); ++word) {
    // Braces in a cell are no marks, so each that is known gives way to a plain word.
    std::string text = array.command[word];
    const Pattern pattern(array.command[word], marks);
    for (const Pattern::Piece& piece : pattern.pieces()) text[piece.place] = '_';
    if (const std::string mark = mark_in(text, scripts[word]); !mark.empty())
      slips.push_back(mark + " is left as it is; allot fills in only " + marks_of(array));
  }
  for (const auto& [key, text] :
       {std::pair("env", join(array.env, " ")), {"prepare", array.stages.prepare}}) {
    const Pattern pattern(text, marks);
    if (pattern.pieces().empty()) continue;
    slips.push_back(std::string("marks are filled in only in command and output, not in ") + key +
                    "; each task has the variable " + marks.variable(pattern.pieces()[0].mark));
  }
  return slips;
}

}  // namespace

std::vector<std::string> slips_in(const JobSpec& job) {
  if (job.command.empty()) return {};
  const bool has_tasks = job.params != nullptr || !job.array.empty();
  std::vector<std::string> slips = has_tasks ? unfilled_marks(job) : std::vector<std::string>();
  const std::int64_t first = !job.array.empty() ? job.array.ranges().front().first : 0;
  const JobSpec run = has_tasks ? task_of(job, first) : job;
  const bool has_own_path = std::ranges::any_of(
      run.env, [](const std::string& entry) { return entry.starts_with("PATH="); });
  if (has_own_path || !job.stages.prepare.empty() || !job.after.empty() ||
      job.workdir.starts_with('~'))
    return slips;
  if (const std::string obstacle = obstacle_to(run); !obstacle.empty())
    slips.push_back("as things are, it will fail to start: " + obstacle);
  return slips;
}

}  // namespace allot
