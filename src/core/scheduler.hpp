#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/admission.hpp"
#include "core/checker.hpp"
#include "core/picker.hpp"
#include "core/plan.hpp"
#include "core/sizing/footing.hpp"

namespace allot {

// The scheduler: changes in, `decide`, a plan out. It has no clock, I/O, threads or randomness, so
// the same calls always give the same plans. Time must not run backwards between calls.
// A copy goes its own way, which is how estimates and advice are worked out.
class Scheduler {
 public:
  Scheduler(const Cluster& cluster, std::unique_ptr<Policy> policy, const Rules& rules);

  // Why such a job could never run, if that is so.
  std::optional<Refusal> never_runs(const JobRequest& request) const;
  // Queues a job. One that `never_runs` would wait for ever.
  void submit(const JobRequest& request, Time now, const Past& past = {});
  // For jobs that have arrived, but will be submitted only later: the first of their `rank`s.
  std::int64_t take_ranks(std::int64_t count) { return state_.take_ranks(count); }
  // Changes what a waiting job asks for. It keeps its age.
  void amend(const JobRequest& request, Time now);
  // Takes over a job that this scheduler did not start, or that it knows but that now has something
  // else. A claim that this leaves no room for is dropped.
  void adopt(const JobRequest& request, const Placement& placement, Time started, Time now,
             const Past& past = {});

  // Of a job that runs. `delayed_by_extension` says what a longer one would harm.
  void set_time_limit(JobId id, std::optional<Millis> limit, Time now);

  // The driver has told a job to stop, for a reason of its own. What it has will come free.
  void stopping(JobId id, Time now);
  // A job has given back all that it had, and waits again. If it `failed`, it could not save.
  void stopped(JobId id, Time now, bool failed = false);
  // A job has left its old place for the one that a plan gave it. Returns whether it runs there.
  // If others have yet to leave that place, it has stopped, and a later plan starts it.
  bool resized(JobId id, Time now);
  // Corrects a job's estimate to what is `left` of it now. `speeds` has one for each of its sizes,
  // or none if they stay. A job that had no estimate gets one.
  void revise(JobId id, Millis left, const std::vector<double>& speeds, Time now);
  // The driver could not carry out a start. The job waits again, after a pause that grows.
  void start_failed(JobId id, Time now);
  // Forgets a job, whatever its stage, and frees what it had.
  void end(JobId id, Time now);
  // The same, for a job that has not ended and will be submitted or adopted again.
  void set_aside(JobId id, Time now);
  // A job has arrived or ended, so those that were evicted may evict again.
  void lift_restraints();

  // Running jobs are left as they are.
  void configure(const Rules& rules, Time now);
  void set_in_service(const Target& target, bool in_service, Time now);
  // Its owner has taken the node back. The driver stops the jobs there.
  void set_withdrawn(NodeId node, bool withdrawn, Time now);
  // A throttled GPU is chosen last. REQUIRES: the target is a GPU.
  void set_throttled(const Target& target, bool throttled);
  // Jobs that run are left alone, whatever they turn out to draw.
  void hear(const PowerNews& news, Time now);
  // Takes over the claims and holds of a scheduler that ran on other hardware, where they still
  // make sense. REQUIRES: its jobs have been submitted and adopted here, and kinds keep their ids.
  void inherit(const State& earlier);
  // The driver has changed what some of the cluster's filters allow.
  void filters_changed();
  void restore_recent_use(const std::string& queue, GpuUnits recent, Time at);
  // Returns how many GPUs can be set aside. If too few, nothing is, unless `insist`.
  int reserve(const Reservation& reservation, Time now, bool insist);
  void cancel_reservation(ReservationId id);

  // Does a bounded amount of work. If there is more, the plan's `wake_at` is `now`, as it is after
  // any plan that needs an answer: the next decision then builds on those that are given at once.
  // Throws std::logic_error, rather than return a start that the checker refuses.
  Plan decide(Time now, int most_actions = 256);

  // The soonest deadline that the job could be promised as things stand, if any.
  // REQUIRES: it has an estimate and a deadline.
  std::optional<Time> earliest_promise(JobId id, Time now) const;

  const State& state() const { return state_; }
  const State& idle() const { return admission_->idle(); }
  const Ledger& ledger() const { return state_.ledger; }
  const Backlog& backlog() const { return picker_.backlog(); }

 private:
  // A job leaves its stage, and then resumes it or begins another.
  void leave_stage(Job& job);
  void resume_stage(Job& job);
  void begin_waiting(Job& job, Stage stage, Placement claim = {});
  void begin_running(Job& job, const Placement& placement);
  void set_wait_alarms(Job& job);
  void set_run_alarms(Job& job);
  bool is_past(Job& job, Alarm alarm, std::optional<Time> moment);
  void vacate(Job& job);
  void wait_for_a_size(Job& job);
  void leave(Job& job);
  void restrain(Job& job);
  void inherit_courses(const State& earlier);
  void inherit_readings(const State& earlier);

  std::vector<JobId> take_due(Alarm alarm);
  void sound_alarms();
  void follow_the_site(Plan& plan);
  void widen_changes();
  void renew_admission();
  bool act_in_order(Plan& plan, int most_actions);
  void begin_round(Plan& plan);
  void carry_out(Action action, Plan& plan);
  void claim(Action action, Millis lead, Plan& plan);
  void start(Job& job, Placement placement, Plan& plan);
  void settle_claims(Plan& plan);
  void settle_claim(Job& job, Plan& plan);
  void evict(const Victim& victim, std::int64_t beneficiary, Plan& plan);
  void grow(Plan& plan);
  void check(const Job& job, const Placement& placement) const;
  void begin_steering(Plan& plan);
  void end_steering(Plan& plan);

  // sizing/drafts.cpp
  void redraw(const Redraw& change, Millis lead, std::optional<Plan::Cause> cause);
  void drop_draft(Job& job);
  void settle_for_less(Plan& plan);
  void give_out_leftovers();
  void announce_drafts(Plan& plan);
  void announce_resize(Job& job, Plan& plan);
  bool take_new_size(Job& job);

  // sizing/promises.cpp
  void enrol(Job& job, const JobRequest& request, const Past& past);
  void lose_protection(Job& job, Risk risk);
  void promise(Job& job, Plan& plan);
  void review_course(Job& job);
  void review_courses();
  void redeem_pledges(Plan& plan);
  bool redeem_early(Job& job, Plan& plan);
  void take_footing(Job& job, Footing footing, Plan& plan);
  bool serve_deadlines(Turn turn, Plan& plan);
  void make_pledges(Plan& plan);
  void keep_pledge(Job& job, Pledge pledge, Plan& plan);
  void tell_of_risks(Plan& plan);

  State state_;
  std::shared_ptr<Admission> admission_;
  Placer placer_;
  Checker checker_;
  Picker picker_;
  std::vector<JobId> restrained_;
  std::set<JobId> doubtful_claims_;  // new, or waiting for room in the queues and not for a place
  bool may_grow_ = false;
  bool steering_due_ = false;  // sizes and deadlines have not been looked at since the last change
  std::set<NodeId> changed_for_sizes_;
  std::map<JobId, int> footings_;  // that each has taken since drafts were last announced
};

}  // namespace allot
