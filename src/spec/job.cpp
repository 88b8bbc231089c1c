#include "spec/job.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "spec/limits.hpp"
#include "spec/text.hpp"

namespace allot {
namespace {

using Words = std::vector<std::string>;

const JobKey& key_for(const Value& entry, Driver driver) {
  const JobKey* key = find_job_key(entry.key);
  if (key == nullptr) {
    Words known(job_keys().size());
    std::ranges::transform(job_keys(), known.begin(), &JobKey::name);
    entry.fail_unknown(known);
  }
  if (key->simulator_only && driver != Driver::simulator)
    entry.fail("has a meaning only in allot sim");
  // The other keys of a job's process change no decision, but this one would.
  if (driver == Driver::simulator && entry.key == "restart" && lower(trim(entry.text)) == "always")
    entry.fail("cannot be replayed; for a job that never ends, leave out duration");
  if (driver == Driver::simulator && entry.kind == Value::Kind::text &&
      (entry.key == "deadline" || entry.key == "not_before") && is_dated(entry))
    entry.fail("is a date, which a replay does not take; give a duration from submission");
  return *key;
}

// Of the alternatives, the one given replaces a default for another.
void settle_gpus(const Value& given, JobSpec& job) {
  const Value* chosen = nullptr;
  for (const char* key : gpu_keys) {
    const Value* value = stated(given, key);
    if (value && chosen) {
      value->fail(fmt::format("stands in place of {}: give one of them{}", chosen->key,
                              value->key == "mig" ? "" : ", or use min_gpu_memory"));
    }
    if (value) chosen = value;
  }
  if (chosen == nullptr) return;
  if (chosen->key != "gpu_memory") job.gpu_memory = {};
  if (chosen->key != "mig") job.mig.clear();
}

// Likewise `roles`, and `replicas` with `min_replicas`.
void settle_replicas(const Value& given, JobSpec& job) {
  const Value* replicas = stated(given, "replicas");
  const Value* least = stated(given, "min_replicas");
  if (stated(given, "roles") && !job.roles.empty()) {
    if (replicas) replicas->fail("cannot stand beside roles: give each role its own replicas");
    if (least) least->fail("cannot stand beside roles: a gang of unlike parts is not elastic");
    job.replicas = 1;
    job.min_replicas = 0;
  } else if (replicas || least) {
    job.roles.clear();
  }
  if (replicas == nullptr) return;
  if (least) check_min_replicas(given, job);
  job.min_replicas = std::min(job.min_replicas, job.replicas);
}

}  // namespace

int JobSpec::total_replicas() const {
  int total = roles.empty() ? replicas : 0;
  for (const Role& role : roles) total += role.replicas;
  return total;
}

int JobSpec::least_served() const {
  if (min_replicas > 0) return min_replicas;
  return sleep_after ? 1 : replicas;
}

std::vector<Part> JobSpec::parts() const {
  const bool plain = !gpu_memory.any() && mig.empty();
  const Part whole{
      "", replicas, plain ? gpus : MilliGpus{}, gpu_memory, mig, {cpus, memory, disk}, selector};
  if (roles.empty()) return {whole};
  std::vector<Part> all;
  for (const Role& role : roles) {
    Part& part = all.emplace_back(whole);
    part.role = role.name;
    part.replicas = role.replicas;
    if (role.gpus || role.gpu_memory.any() || !role.mig.empty()) {
      part.gpus = role.gpus.value_or(MilliGpus{});
      part.gpu_memory = role.gpu_memory;
      part.mig = role.mig;
    }
    part.host = {role.cpus.value_or(cpus), role.memory.value_or(memory), role.disk.value_or(disk)};
    for (const auto& [label, value] : role.selector) part.selector[label] = value;
  }
  return all;
}

void check_min_replicas(const Value& given, const JobSpec& job) {
  const Value* least = stated(given, "min_replicas");
  if (least && job.min_replicas > job.replicas)
    least->fail(fmt::format("is above replicas, which is {}", job.replicas));
}

JobSpec read_job(const Value& given, JobSpec defaults, Driver driver) {
  JobSpec job = std::move(defaults);
  const Words default_env = std::exchange(job.env, {});
  for (const Value& entry : given.as_map()) {
    const JobKey& key = key_for(entry, driver);
    if (entry.kind != Value::Kind::null) key.read(entry, job);
  }
  job.env.insert(job.env.begin(), default_env.begin(), default_env.end());
  settle_gpus(given, job);
  settle_replicas(given, job);
  settle_speeds(given, job);
  settle_array(given, job);
  return job;
}

JobSpec read_defaults(const Value& given, JobSpec inherited, Driver driver) {
  for (const char* key : {"after", "array", "params"}) {
    if (stated(given, key)) given.fail_at(key, "is for one job, and cannot be a default");
  }
  return read_job(given, std::move(inherited), driver);
}

Json job_to_json(const JobSpec& job) {
  Json json = Json::object();
  for (const JobKey& key : job_keys()) {
    if (!key.simulator_only) json[key.name] = key.write(job);
  }
  json.erase("env");
  json.erase("params");
  if (job.image.empty()) json.erase("image");
  if (job.gpu_memory.any() || !job.mig.empty()) json["gpus"] = nullptr;
  if (!job.roles.empty()) json["replicas"] = nullptr;
  return json;
}

std::string command_name(const JobSpec& job) {
  if (job.command.empty()) return "";
  const std::string program = job.command[0].substr(job.command[0].rfind('/') + 1);
  // An escape has four characters.
  const std::string name(trim(printable(program.substr(0, limits::name_bytes / 4))));
  return name.empty() ? "job" : name;
}

}  // namespace allot
