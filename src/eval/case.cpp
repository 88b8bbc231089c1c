#include "eval/case.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

#include "spec/document.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot::eval {
namespace {

namespace fs = std::filesystem;

std::size_t job_named(const Value& name, const Scenario& scenario) {
  const auto found = std::ranges::find(scenario.jobs, read_name(name), &JobSpec::name);
  if (found == scenario.jobs.end()) name.fail("is not a job");
  return static_cast<std::size_t>(found - scenario.jobs.begin());
}

Telling read_telling(const Value& entry, const Scenario& scenario) {
  entry.check_keys({"job", "what", "any"});
  const Value* job = stated(entry, "job");
  const Value* what = stated(entry, "what");
  const Value* any = stated(entry, "any");
  if (job == nullptr || what == nullptr || any == nullptr)
    entry.fail("needs `job`, `what` and `any`");
  Telling telling{job_named(*job, scenario), what->as_text(), read_names(*any)};
  if (telling.phrases.empty()) any->fail("lists no phrase");
  return telling;
}

void read_requirement_key(const Value& item, Case& read) {
  const Scenario& scenario = read.scenario;
  if (item.key == "level") {
    read.level = item.as_text();
    if (read.level != "must" && read.level != "should" && read.level != "may")
      item.fail("is none of must, should and may");
  } else if (item.key == "need") {
    read.need = trim(item.as_text());
  } else if (item.key == "crash") {
    read.crash = read_duration(item);
    if (scenario.until && read.crash > scenario.until) item.fail("is after `until`");
  } else if (item.key == "whole" || item.key == "controls") {
    for (const Value& job : items_of(item, ","))
      (item.key == "whole" ? read.whole : read.controls).push_back(job_named(job, scenario));
  } else if (item.key == "told") {
    for (const Value& entry : item.as_list()) read.told.push_back(read_telling(entry, scenario));
  } else {
    for (const Value& entry : item.as_map()) {
      if (std::ranges::count(scenario.jobs, entry.key, &JobSpec::queue) == 0)
        item.fail_at(entry.key, "is no job's queue");
      read.gpus[entry.key] = {read_thousandths(entry)};
    }
  }
}

Case read_case(const fs::path& file, fs::path name) {
  Case read{name.replace_extension().string(), read_document(file.string())};
  read.scenario = read_scenario(read.document);
  if (const Value* requirement = read.document.find("requirement")) {
    requirement->check_keys({"level", "need", "crash", "controls", "whole", "told", "gpus"});
    for (const Value& item : requirement->as_map()) read_requirement_key(item, read);
  }
  if (read.scenario.expectations.empty() && read.whole.empty() && read.told.empty() &&
      read.gpus.empty())
    throw InputError(file.string() + ": it has no `expect`, so there is nothing to judge");
  return read;
}

std::set<fs::path> files_below(const fs::path& folder) {
  std::set<fs::path> files;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    const fs::path ending = entry.path().extension();
    if (entry.is_regular_file() && (ending == ".yaml" || ending == ".yml" || ending == ".json"))
      files.insert(entry.path());
  }
  if (files.empty()) throw InputError(folder.string() + ": it has no YAML or JSON file");
  return files;
}

}  // namespace

const Value* Case::policy(const char* key) const {
  const Value* all = document.find("policy");
  return all ? all->find(key) : nullptr;
}

std::vector<Case> read_cases(const std::vector<std::string>& paths) {
  std::vector<Case> cases;
  std::set<std::string> names;
  const auto add = [&](const fs::path& file, const fs::path& name) {
    cases.push_back(read_case(file, name));
    if (!names.insert(cases.back().name).second) {
      throw InputError(file.string() + ": an earlier scenario is called " +
                       in_quotes(cases.back().name) + " too, and rows go by name");
    }
  };
  for (const fs::path path : paths) {
    std::error_code unreadable;
    if (fs::is_directory(path, unreadable)) {
      for (const fs::path& file : files_below(path)) add(file, file.lexically_relative(path));
    } else {
      add(path, path.filename());
    }
  }
  return cases;
}

}  // namespace allot::eval
