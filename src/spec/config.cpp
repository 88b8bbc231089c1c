#include "spec/config.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "spec/calendar.hpp"
#include "spec/nodes.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

Rules read_policy(const Value& policy, Driver driver) {
  policy.check_keys({"hold_after", "hold_limit", "min_runtime", "half_life", "goal", "outsiders",
                     "volume_timeout", "sustain"});
  if (const Value* entry = policy.find("outsiders"); entry && driver == Driver::kubernetes)
    entry->fail("has a meaning only on a server");
  if (const Value* entry = policy.find("volume_timeout"); entry && driver == Driver::server)
    entry->fail("has a meaning only on Kubernetes");
  Rules rules;
  const auto read = [&](const char* key, Millis& time, bool may_be_zero) {
    const Value* value = policy.find(key);
    if (value == nullptr) return;
    time = read_duration(*value);
    if (!time.any() && !may_be_zero) value->fail("must be above zero");
  };
  read("hold_after", rules.hold_after, true);
  read("hold_limit", rules.hold_limit, false);
  read("min_runtime", rules.min_runtime, true);
  read("half_life", rules.half_life, false);
  if (const Value* goal = policy.find("goal")) {
    const std::string word = lower(trim(goal->as_text()));
    if (word != "speed" && word != "saving") goal->fail("is neither speed nor saving");
    rules.saving = word == "saving";
  }
  return rules;
}

// A replay has no user database. It takes everyone to be in a queue's groups, and nobody to be in
// those of `admins`.
Person replayed_person(const std::string& name, const Config& config) {
  return {name, "", [](const std::string& /*group*/) { return true; },
          name == "root" || std::ranges::count(config.admins.users, name) > 0};
}

// A scenario's nodes bring their terms as they are made.
void read_site(const Value& document, Driver driver, Config& config) {
  config.budgets = read_budgets(document);
  const Value* policy = document.find("policy");
  if (const Value* sustain = policy ? policy->find("sustain") : nullptr) {
    config.monitoring.sustain = read_duration(*sustain);
    if (!config.monitoring.sustain.any()) sustain->fail("must be above zero");
  }
  if (driver == Driver::simulator) {
    const Value* begins = document.find("begins");
    config.origin = begins ? read_calendar_instant(*begins) : default_replay_origin;
    return;
  }
  if (driver == Driver::server) config.zone = local_zone;
  const Value* nodes = document.find("nodes");
  if (nodes == nullptr) return;
  for (const Value& node : nodes->as_list()) {
    check_node_keys(node);
    const Value* name = node.find("name");
    NodeTerms terms = read_node_terms(node);
    if (name == nullptr || terms == NodeTerms{}) continue;
    if (!config.nodes.emplace(read_name(*name), std::move(terms)).second)
      name->fail("has its owner, hours or power in an earlier entry too");
  }
}

// The scheduler works each of these out for every node or kind of GPU, and keeps that for good.
void check_constraints(const Value& keys, const JobSpec& job) {
  const auto check = [&](const char* key, std::size_t count, std::size_t most) {
    if (count > most) keys.fail_at(key, fmt::format("has more than the limit of {} entries", most));
  };
  std::size_t selected = job.selector.size();
  for (const Role& role : job.roles) selected += role.selector.size();
  check("selector", selected, 500);
  check("models", job.models.size(), 100);
  check("prefer_models", job.prefer_models.size(), 100);
  check("within", job.within.size(), 16);
  check("prefer_within", job.prefer_within.size(), 16);
}

const QueueConfig& queue_for(const Value& keys, const Value& named, const Config& config,
                             const Person& person) {
  if (stated(keys, "queue") == nullptr)
    return config.queues.for_person(person, config.defaults.queue, keys.origin);
  const QueueConfig& queue = config.queues.for_jobs(named);
  config.queues.check_open(queue, person, keys.origin);
  return queue;
}

}  // namespace

Config read_config(const Value& document, Driver driver) {
  document.check_keys({"defaults", "policy", "queues", "nodes", "jobs", "events", "until", "expect",
                       "gpus", "confinement", "admins", "prices", "journal", "telemetry",
                       "findings", "power", "begins"});
  for (const char* key : {"jobs", "events", "until", "expect", "begins"}) {
    const Value* entry = document.find(key);
    if (entry && driver != Driver::simulator) entry->fail("has a meaning only in allot sim");
  }
  for (const char* key : {"gpus", "confinement"}) {
    const Value* entry = document.find(key);
    if (entry && driver != Driver::server) entry->fail("has a meaning only on a server");
  }
  Config config{.accounting = read_accounting(document),
                .monitoring = read_monitoring(document, driver),
                .hardware_varies = driver == Driver::kubernetes};
  const Value* defaults = document.find("defaults");
  if (defaults) {
    config.defaults = read_defaults(*defaults, {}, driver);
    config.default_keys = stated_keys(*defaults);
  }
  if (const Value* policy = document.find("policy")) config.policy = read_policy(*policy, driver);
  if (const Value* admins = document.find("admins")) {
    if (driver == Driver::kubernetes)
      admins->fail("has no meaning on Kubernetes, where RBAC decides");
    admins->check_keys({"users", "groups"});
    config.admins = read_people(*admins);
  }
  read_site(document, driver, config);
  config.queues = QueueConfigs(document, config.defaults, driver);
  if (!config.queues.empty() && !config.defaults.queue.empty())
    config.queues.for_jobs(*defaults->find("queue"));
  return config;
}

void compile_site(const Config& config, const Cluster& cluster, Rules& rules) {
  rules.owned = compile_owners(config.nodes, cluster, config.zone, config.origin);
  compile_budgets(config.budgets, config.nodes, cluster, config.hardware_varies, rules);
}

JobSpec read_queued_job(const Value& keys, const Config& config, const Person& submitter,
                        Driver driver) {
  JobSpec job = read_job(keys, config.defaults, driver);
  const Person person = job.user.empty() ? submitter : replayed_person(job.user, config);
  job.user = person.name;
  const Value named{Value::Kind::text, "queue", job.queue, {}, keys.origin};
  if (config.queues.empty()) {
    if (!job.queue.empty()) check_own_queue(named, job.user);
    job.queue = job.user;
  } else {
    const QueueConfig& queue = queue_for(keys, named, config, person);
    job = read_job(keys, queue.defaults, driver);
    if (job.user.empty()) job.user = person.name;
    job.queue = queue.name;
    close_open_times(queue.maxima, job);
  }
  check_constraints(keys, job);
  check_min_replicas(keys, job);
  job.min_replicas = std::min(job.min_replicas, job.replicas);
  check_service(keys, job, driver == Driver::simulator);
  return job;
}

std::optional<std::string> above_max(const Config& config, const JobSpec& job) {
  const QueueConfig* queue = config.queues.find(job.queue);
  if (queue == nullptr) return std::nullopt;
  for (const Maximum& maximum : queue->maxima) {
    if (const std::optional<std::string> asked = maximum.exceeded_by(job))
      return fmt::format("{}: {} is above the max: {}", maximum.value.key, *asked, maximum.rule());
  }
  return std::nullopt;
}

void check_own_queue(const Value& queue, const std::string& user) {
  if (read_name(queue) == user) return;
  queue.fail(
      fmt::format("is not a queue of this user; did you mean {}? Each user has one queue, of their "
                  "own name, unless the configuration lists `queues`",
                  in_quotes(user)));
}

Labels read_machine_labels(const Value& document, const std::string& machine) {
  Labels labels;
  const Value* nodes = document.find("nodes");
  if (nodes == nullptr) return labels;
  for (const Value& node : nodes->as_list()) {
    check_node_keys(node);
    if (node.find("name") == nullptr) node.fail("gives a node no name");
    for (const Value& entry : node.items) {
      if (is_node_term(entry.key)) continue;
      if (entry.key == "labels") {
        labels.merge(read_labels(entry));
      } else if (entry.key != "name") {
        entry.fail("cannot be set on a server, which discovers its hardware");
      } else if (read_name(entry) != machine) {
        entry.fail("is not this machine, which is called " + in_quotes(machine));
      }
    }
  }
  return labels;
}

}  // namespace allot
