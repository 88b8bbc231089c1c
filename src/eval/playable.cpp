#include <fmt/format.h>

#include <algorithm>

#include "eval/system.hpp"
#include "eval/teams.hpp"
#include "spec/text.hpp"

namespace allot::eval {
namespace {

constexpr std::size_t most_nodes = 100;
constexpr std::size_t most_jobs = 200;
constexpr std::size_t longest_name = 40;

constexpr const char* playable_job_keys =
    "name queue user gpus gpu_memory replicas models prefer_models selector within priority "
    "preemptible cpus memory submit duration time_limit";

[[noreturn]] void refuse(const Value& item, const std::string& cause) {
  throw Unplayable(fmt::format("line {}: `{}` {}", item.origin.line, item.key, cause));
}

void allow_only(const Value* map, const char* keys) {
  if (map == nullptr) return;
  const std::vector<std::string> allowed = split(keys, " ");
  for (const Value& item : map->as_map()) {
    if (std::ranges::count(allowed, item.key) == 0) refuse(item, "is played only by the simulator");
  }
}

void allow_in_each(const Value* list, const char* keys) {
  if (list == nullptr) return;
  for (const Value& entry : list->as_list()) {
    allow_only(&entry, keys);
    allow_only(entry.find("defaults"), playable_job_keys);
  }
}

void check_keys(const Value& document) {
  allow_only(&document, "requirement defaults policy queues nodes jobs events until expect");
  allow_only(document.find("defaults"), playable_job_keys);
  allow_only(document.find("policy"), "hold_after half_life");
  allow_in_each(document.find("queues"), "name parent quota limit lend weight defaults");
  allow_in_each(document.find("nodes"), "name count gpus model gpu_memory cpus memory labels");
  allow_in_each(document.find("jobs"), playable_job_keys);
  allow_in_each(document.find("events"), "at cancel drain resume fail");
  allow_in_each(document.find("expect"),
                "job start last_start finish end state node evictions replicas");
}

// Names become parts of objects' names, and words of commands.
void check_name(const char* kind, const std::string& name) {
  if (name.size() > longest_name || name != slug(name) || name.empty()) {
    throw Unplayable(
        fmt::format("the {} {} is not up to {} small letters and digits, with hyphens "
                    "between them",
                    kind, in_quotes(name), longest_name));
  }
}

void check_jobs(const Scenario& scenario) {
  std::map<std::string, std::string> users;  // by queue
  for (const JobSpec& job : scenario.jobs) {
    check_name("job name", job.name);
    if (users.emplace(job.queue, job.user).first->second != job.user)
      throw Unplayable("queue " + in_quotes(job.queue) +
                       " has several users, and all jobs come from one");
    if (job.time_limit && (!job.duration || job.duration > job.time_limit))
      throw Unplayable("job " + in_quotes(job.name) +
                       " can reach its time_limit, which takes real time");
    if (job.within.size() > 1)
      throw Unplayable("job " + in_quotes(job.name) + " is `within` several labels");
    if (is_share(job) && (job.replicas > 1 || scenario.cluster.kinds.size() != 1))
      throw Unplayable("shares of a GPU are played for single replicas, on one model");
  }
}

void check_site(const Scenario& scenario) {
  if (scenario.cluster.nodes.size() > most_nodes || scenario.jobs.size() > most_jobs)
    throw Unplayable(fmt::format("it has more than {} nodes or {} jobs", most_nodes, most_jobs));
  for (const Node& node : scenario.cluster.nodes) {
    check_name("node name", node.name);
    for (const auto& [label, value] : node.labels) {
      check_name("label", label);
      check_name("label value", value);
    }
  }
  for (const QueueRules& team : teams_of(scenario)) {
    check_name("queue name", team.name);
    for (const Allowance* allowance : {&team.quota, &team.limit, &team.lend}) {
      if (allowance->cpus || allowance->memory)
        throw Unplayable("queue " + in_quotes(team.name) +
                         " counts CPUs or memory, and only GPUs are played");
    }
  }
  for (const ScenarioEvent& event : scenario.events) {
    if (event.target.gpu) throw Unplayable("an event names one GPU, and only nodes are played");
  }
}

// A real scheduler's clock hardly moves while the scenario's does.
void check_clock(const Case& played) {
  if (!played.scenario.rules.hold_after.any()) return;
  if (const Value* hold_after = played.policy("hold_after"))
    refuse(*hold_after, "takes real time unless it is 0");
  Scenario frozen = played.scenario;
  frozen.rules.hold_after = {end_of_time.value / 4};
  const auto starts = [](const Outcome& one) { return std::pair(one.start, one.last_start); };
  if (!std::ranges::equal(replay(played.scenario, {}).outcomes, replay(frozen, {}).outcomes, {},
                          starts, starts))
    throw Unplayable(
        "its outcome depends on a job's waiting for `hold_after`, which takes real time");
}

}  // namespace

void check_playable(const Case& played, const Options& options) {
  check_keys(played.document);
  check_site(played.scenario);
  check_jobs(played.scenario);
  check_clock(played);
  if (played.crash && options.crash.empty())
    throw Unplayable("it needs --crash, a command that kills the scheduler and starts it again");
}

}  // namespace allot::eval
