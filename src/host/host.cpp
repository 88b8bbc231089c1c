#include "host/host.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <chrono>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <random>

#include "host/machine.hpp"
#include "journal/event.hpp"
#include "spec/explain.hpp"
#include "spec/limits.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

constexpr const char* scheduler_actor = "allot";

Millis since_1970() {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return {std::chrono::duration_cast<std::chrono::milliseconds>(now).count()};
}

std::string random_tag() {
  static std::random_device random;
  return fmt::format("{:08x}{:08x}{:08x}", random(), random(), random());
}

Ending lost_ending(const JobRecord& job) {
  const char* cause = job.submitter.client ? "its `allot run` ended without reporting a result"
                                           : "its shepherd died, so its result is unknown";
  return {JobState::failed, "lost",
          job.boot == boot_id() ? cause : "the machine restarted while it ran", "running"};
}

}  // namespace

Host::Host(EventLoop& loop, const StateFolder& folder, Inventory inventory, Config config,
           Labels labels)
    : folder_(&folder),
      inventory_(std::move(inventory)),
      config_(std::move(config)),
      user_(user_name(getuid())),
      store_(folder.journal(), since_1970()),
      cluster_(describe_machine(inventory_, std::move(labels), folder.path())),
      compiler_(cluster_),
      scheduler_(cluster_, packing_policy(cluster_), config_.half_life),
      shepherds_(loop, folder, [this](JobId id) { on_shepherd_gone(id); }),
      last_id_(store_.last_job()),
      clock_offset_(std::max(since_1970() - store_.origin(), store_.last_event_time()) -
                    Millis{uptime_ms()}) {
  recover();
}

std::vector<JobId> Host::submit(const std::vector<Value>& jobs, const Submitter& submitter) {
  std::vector<JobSpec> specs;
  for (const Value& keys : jobs) {
    try {
      specs.push_back(read_submitted(keys, submitter));
    } catch (const InputError& error) {
      throw JobError(error.what(), specs.size(), false);
    }
    if (const auto never = never_fits(specs.back()))
      throw JobError("this job " + *never, specs.size() - 1, true);
  }
  std::vector<JobId> ids;
  for (JobSpec& spec : specs) {
    const JobId id = ids.emplace_back(++last_id_);
    JobRecord& job = live_[id] = {.id = id,
                                  .spec = std::move(spec),
                                  .submitter = submitter,
                                  .submitted = clock(),
                                  .pretend = inventory_.pretend};
    scheduler_.submit(compiler_.request(id, job.spec, job.submitted));
    record("submit", job, user_, submit_fields(job.spec));
    if (submitter.client && !shepherds_.watch(job)) on_shepherd_gone(id);
  }
  return ids;
}

void Host::cancel(JobId id) {
  const auto found = live_.find(id);
  if (found == live_.end()) return;
  Ending cancelled{JobState::cancelled, "cancelled", "it was cancelled by " + user_};
  if (found->second.state == JobState::waiting) {
    end(found->second, std::move(cancelled), user_);
  } else {
    stop(found->second, std::move(cancelled), user_);
  }
}

void Host::report_exit(JobId id, const Exit& exit) {
  const auto found = live_.find(id);
  if (found == live_.end() || !found->second.holds_resources()) return;
  end(found->second, ending_for(found->second, exit), scheduler_actor);
}

bool Host::settle() {
  carry_out(scheduler_.decide(clock()));
  bool changed = false;
  while (store_.commit() || !after_commit_.empty()) {
    changed = true;
    for (const auto& act : std::exchange(after_commit_, {})) act();
  }
  return changed;
}

std::optional<std::int64_t> Host::idle_ms() const {
  if (!wake_at_) return std::nullopt;
  return (*wake_at_ - clock()).value;
}

std::optional<JobRecord> Host::find(JobId id) {
  if (const auto found = live_.find(id); found != live_.end()) return found->second;
  const std::optional<std::string> stored = store_.job(id);
  return stored ? std::optional(parse_record(*stored)) : std::nullopt;
}

std::string Host::describe_wait(ShapeId shape) const {
  const std::optional<Refusal> refusal = scheduler_.explain(shape);
  if (!refusal) return "";
  return (refusal->never ? "the machine has changed, and as it is now the job " : "") +
         describe(*refusal, cluster_, [&](JobId id) { return live_.at(id).label(); });
}

std::string Host::date_time(Time time) const { return format_date_time(store_.origin() + time); }

Time Host::clock() const { return Millis{uptime_ms()} + clock_offset_; }

void Host::recover() {
  std::vector<JobId> ids;
  for (const std::string& stored : store_.jobs(true, 0, -1)) {
    JobRecord job = parse_record(stored);
    live_.emplace(ids.emplace_back(job.id), std::move(job));
  }
  folder_->remove_attempts_except([&](JobId id) { return live_.contains(id); });
  for (const JobId id : ids) {
    JobRecord& job = live_.at(id);
    const JobRequest request = compiler_.request(id, job.spec, job.submitted);
    if (job.started) {
      scheduler_.adopt(request, held_by(job), *job.started, clock());
    } else {
      // Even if it no longer fits at all: a GPU, label or disk space may be back at the next start.
      scheduler_.submit(request);
    }
    if (!job.started && !job.submitter.client) continue;
    if (!shepherds_.watch(job)) {
      on_shepherd_gone(id);
    } else if (job.state == JobState::stopping) {
      shepherds_.ask_to_stop(job);
    }
  }
}

// GPUs are found again by UUID, because their order can change. One that has gone is left out.
Placement Host::held_by(const JobRecord& job) const {
  Placement placement;
  for (const std::vector<GpuGrant>& grants : job.gpus) {
    Replica replica{.host = {job.spec.cpus, job.spec.memory, job.spec.disk}};
    for (const GpuGrant& grant : grants) {
      const auto gpu = std::ranges::find(inventory_.gpus, grant.uuid, &GpuDevice::uuid);
      if (gpu == inventory_.gpus.end()) continue;
      replica.gpus.push_back(static_cast<std::size_t>(gpu - inventory_.gpus.begin()));
      const GpuKind kind{gpu->model, gpu->memory};
      // The stored part holds unless the GPU's size has changed.
      replica.part =
          kind.round_up(job.part) == job.share ? job.part : kind.thousandth() * job.share.value;
    }
    placement.push_back(std::move(replica));
  }
  return placement;
}

JobSpec Host::read_submitted(const Value& keys, const Submitter& submitter) const {
  JobSpec spec = read_job(keys, config_.defaults, Driver::server);
  if (spec.command.empty()) throw InputError("the job has no command");
  if (spec.replicas > limits::server_replicas) {
    throw InputError(fmt::format("replicas: {} is above a server's limit of {}", spec.replicas,
                                 limits::server_replicas));
  }
  spec.user = user_;
  if (spec.queue.empty()) spec.queue = user_;
  check_queue(spec, {});
  if (spec.name.empty()) spec.name = command_name(spec);
  spec.workdir = spec.workdir.empty()
                     ? submitter.folder
                     : (std::filesystem::path(submitter.folder) / spec.workdir).string();
  // What is stored must read back, or the next server could not start.
  read_job(to_value(job_to_json(spec)), {}, Driver::server);
  return spec;
}

std::optional<std::string> Host::never_fits(const JobSpec& spec) {
  const std::optional<Refusal> never = scheduler_.never_fits(compiler_.shape(spec));
  if (!never) return std::nullopt;
  std::string text = describe(*never, cluster_, {});
  for (std::size_t index = 0; index < inventory_.gpus.size(); ++index) {
    const std::string& cause = inventory_.gpus[index].unavailable;
    if (!cause.empty()) text += fmt::format(". GPU {} is unavailable: {}", index, cause);
  }
  return inventory_.pretend ? text + ". The GPUs are pretend" : text;
}

void Host::carry_out(const Plan& plan) {
  wake_at_ = plan.wake_at;
  for (const JobId id : plan.over_time)
    stop(live_.at(id), time_limit_ending(live_.at(id)), scheduler_actor);
  for (const Plan::Start& planned : plan.starts) start(live_.at(planned.job), planned.placement);
  for (const Plan::Rejection& rejection : plan.rejections) {
    JobRecord& job = live_.at(rejection.job);
    const std::string cause =
        job.start_error.empty() ? describe_wait(rejection.shape) : job.start_error;
    close(job, {JobState::failed, "max_wait", max_wait_reason(job.spec, cause), "scheduling"},
          scheduler_actor);
  }
}

void Host::start(JobRecord& job, const Placement& placement) {
  job.state = JobState::running;
  job.started = clock();
  ++job.attempt;
  for (const Replica& replica : placement) {
    std::vector<GpuGrant>& grants = job.gpus.emplace_back();
    for (const std::size_t gpu : replica.gpus) grants.push_back({gpu, inventory_.gpus[gpu].uuid});
  }
  job.part = placement[0].part;
  job.share = std::min(gpus_of(cluster_, placement[0]), one_gpu);
  job.pretend = inventory_.pretend;
  job.boot = boot_id();
  job.tag = random_tag();
  job.start_error.clear();
  record("start", job, scheduler_actor,
         {{"replicas", placement_to_json(cluster_, placement)}, {"attempt", job.attempt}});
  if (!job.submitter.client) after_commit_.emplace_back([this, id = job.id] { launch(id); });
}

void Host::launch(JobId id) {
  JobRecord& job = live_.at(id);
  try {
    shepherds_.start(job);
  } catch (const std::system_error& error) {
    start_failed(job, error.what());
    return;
  }
  if (!shepherds_.watch(job)) on_shepherd_gone(id);
}

void Host::start_failed(JobRecord& job, const std::string& error) {
  shepherds_.forget(job.id);
  scheduler_.start_failed(job.id, clock());
  wake_at_ = clock();
  job.state = JobState::waiting;
  job.started.reset();
  --job.attempt;
  job.gpus.clear();
  job.start_error = error;
  record("stop", job, scheduler_actor, {{"reason", error}});
}

void Host::stop(JobRecord& job, Ending why, const std::string& actor) {
  if (job.state == JobState::stopping) return;
  job.state = JobState::stopping;
  job.ending = std::move(why);
  record("stopping", job, actor, {{"reason", job.ending.reason}});
  after_commit_.emplace_back([this, id = job.id] {
    if (live_.contains(id)) shepherds_.ask_to_stop(live_.at(id));
  });
}

void Host::on_shepherd_gone(JobId id) {
  JobRecord& job = live_.at(id);
  const Attempt attempt = folder_->attempt(id);
  if (job.state == JobState::waiting) {
    end(job, {JobState::cancelled, "cancelled", "its `allot run` ended while it waited"}, user_);
  } else if (const std::optional<Exit> exit = attempt.exit()) {
    end(job, ending_for(job, *exit), scheduler_actor);
  } else if (job.state == JobState::running && !job.submitter.client && !attempt.launched()) {
    start_failed(job, "its shepherd ended before running the command");
  } else {
    // Its processes have no parent to answer to, and their GPUs are about to be given out again.
    kill_by_environment(job.tag_variable());
    end(job, job.state == JobState::stopping ? job.ending : lost_ending(job), scheduler_actor);
  }
}

void Host::end(JobRecord& job, Ending ending, const std::string& actor) {
  scheduler_.end(job.id, clock());
  wake_at_ = clock();
  close(job, std::move(ending), actor);
}

void Host::close(JobRecord& job, Ending ending, const std::string& actor) {
  job.state = ending.state;
  job.ended = clock();
  job.ending = std::move(ending);
  const Ending& how = job.ending;
  if (how.failed_in == "scheduling") {
    record("reject", job, actor, {{"reason", how.message}});
  } else {
    const bool early = job.state == JobState::cancelled || how.reason == "lost";
    record(early ? "cancel" : "finish", job, actor,
           {{"reason", how.reason},
            {"state", to_string(job.state)},
            {"exit_code", how.exit_code ? Json(*how.exit_code) : Json()}});
  }
  const JobId id = job.id;
  shepherds_.forget(id);
  live_.erase(id);
  after_commit_.emplace_back([this, id] { folder_->attempt(id).remove(); });
}

void Host::record(const char* event, const JobRecord& job, const std::string& actor,
                  const Json& fields) {
  const Time now = clock();
  Json more{{"id", job.id}, {"time", date_time(now)}, {"actor", actor}};
  more.update(fields);
  if (job.pretend) more["pretend"] = true;
  store_.append(now, dump(make_event(now, event, job.spec.name, more)));
  store_.put_job(job.id, job.live(), serialise(job));
}

}  // namespace allot
