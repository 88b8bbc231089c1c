#include "slurm/translation.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "slurm/forms.hpp"
#include "spec/array.hpp"
#include "spec/limits.hpp"
#include "spec/readers.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot::slurm {
namespace {

using Words = std::vector<std::string>;

template <class Text>
void set(Translation& job, std::string_view name, const Text& value) {
  job.env.push_back(fmt::format("{}={}", name, value));
}

// Sites differ in which of the three stands for a team.
void choose_queue(const Options& options, const Words& queues, Translation& job) {
  for (const char* name : {"partition", "account", "qos"}) {
    const Value* given = options.find(name);
    if (given == nullptr) continue;
    const Words wanted = split(given->text, ",");
    const auto queue = std::ranges::find_first_of(wanted, queues);
    if (queue != wanted.end() && !job.keys.contains("queue")) {
      job.keys["queue"] = *queue;
    } else if (queue == wanted.end() || job.keys["queue"] != *queue) {
      job.notes.push_back(fmt::format("{}{} has no effect: {}", given->origin.prefix(), given->key,
                                      queue == wanted.end()
                                          ? "there is no queue " + in_quotes(given->text)
                                          : "a job has one queue"));
    }
  }
}

Words read_dependencies(const Value& given, const std::string& name, const Submission& submission) {
  static const std::map<std::string, std::string> conditions{
      {"afterok", ""}, {"afterany", "ended:"}, {"afternotok", "failed:"}, {"after", "started:"}};
  if (given.text.find('?') != std::string::npos)
    given.fail("cannot be honoured: a job waits for all, not for any");
  Words after;
  for (const Value& item : items_of(given, ",")) {
    Words parts = split(item.text, ":");
    if (item.text == "singleton") {
      for (const std::string& id : submission.namesakes(name)) after.push_back("ended:" + id);
      continue;
    }
    if (RE2::FullMatch(item.text, R"([\d_]+)")) parts.insert(parts.begin(), "afterany");
    if (parts.size() < 2 || !conditions.contains(parts[0]))
      item.fail(
          "cannot be honoured: give after, afterany, afterok or afternotok with ids, or singleton");
    for (auto id = parts.begin() + 1; id != parts.end(); ++id) {
      RE2::Replace(&*id, R"(_\*$)", "");
      if (!RE2::FullMatch(*id, R"(\d+(_\d+)?)"))
        item.fail("cannot be honoured: give job ids, with no delay");
      after.push_back(conditions.at(parts[0]) + *id);
    }
  }
  return after;
}

void add_times(const Options& options, Millis now, Translation& job) {
  if (const Value* time = options.find("time")) {
    const std::optional<Millis> limit = read_time(*time);
    job.keys["time_limit"] = limit ? format_duration(*limit) : "none";
  }
  if (const Value* begin = options.find("begin"))
    job.keys["not_before"] = format_date_time(read_moment(*begin, now));
  // Slurm removes a job once it could no longer end in time.
  if (const Value* deadline = options.find("deadline")) {
    const Value* time = options.find("time");
    const Value* begin = options.find("begin");
    const Millis slack = read_moment(*deadline, now) -
                         (begin ? std::max(read_moment(*begin, now), now) : now) -
                         (time ? read_time(*time).value_or(Millis{}) : Millis{});
    if (!slack.any() || slack < Millis{}) deadline->fail("leaves less than the job's --time");
    job.keys["max_wait"] = format_duration(slack);
  }
  if (const Value* signal = options.find("signal")) {
    read_warning(*signal);
    set(job, variables::signal, signal->text);
  }
}

// Slurm sets most of these only if their option was given, and scripts test for that.
void describe_resources(const Options& options, Translation& job) {
  const std::optional<std::int64_t> tasks = tasks_in(options);
  const std::int64_t cpus = job.keys.value("cpus", std::int64_t{1});
  for (const char* name : {"SLURM_NTASKS", "SLURM_NPROCS"}) {
    if (tasks) set(job, name, *tasks);
  }
  set(job, "SLURM_TASKS_PER_NODE", tasks.value_or(1));
  set(job, "SLURM_CPUS_ON_NODE", cpus);
  set(job, "SLURM_JOB_CPUS_PER_NODE", cpus);
  for (const auto& [option, variable] : {std::pair("cpus-per-task", "SLURM_CPUS_PER_TASK"),
                                         {"cpus-per-gpu", "SLURM_CPUS_PER_GPU"},
                                         {"ntasks-per-gpu", "SLURM_NTASKS_PER_GPU"},
                                         {"ntasks-per-node", "SLURM_NTASKS_PER_NODE"},
                                         {"tasks-per-node", "SLURM_NTASKS_PER_NODE"},
                                         {"gpus", "SLURM_GPUS"},
                                         {"gpus-per-node", "SLURM_GPUS_PER_NODE"},
                                         {"gpus-per-task", "SLURM_GPUS_PER_TASK"},
                                         {"account", "SLURM_JOB_ACCOUNT"},
                                         {"qos", "SLURM_JOB_QOS"},
                                         {"dependency", "SLURM_JOB_DEPENDENCY"}}) {
    if (options.has(option)) set(job, variable, options.text(option));
  }
  for (const auto& [option, variable] : {std::pair("mem", "SLURM_MEM_PER_NODE"),
                                         {"mem-per-cpu", "SLURM_MEM_PER_CPU"},
                                         {"mem-per-gpu", "SLURM_MEM_PER_GPU"}}) {
    if (const Value* size = options.find(option)) set(job, variable, read_memory(*size).value);
  }
}

void add_array(Value given, Translation& job) {
  if (const std::size_t mark = given.text.find('%'); mark != std::string::npos) {
    Value most = given;
    most.text.erase(0, mark + 1);
    if (const std::int64_t count = read_integer(most, 0, limits::array_tasks); count > 0)
      job.keys["max_parallel"] = std::min(count, limits::replicas);
    given.text.resize(mark);
  }
  std::erase_if(given.text, [](char letter) { return letter == '[' || letter == ']'; });
  // As a list, so that a single index is not taken for a count.
  const Indexes indexes = read_indexes({Value::Kind::list, given.key, "", {given}, given.origin});
  job.keys["array"] = indexes.text();
  set(job, "SLURM_ARRAY_TASK_COUNT", indexes.size());
  set(job, "SLURM_ARRAY_TASK_MIN", indexes.ranges().front().first);
  set(job, "SLURM_ARRAY_TASK_MAX", indexes.ranges().back().last);
  set(job, "SLURM_ARRAY_TASK_STEP", indexes.ranges().front().step);
}

// With the key `output`, `allot logs` finds the file. That key pads no number and appends nothing,
// and gives each task a file of its own.
void add_output(const Options& options, const Submission& submission, Translation& job) {
  const bool array = options.has("array");
  const std::string pattern = options.text("output", array ? "slurm-%A_%a.out" : "slurm-%j.out");
  const std::string name = job.keys.at("name");
  const bool fits = !options.text("open-mode").starts_with('a') &&
                    !RE2::PartialMatch(pattern + name, R"(%\d|%b|[{$\\])") &&
                    (!array || RE2::PartialMatch(pattern, "%[jJa]"));
  if (!fits) {
    set(job, variables::output, pattern);
    return;
  }
  job.keys["output"] = bytes_to_json(
      file_name(pattern, {"{id}", array ? "{array}" : "{id}", array ? "{index}" : no_index, name,
                          submission.user, submission.machine.name}));
}

}  // namespace

void translate(const Options& options, const Submission& submission, Translation& job) {
  job.notes = options.notes();
  job.keys = resource_keys(options, submission.machine, job.notes);
  const Value* named = options.find("job-name");
  const std::string name = named ? read_name(*named) : submission.name;
  job.keys["name"] = name;
  choose_queue(options, submission.machine.queues, job);
  add_times(options, submission.now, job);
  if (const Value* nice = options.find("nice"))
    job.keys["priority"] = nice->text.empty() ? -100 : -read_integer(*nice, -INT32_MAX, INT32_MAX);
  if (const Value* given = options.find("dependency"))
    job.keys["after"] = read_dependencies(*given, name, submission);
  if (options.has("chdir")) job.keys["workdir"] = bytes_to_json(options.text("chdir"));
  describe_resources(options, job);
  set(job, "SLURM_JOB_NAME", name);
  set(job, "SLURM_SUBMIT_DIR", std::filesystem::current_path().string());
}

void translate_batch(const Options& options, const Submission& submission, Translation& job) {
  if (const Value* array = options.find("array")) add_array(*array, job);
  if (const Value* mode = options.find("open-mode")) {
    if (mode->text != "append" && mode->text != "truncate")
      mode->fail("is neither append nor truncate");
    if (mode->text == "append") set(job, variables::append, 1);
  }
  if (options.has("no-requeue")) job.keys["preemptible"] = false;
  add_output(options, submission, job);
  if (options.has("error")) set(job, variables::error, options.text("error"));
  if (options.has("input")) set(job, variables::input, options.text("input"));
}

Words exported(const Options& options, Words environment) {
  const Words asked = split(options.text("export", "ALL"), ",");
  const bool all = std::ranges::any_of(asked, [](const auto& one) { return lower(one) == "all"; });
  // Slurm gives such a job what a login would.
  static const Words always = split("HOME USER LOGNAME SHELL PATH", " ");
  std::erase_if(environment, [&](const std::string& entry) {
    const std::string name = entry.substr(0, entry.find('='));
    if (name == "SLURM_KILL_BAD_EXIT" || name == "SLURM_WAIT" || name == "SLURM_LABELIO")
      return false;
    if (name.starts_with("SLURM_") || name.starts_with("ALLOT_SLURM_")) return true;
    return !all && std::ranges::count(asked, name) == 0 && std::ranges::count(always, name) == 0;
  });
  std::ranges::copy_if(asked, std::back_inserter(environment),
                       [](const std::string& one) { return one.find('=') != std::string::npos; });
  return environment;
}

}  // namespace allot::slurm
