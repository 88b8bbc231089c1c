#include "spec/scenario.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>
#include <unordered_map>

#include "spec/footprint.hpp"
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

Value without(Value map, std::string_view key) {
  std::erase_if(map.items, [&](const Value& item) { return item.key == key; });
  return map;
}

void check_job_count(std::size_t count, const Value& keys) {
  if (count > limits::replay_jobs)
    keys.fail(fmt::format("is past the limit of {} jobs", limits::replay_jobs));
}

// Before any task is made, which takes long.
void check_arrays(const std::vector<Value>& entries) {
  std::size_t count = 0;
  for (const Value& keys : entries) {
    const Value* array = stated(keys, "array");
    count += array ? static_cast<std::size_t>(read_indexes(*array).size()) : 1;
    check_job_count(count, keys);
  }
}

class JobList {
 public:
  explicit JobList(Scenario& scenario) : scenario_(&scenario) {}

  void add(const Value& keys) {
    std::vector<JobSpec>& jobs = scenario_->jobs;
    if (keys.kind == Value::Kind::null) keys.fail("is not a job");
    // A job that names no user is that of someone who may use its queue.
    static const Person anyone{"user", "", [](const std::string& /*group*/) { return true; }, true};
    // No scheduler is told a job's draw: it is what a replay's GPUs are measured at.
    const Value* draw = keys.find("draw");
    const auto read = [&](const Value& own) {
      return read_queued_job(own, scenario_->config, anyone, Driver::simulator);
    };
    JobSpec job = draw ? read(without(keys, "draw")) : read(keys);
    if (job.name.empty()) {
      job.name =
          fmt::format("{}-{}", job.command.empty() ? "job" : command_name(job), jobs.size() + 1);
    }
    if (draw && job.is_service()) draw->fail("cannot be replayed for a service");
    check_max_parallel(keys, job);
    check_after(keys, job);
    const auto size = static_cast<std::size_t>(std::max<std::int64_t>(job.array.size(), 1));
    check_job_count(jobs.size() + size, keys);
    footprint_.check(job, size, keys.origin);
    count_constraints(job, keys);
    if (!job.is_array()) {
      keep(std::move(job), keys);
      return;
    }
    check_unused(job.name, keys);
    scenario_->arrays[job.name] = {jobs.size(), size, job.max_parallel};
    const Indexes indexes = std::exchange(job.array, {});
    for (auto index = indexes.from(0); index; index = indexes.from(*index + 1)) {
      JobSpec task = task_of(job, *index);
      task.name += fmt::format("_{}", *index);
      keep(std::move(task), keys);
    }
  }

  std::size_t index_of(const Value& name) const {
    const auto found = indexes_.find(read_name(name));
    if (found != indexes_.end()) return found->second;
    if (const auto array = scenario_->arrays.find(name.text); array != scenario_->arrays.end())
      name.fail("is an array; name a task, such as " + scenario_->jobs[array->second.first].name);
    fail_unknown_job(name, *scenario_);
  }

 private:
  bool has(const std::string& name) const {
    return indexes_.contains(name) || scenario_->arrays.contains(name);
  }

  void check_unused(const std::string& name, const Value& keys) const {
    if (!has(name)) return;
    Value{Value::Kind::text, "name", name, {}, keys.origin}.fail(
        "is an earlier job's too; a replay's journal tells jobs apart by name");
  }

  // Only earlier jobs will do, so there can be no circle.
  void check_after(const Value& keys, const JobSpec& job) const {
    for (const Dependency& other : job.after) {
      if (!has(other.job))
        keys.fail_at("after", in_quotes(other.job) + " is not the name of a job above this one");
    }
  }

  // Each is worked out, and kept, for every node.
  void count_constraints(const JobSpec& job, const Value& keys) {
    constexpr std::size_t most_pairs = 100'000'000;
    constexpr std::size_t most = 100'000;
    selectors_.insert(job.selector.begin(), job.selector.end());
    for (const Role& role : job.roles)
      selectors_.insert(role.selector.begin(), role.selector.end());
    partitions_.insert(job.within.begin(), job.within.end());
    partitions_.insert(job.prefer_within.begin(), job.prefer_within.end());
    const std::size_t nodes = scenario_->cluster.nodes.size();
    const std::size_t limit = std::min(most, most_pairs / nodes);
    if (selectors_.size() + partitions_.size() <= limit) return;
    keys.fail(fmt::format("is past the limit of {} different labels that jobs may ask of {}", limit,
                          count_of(static_cast<long long>(nodes), "node")));
  }

  void keep(JobSpec job, const Value& keys) {
    check_unused(job.name, keys);
    footprint_.add(job, keys.origin);
    indexes_.emplace(job.name, scenario_->jobs.size());
    if (const Value* draw = keys.find("draw")) scenario_->draws[job.name] = read_power(*draw);
    scenario_->jobs.push_back(std::move(job));
  }

  Scenario* scenario_;
  std::unordered_map<std::string, std::size_t> indexes_;
  ReplayFootprint footprint_;
  std::set<std::pair<std::string, std::string>> selectors_;
  std::set<std::string> partitions_;
};

// In the order of `ScenarioEvent::Kind`.
constexpr std::array event_names{"cancel",   "drain",    "resume",     "fail",
                                 "withdraw", "throttle", "unthrottle", "meter"};

void read_meter_event(const Value& entry, const Value& name, const Config& config,
                      ScenarioEvent& event) {
  event.budget = read_name(name);
  std::vector<std::string> names;
  names.reserve(config.budgets.size());
  for (const BudgetConfig& budget : config.budgets) names.push_back(budget.name);
  if (std::ranges::count(names, event.budget) == 0)
    name.fail("is not a power budget" + (names.empty() ? "" : "; " + suggestion(name.text, names)));
  const Value* draw = stated(entry, "draw");
  if (draw == nullptr) name.fail("needs `draw` beside it: a power, or none");
  if (lower(trim(draw->as_text())) != "none") event.draw = read_power(*draw);
}

ScenarioEvent read_event(const Value& entry, const JobList& jobs, const NodeReader& nodes,
                         const Scenario& scenario) {
  using Kind = ScenarioEvent::Kind;
  const std::vector<std::string> kinds(event_names.begin(), event_names.end());
  std::vector<std::string> keys = kinds;
  keys.insert(keys.end(), {"at", "grace", "draw"});
  entry.check_keys(keys);
  const Value* at = entry.find("at");
  const auto is_kind = [&](const Value& item) { return std::ranges::count(kinds, item.key) > 0; };
  if (at == nullptr || std::ranges::count_if(entry.items, is_kind) != 1)
    entry.fail("needs `at`, and one of `" + join(kinds, "`, `") + "`");
  const Value& what = *std::ranges::find_if(entry.items, is_kind);
  ScenarioEvent event{read_duration(*at),
                      static_cast<Kind>(std::ranges::find(kinds, what.key) - kinds.begin())};
  if (const Value* grace = entry.find("grace")) {
    if (event.kind != Kind::withdraw) grace->fail("goes only with `withdraw`");
    event.grace = read_duration(*grace);
  }
  if (const Value* draw = entry.find("draw"); draw && event.kind != Kind::meter)
    draw->fail("goes only with `meter`");
  if (event.kind == Kind::meter) {
    read_meter_event(entry, what, scenario.config, event);
  } else if (event.kind == Kind::cancel) {
    event.job = jobs.index_of(what);
    if (event.at < scenario.jobs[event.job].submit) at->fail("is before the job is submitted");
  } else {
    event.target = nodes.target(what);
    if (event.kind == Kind::withdraw && event.target.gpu)
      what.fail("is one GPU, and only a whole node can be withdrawn");
  }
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

const char* to_string(ScenarioEvent::Kind kind) {
  return event_names.at(static_cast<std::size_t>(kind));
}

void fail_unknown_job(const Value& name, const Scenario& scenario) {
  std::vector<std::string> names(scenario.jobs.size());
  std::ranges::transform(scenario.jobs, names.begin(), &JobSpec::name);
  name.fail(names.empty() ? "is not a job" : "is not a job; " + suggestion(name.text, names));
}

Scenario read_scenario(const Value& document, const std::vector<std::string>& node_files,
                       const std::vector<std::string>& job_files) {
  // A `requirement` is for `allot eval` to read.
  const auto read = [](const Value& own) { return read_config(own, Driver::simulator); };
  Scenario scenario{document.find("requirement") ? read(without(document, "requirement"))
                                                 : read(document)};
  NodeReader nodes(scenario.cluster, scenario.config.nodes);
  for (const Value& entry : list_at(document, "nodes")) nodes.add(entry);
  for (const std::string& file : node_files)
    read_node_table(file, [&](const Value& row) { nodes.add(row); });
  if (scenario.cluster.nodes.empty()) {
    throw InputError(Origin{document.origin.file}.prefix() +
                     "there are no nodes: list them under `nodes`, or give --nodes FILE");
  }
  scenario.rules = compile_rules(scenario.config, scenario.cluster);

  JobList jobs(scenario);
  check_arrays(list_at(document, "jobs"));
  for (const Value& entry : list_at(document, "jobs")) jobs.add(entry);
  for (const std::string& file : job_files)
    read_job_table(file, [&](const Value& row) { jobs.add(row); });

  for (const Value& event : list_at(document, "events")) {
    scenario.events.push_back(read_event(event, jobs, nodes, scenario));
  }
  if (const Value* until = document.find("until")) scenario.until = read_duration(*until);
  for (const Value& entry : list_at(document, "expect")) read_expectation(entry, jobs, scenario);
  return scenario;
}

}  // namespace allot
