// What `Host` lets `allot update` change.

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "core/extension.hpp"
#include "host/admission.hpp"
#include "host/dependencies.hpp"
#include "host/host.hpp"
#include "spec/instants.hpp"
#include "spec/sources.hpp"
#include "spec/text.hpp"

namespace allot {
namespace {

using Words = std::vector<std::string>;

struct Leeway {
  const char* keys;
  const char* whose;  // "of ..., only these can change"
};

Leeway leeway_of(const JobRecord& job) {
  if (job.holds_resources()) return {"name time_limit", "a job that runs"};
  if (job.past.promised) return {"name priority time_limit", "a job whose deadline is promised"};
  if (job.started && !job.is_array()) {
    return {"name queue priority preemptible time_limit idle_timeout retries cpus memory disk",
            "a job that has run"};
  }
  return {
      "name queue priority preemptible time_limit idle_timeout retries cpus memory disk max_wait "
      "gpus gpu_memory mig models prefer_models min_gpu_memory replicas min_replicas selector "
      "isolation checkpoint stop_grace estimate deadline after not_before max_parallel",
      "a waiting job"};
}

void check_changeable(const JobRecord& job, const Value& changes) {
  if (!job.live() || job.state == JobState::stopping)
    throw InputError(job.label() + (job.live() ? " is stopping" : " has ended"));
  if (job.is_service())
    throw InputError(job.label() +
                     " is a service, which cannot change: cancel it and submit it again");
  if (job.task && job.task->array == job.id)
    throw InputError(
        fmt::format("{} has not been made yet; update its array, job {}", job.label(), job.id));
  const Leeway leeway = leeway_of(job);
  const Words allowed = split(leeway.keys, " ");
  const Words keys = stated_keys(changes);
  if (keys.empty()) throw InputError("give a key to change, such as priority");
  for (const std::string& key : keys) {
    if (std::ranges::count(allowed, key) == 0) {
      changes.fail_at(key, fmt::format("cannot change; of {}, only these can: {}", leeway.whose,
                                       join(allowed, ", ")));
    }
    if (job.task && (key == "after" || key == "not_before"))
      changes.fail_at(key, fmt::format("is for its whole array, job {}", job.task->array));
    if (job.holds_resources() && !job.hears_limit && key == "time_limit")
      changes.fail_at(key, "cannot change in a run that an older version of allot started");
  }
}

void move_to_queue(JobSpec& job, const Value& named, const Config& config, const Person& person) {
  if (config.queues.empty()) {
    check_own_queue(named, job.user);
    return;
  }
  config.queues.check_open(config.queues.for_jobs(named), person, named.origin);
}

// A limit was the ground for letting the job run where others have a claim, so it binds.
void check_extension(Host& host, const JobRecord& job, const JobSpec& next, bool admin) {
  const Site& site = host.site();
  const auto reliance = delayed_by_extension(site.scheduler.state(), job.id, next.time_limit);
  if (!reliance || (admin && reliance->kind == Reliance::Kind::hold)) return;
  const auto waiter = [&] { return host.jobs().live().at(reliance->id).label(); };
  const auto from = [&] { return format_local_time(site.logbook.since_1970(reliance->from)); };
  const std::string refusal = "time_limit: " + job.label() + " cannot run longer, because ";
  switch (reliance->kind) {
    case Reliance::Kind::pledge:
      throw InputError(refusal + "a place from " + from() + " is promised to " + waiter());
    case Reliance::Kind::reservation:
      throw InputError(
          fmt::format("{}reservation {} has its GPUs from {}", refusal, reliance->id, from()));
    case Reliance::Kind::hours:
      throw InputError(refusal + "the machine goes to its owner at " + from());
    case Reliance::Kind::hold:
      throw InputError(refusal + waiter() +
                       " has waited long and holds its GPUs; an administrator may");
  }
}

}  // namespace

void Host::update(const JobRecord& job, const Value& changes, const Caller& caller) {
  const Config& config = site_.settings.config;
  JobSpec next = read_job(changes, job.spec, Driver::server);
  check_changeable(job, changes);
  check_min_replicas(changes, next);
  check_max_parallel(changes, next);
  if (const Value* queue = stated(changes, "queue"))
    move_to_queue(next, *queue, config, caller.as_person(config.admins));
  if (const QueueConfig* queue = config.queues.find(next.queue))
    close_open_times(queue->maxima, next);
  if (stated(changes, "after")) resolve_after(next, job.id, jobs_, site_);
  // A duration in an update counts from now.
  for (const auto& [key, when] :
       {std::pair("not_before", &next.not_before), std::pair("deadline", &next.deadline)}) {
    if (stated(changes, key) && *when && !(*when)->dated)
      *when = {site_.logbook.since_1970(site_.now() + (*when)->value), true};
  }
  if (stated(changes, "deadline")) check_deadline(next, site_.logbook.since_1970(site_.now()));
  const JobCompiler::Ration ration(site_.compiler, rations_.constraints_left(caller));
  if (job.holds_resources()) {
    if (const std::optional<std::string> above = above_max(config, next)) throw InputError(*above);
    check_extension(*this, job, next, is_admin(caller));
  } else {
    check_servable(next, site_);
    if (const std::optional<std::string> refusal = refusal_for(next, site_))
      throw InputError(*refusal);
    if (next.time_limit && *next.time_limit <= job.past.ran && !job.is_array())
      changes.fail_at("time_limit", "is less than the job has run already");
  }
  jobs_.amend(job.id, std::move(next), stated_keys(changes), caller.name);
}

}  // namespace allot
