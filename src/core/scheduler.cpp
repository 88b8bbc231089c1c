// How the scheduler follows a job from stage to stage. decision.cpp has what it decides.

#include "core/scheduler.hpp"

#include <algorithm>
#include <utility>

#include "core/holding.hpp"
#include "core/inspection.hpp"
#include "core/reservations.hpp"
#include "core/sizing/pace.hpp"
#include "core/tenure.hpp"

namespace allot {
namespace {

constexpr Millis first_pause{1000};
constexpr int most_pause_doublings = 6;

// A promised job waits for its pledge, and a steered one keeps to its claim.
bool is_in_line(const Job& job) {
  return (job.stage == Stage::waiting && !job.promised) ||
         (job.stage == Stage::claiming && !job.steered);
}

}  // namespace

Scheduler::Scheduler(const Cluster& cluster, std::unique_ptr<Policy> policy, const Rules& rules)
    : state_(cluster, rules),
      admission_(std::make_shared<Admission>(cluster, rules)),
      placer_(std::move(policy)),
      checker_(cluster),
      picker_(cluster) {}

std::optional<Refusal> Scheduler::never_runs(const JobRequest& request) const {
  return admission_->never_runs(request);
}

void Scheduler::submit(const JobRequest& request, Time now, const Past& past) {
  state_.now = now;
  if (!past.returning) lift_restraints();
  Job& job = state_.jobs[request.id] = state_.make_job(request);
  job.ran = past.ran;
  enrol(job, request, past);
  if (past.evicted) restrain(job);
  if (past.stopped_at) {
    job.since = *past.stopped_at;
    job.give_up_at.reset();
  }
  for (std::size_t role = 0; role < job.form->fits.size(); ++role)
    placer_.policy().observe({job.form_id, role}, job.form->fits[role]);
  begin_waiting(job, Stage::waiting);
}

void Scheduler::amend(const JobRequest& request, Time now) {
  state_.now = now;
  Job& job = state_.job(request.id);
  Job next = state_.make_job(request);
  next.give_up_at = job.give_up_at;
  next.arrival = job.arrival;
  next.since = job.since;
  next.ran = job.ran;
  next.restraint = job.restraint;
  next.lapses = job.lapses;
  const Past past = past_of(state_, job.id, {});
  leave_stage(job);
  release(state_, job);
  state_.forget(job);
  Job& amended = state_.jobs[request.id] = next;
  enrol(amended, request, past);
  begin_waiting(amended, Stage::waiting);
}

void Scheduler::adopt(const JobRequest& request, const Placement& placement, Time started, Time now,
                      const Past& past) {
  state_.now = now;
  Job next = state_.make_job(request);
  next.ran = past.ran;
  next.since = started;
  next.from_hold = past.from_hold;
  std::optional<Course> so_far;
  if (const auto known = state_.jobs.find(request.id); known != state_.jobs.end()) {
    Job& job = known->second;
    leave_stage(job);
    release(state_, job);
    lose_protection(job, Risk::displaced);
    state_.timers.clear(job);
    if (auto known_course = state_.courses.extract(job.id))
      so_far = std::move(known_course.mapped());
    next.account = job.account;
    if (job.queue != next.queue) {
      state_.shares.book(job.queue, std::exchange(next.account, {}), {}, now);
      state_.changes.queues.push_back(job.queue);
    }
  }
  Job& job = state_.jobs[request.id] = next;
  enrol(job, request, past);
  if (state_.courses.contains(job.id)) resume_course(state_, job, placement, so_far);
  begin_running(job, placement);
  // Claims and holds there must be looked at again, and it may itself be a victim.
  if (!state_.claims.empty() || !state_.holds.all.empty() || request.preemptible)
    state_.touch(placement);
}

void Scheduler::set_time_limit(JobId id, std::optional<Millis> limit, Time now) {
  state_.now = now;
  Job& job = state_.job(id);
  leave_stage(job);
  job.time_limit = limit;
  state_.timers.set(job, Alarm::time_limit, std::nullopt);
  resume_stage(job);
  // When its place comes free has changed.
  state_.touch(state_.ledger.placement(id));
  ++state_.holds.version;
}

void Scheduler::stopping(JobId id, Time now) {
  state_.now = now;
  Job& job = state_.job(id);
  if (!job.has_resources() || job.stage == Stage::leaving) return;
  leave(job);
}

void Scheduler::leave(Job& job) {
  leave_stage(job);
  job.drafted = false;
  state_.timers.set(job, Alarm::estimate, std::nullopt);
  if (state_.courses.contains(job.id)) state_.course(job.id).progress.halt(state_.now);
  state_.enter(job, Stage::leaving, state_.ledger.placement(job.id), {});
}

void Scheduler::stopped(JobId id, Time now, bool failed) {
  state_.now = now;
  Job& job = state_.job(id);
  leave_stage(job);
  vacate(job);
  if (state_.courses.contains(id)) state_.course(id).progress.stop(now, failed);
  lose_protection(job, Risk::hardware);
  job.give_up_at.reset();
  job.ran += now - job.since;
  job.since = now;
  begin_waiting(job, Stage::waiting);
}

bool Scheduler::resized(JobId id, Time now) {
  state_.now = now;
  Job& job = state_.job(id);
  if (job.stage != Stage::resizing || job.drafted) return true;
  if (job.steered) return take_new_size(job);
  leave_stage(job);
  begin_running(job, state_.ledger.planned(id));
  state_.touch(state_.ledger.planned(id));
  return true;
}

void Scheduler::start_failed(JobId id, Time now) {
  state_.now = now;
  Job& job = state_.job(id);
  leave_stage(job);
  vacate(job);
  if (state_.courses.contains(id)) state_.course(id).progress.stop(now, true);
  job.since = now;
  const Millis pause = first_pause * (1 << std::min(job.failed_starts++, most_pause_doublings));
  state_.timers.set(job, Alarm::pause, now + pause);
  begin_waiting(job, Stage::pausing);
}

void Scheduler::end(JobId id, Time now) {
  set_aside(id, now);
  lift_restraints();
}

void Scheduler::set_aside(JobId id, Time now) {
  state_.now = now;
  Job& job = state_.job(id);
  leave_stage(job);
  if (job.has_resources()) vacate(job);
  release(state_, job);
  state_.forget(job);
}

void Scheduler::configure(const Rules& rules, Time now) {
  state_.now = now;
  std::vector<Job*> jobs;
  jobs.reserve(state_.jobs.size());
  for (auto& [id, job] : state_.jobs) jobs.push_back(&job);
  std::ranges::sort(jobs, {}, &Job::arrival);
  for (Job* job : jobs) leave_stage(*job);
  state_.configure(rules);
  renew_admission();
  for (Job* job : jobs) {
    Hold* hold = state_.holds.of(job->id);
    if (hold != nullptr && hold->variant != nullptr) {
      // Room is held again if the new rules still leave too little.
      hold->rooms.clear();
      hold->charge = state_.least_charge(*job, *hold->variant);
    }
    if (hold != nullptr && (hold->variant == nullptr || job->since + rules.hold_after > now))
      release(state_, *job);
    resume_stage(*job);
  }
}

void Scheduler::set_in_service(const Target& target, bool in_service, Time now) {
  state_.now = now;
  state_.set_in_service(target, in_service);
  checker_.set_in_service(target, in_service);
  lift_restraints();
}

void Scheduler::set_withdrawn(NodeId node, bool withdrawn, Time now) {
  state_.now = now;
  allot::set_withdrawn(state_, node, withdrawn);
  lift_restraints();
}

void Scheduler::set_throttled(const Target& target, bool throttled) {
  GpuSet& gpus = state_.throttled[target.node];
  gpus.set(target.gpu.value_or(0), throttled);
  if (gpus.none()) state_.throttled.erase(target.node);
}

void Scheduler::hear(const PowerNews& news, Time now) {
  state_.now = now;
  Grid& grid = state_.grid;
  const auto limits = [&] { return news.limits.empty() ? news.limits : grid.heard().limits; };
  const std::map<Target, Watts> before = limits();
  grid.hear(news, state_.ledger);
  if (!grid.any()) return;
  if (limits() != before) {
    renew_admission();
    state_.measure_capacity();
  }
  if (!grid.pinched() && state_.holds.by_node.empty()) return;
  state_.changes.everything = true;
  ++state_.holds.version;
}

void Scheduler::renew_admission() {
  admission_ = std::make_shared<Admission>(state_.cluster(), state_.rules);
  if (state_.grid.any()) admission_->set_limits(state_.grid.heard().limits);
}

void Scheduler::filters_changed() {
  admission_->forget_fits();
  state_.changes.everything = true;
  ++state_.holds.version;
}

void Scheduler::restore_recent_use(const std::string& queue, GpuUnits recent, Time at) {
  state_.shares.restore_recent_use(state_.shares.queue(queue), recent, at);
  state_.members.resize(state_.tree().size());
}

int Scheduler::reserve(const Reservation& reservation, Time now, bool insist) {
  state_.now = now;
  return add_reservation(state_, reservation, insist);
}

void Scheduler::cancel_reservation(ReservationId id) { remove_reservation(state_, id); }

void Scheduler::leave_stage(Job& job) {
  if (is_in_line(job)) picker_.remove(state_, job);
  state_.withdraw(job);
}

// Enters a job as it was, with all that depends on time or on the rules worked out anew.
void Scheduler::resume_stage(Job& job) {
  if (job.has_resources()) {
    set_run_alarms(job);
  } else {
    set_wait_alarms(job);
  }
  state_.reenter(job);
  if (is_in_line(job)) picker_.add(state_, job);
}

void Scheduler::begin_waiting(Job& job, Stage stage, Placement claim) {
  if (job.steered && claim.empty()) wait_for_a_size(job);
  set_wait_alarms(job);
  state_.enter(job, stage, {}, std::move(claim));
  if (is_in_line(job)) picker_.add(state_, job);
}

// It asks for the least thrifty size at which it could be done within its time limit, or the
// nearest to that which it could ever have.
void Scheduler::wait_for_a_size(Job& job) {
  lose_protection(job, state_.ledger.impaired().empty() ? Risk::delay : Risk::hardware);
  Course& course = state_.course(job.id);
  job.drafted = false;
  course.due_by = {};
  course.cause.reset();
  course.need = std::max(least_within_limit(state_, job), least_thrifty(course));
  const auto is_out_of_reach = [&](const Rung& rung) {
    return never_runs(request_like(state_, job, rung.form->needs));
  };
  while (course.need > 0 && is_out_of_reach(course.sizes[course.need])) --course.need;
  state_.set_size(job, course.need);
  if (!job.demand) job.demand = state_.rules.saving ? job.form->gpus : course.sizes.back().gpus();
}

void Scheduler::begin_running(Job& job, const Placement& placement) {
  set_run_alarms(job);
  checker_.hold(job.id, placement);
  state_.enter(job, Stage::running, placement, placement);
  may_grow_ |= job.form->elastic();
}

void Scheduler::set_wait_alarms(Job& job) {
  const std::optional<Millis> turn = state_.tree()[job.queue].turn;
  job.spent = turn && job.ran >= *turn;
  job.ripe = job.may_hold && is_past(job, Alarm::hold_after, job.since + state_.rules.hold_after);
  state_.timers.set(job, Alarm::max_wait, job.give_up_at);
}

void Scheduler::set_run_alarms(Job& job) {
  Timers& timers = state_.timers;
  timers.set(job, Alarm::hold_after, std::nullopt);
  timers.set(job, Alarm::max_wait, std::nullopt);
  if (job.time_limit && job.stage != Stage::leaving)
    timers.set(job, Alarm::time_limit, job.since + *job.time_limit - job.ran);
  if (const Course* course = state_.find_course(job.id); course && job.stage != Stage::leaving) {
    const Time done = finish_unchanged(state_, job);
    timers.set(job, Alarm::estimate, done == end_of_time ? std::nullopt : std::optional(done));
  }
  if (!job.preemptible && !job.promised) return;
  job.mature = is_past(job, Alarm::min_runtime,
                       std::max(job.since + state_.rules.min_runtime, job.shielded_until));
  const std::optional<Millis> turn = state_.tree()[job.queue].turn;
  const bool takes_turns = turn && job.checkpoint.kind != Checkpoint::Kind::none;
  job.spent = is_past(job, Alarm::turn,
                      takes_turns ? std::optional(job.since + *turn - job.ran) : std::nullopt);
}

// Whether the moment has come. If it is yet to, the alarm is set for it.
bool Scheduler::is_past(Job& job, Alarm alarm, std::optional<Time> moment) {
  const bool past = moment && *moment <= state_.now;
  state_.timers.set(job, alarm, past ? std::nullopt : moment);
  return past;
}

void Scheduler::vacate(Job& job) {
  for (const Alarm alarm : {Alarm::time_limit, Alarm::min_runtime, Alarm::turn, Alarm::estimate})
    state_.timers.set(job, alarm, std::nullopt);
  job.from_hold = false;
  checker_.release(job.id);
  placer_.policy().observe_departure();
}

void Scheduler::restrain(Job& job) {
  if (job.restraint != Restraint::none) return;
  job.restraint = Restraint::reclaim_only;
  restrained_.push_back(job.id);
}

void Scheduler::lift_restraints() {
  for (const JobId id : std::exchange(restrained_, {})) {
    const auto found = state_.jobs.find(id);
    if (found == state_.jobs.end()) continue;
    Job& job = found->second;
    if (is_in_line(job)) picker_.remove(state_, job);
    if (job.may_evict) job.restraint = Restraint::none;
    if (is_in_line(job)) picker_.add(state_, job);
  }
}

}  // namespace allot
