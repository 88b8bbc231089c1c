#include "spec/scenario.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "spec/limits.hpp"
#include "spec/nodes.hpp"
#include "spec/text.hpp"
#include "spec/traces.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

const std::vector<Value>& list_at(const Value& document, const char* key) {
  static const Value none;
  const Value* list = document.find(key);
  return (list ? *list : none).as_list();
}

class JobList {
 public:
  explicit JobList(Scenario& scenario) : scenario_(&scenario) {}

  void add(const Value& keys) {
    std::vector<JobSpec>& jobs = scenario_->jobs;
    if (jobs.size() == limits::replay_jobs) {
      keys.fail(fmt::format("is past the limit of {} jobs", limits::replay_jobs));
    }
    if (keys.kind == Value::Kind::null) keys.fail("is not a job");
    // A job that names no user is that of someone who may use its queue.
    static const Person anyone{"user", "", [](const std::string& /*group*/) { return true; }, true};
    JobSpec job = read_queued_job(keys, scenario_->config, anyone, Driver::simulator);
    if (job.name.empty()) {
      job.name =
          fmt::format("{}-{}", job.command.empty() ? "job" : command_name(job), jobs.size() + 1);
    }
    if (!indexes_.emplace(job.name, jobs.size()).second) {
      Value{Value::Kind::text, "name", job.name, {}, keys.origin}.fail(
          "is an earlier job's too; a replay's journal tells jobs apart by name");
    }
    jobs.push_back(std::move(job));
  }

  std::size_t index_of(const Value& name) const {
    const auto found = indexes_.find(read_name(name));
    if (found != indexes_.end()) return found->second;
    std::vector<std::string> names;
    names.reserve(scenario_->jobs.size());
    for (const JobSpec& job : scenario_->jobs) names.push_back(job.name);
    name.fail(names.empty() ? "is not a job" : "is not a job; " + suggestion(name.text, names));
  }

 private:
  Scenario* scenario_;
  std::unordered_map<std::string, std::size_t> indexes_;
};

ScenarioEvent read_event(const Value& entry, const JobList& jobs, const Scenario& scenario) {
  // After `at`, in the order of `ScenarioEvent::Kind`.
  static const std::vector<std::string> keys{"at", "cancel", "drain", "resume", "fail"};
  entry.check_keys(keys);
  const Value* at = entry.find("at");
  if (at == nullptr || entry.items.size() != 2)
    entry.fail("needs `at`, and one of `cancel`, `drain`, `resume` and `fail`");
  const Value& what = entry.items[at == entry.items.data() ? 1 : 0];
  ScenarioEvent event{
      read_duration(*at),
      static_cast<ScenarioEvent::Kind>(std::ranges::find(keys, what.key) - keys.begin() - 1)};
  if (event.kind != ScenarioEvent::Kind::cancel) {
    event.target = read_target(what, scenario.cluster);
    return event;
  }
  event.job = jobs.index_of(what);
  if (event.at < scenario.jobs[event.job].submit) at->fail("is before the job is submitted");
  return event;
}

std::string read_wanted(const Value& entry) {
  if (entry.key == "node" || entry.key == "size") return read_name(entry);
  if (entry.key == "evictions" || entry.key == "replicas" || entry.key == "resizes")
    return std::to_string(read_integer(entry, 0, INT32_MAX));
  std::string word = lower(trim(entry.as_text()));
  if (entry.key != "state") return word == "never" ? word : format_duration(read_duration(entry));
  const std::vector<std::string> states =
      split("waiting starting running stopping asleep succeeded failed cancelled", " ");
  if (std::ranges::count(states, word) == 0) entry.fail("is none of " + join(states, ", "));
  return word;
}

void read_expectation(const Value& entry, const JobList& jobs, Scenario& scenario) {
  entry.check_keys({"job", "start", "last_start", "finish", "end", "state", "node", "evictions",
                    "replicas", "size", "resizes", "promise"});
  const Value* job = entry.find("job");
  if (job == nullptr || entry.items.size() < 2)
    entry.fail("needs `job`, and something to expect of it");
  for (const Value& item : entry.items) {
    if (&item == job) continue;
    scenario.expectations.push_back(
        {jobs.index_of(*job), item.key, read_wanted(item), item.origin});
  }
}

}  // namespace

Scenario read_scenario(const Value& document, const std::vector<std::string>& node_files,
                       const std::vector<std::string>& job_files) {
  Scenario scenario{read_config(document, Driver::simulator)};
  NodeReader nodes(scenario.cluster);
  for (const Value& entry : list_at(document, "nodes")) nodes.add(entry);
  for (const std::string& file : node_files)
    read_node_table(file, [&](const Value& row) { nodes.add(row); });
  if (scenario.cluster.nodes.empty()) {
    throw InputError(Origin{document.origin.file}.prefix() +
                     "there are no nodes: list them under `nodes`, or give --nodes FILE");
  }
  scenario.rules = compile_rules(scenario.config, scenario.cluster);

  JobList jobs(scenario);
  for (const Value& entry : list_at(document, "jobs")) jobs.add(entry);
  for (const std::string& file : job_files)
    read_job_table(file, [&](const Value& row) { jobs.add(row); });

  for (const Value& event : list_at(document, "events")) {
    scenario.events.push_back(read_event(event, jobs, scenario));
  }
  if (const Value* until = document.find("until")) scenario.until = read_duration(*until);
  for (const Value& entry : list_at(document, "expect")) read_expectation(entry, jobs, scenario);
  return scenario;
}

}  // namespace allot
