#include "sim/simulator.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "core/inspection.hpp"
#include "journal/event.hpp"
#include "sim/inquiries.hpp"
#include "sim/progress.hpp"
#include "spec/answer.hpp"
#include "spec/compile.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

using Phase = Outcome::State;

std::unique_ptr<Policy> make_policy(PolicyName name, const Cluster& cluster, JobCompiler& compiler,
                                    const std::vector<JobSpec>& jobs) {
  if (name == PolicyName::allot) return packing_policy(cluster);
  if (name == PolicyName::best_fit) return best_fit_policy(cluster);
  std::vector<Shape> shapes;
  shapes.reserve(jobs.size());
  for (const JobSpec& job : jobs) shapes.push_back(compiler.shape(job));
  return fgd_policy(cluster, shapes);
}

// Something that will happen. Within one instant, steps go in the order of their kinds, and then
// the scheduler decides.
struct Step {
  enum class Kind { ready, finish, stop, submit, event };

  Time at;
  Kind kind;
  std::size_t index;  // of a job, or of one of the scenario's events

  auto operator<=>(const Step&) const = default;
};

// What the simulator knows of a job beyond its outcome.
struct Run {
  OldProgress progress;
  Placement placement;       // empty unless it has resources
  std::optional<Step> next;  // ready, finish or stop
};

Accounts::Use use_in(Phase phase) {
  if (phase == Phase::starting) return Accounts::Use::starting;
  return phase == Phase::running ? Accounts::Use::busy : Accounts::Use::idle;
}

class Simulator {
 public:
  Simulator(const Scenario& scenario, const ReplayOptions& options)
      : scenario_(&scenario),
        options_(&options),
        cluster_(scenario.cluster),
        compiler_(cluster_),
        scheduler_(cluster_, make_policy(options.policy, cluster_, compiler_, scenario.jobs),
                   scenario.rules),
        accounts_(scheduler_),
        inquiries_(scenario, options) {
    result_.outcomes.resize(scenario.jobs.size());
    runs_.reserve(scenario.jobs.size());
    for (std::size_t job = 0; job < scenario.jobs.size(); ++job) {
      runs_.push_back({OldProgress(spec(job))});
      agenda_.insert({spec(job).submit, Step::Kind::submit, job});
    }
    for (std::size_t event = 0; event < scenario.events.size(); ++event)
      agenda_.insert({scenario.events[event].at, Step::Kind::event, event});
  }

  Replay run() {
    for (std::optional<Time> next = next_instant(); next; next = next_instant()) {
      answer_before(*next);
      move_clock(*next);
      while (!agenda_.empty() && agenda_.begin()->at == now_)
        take(agenda_.extract(agenda_.begin()).value());
      accounts_.follow_claims();
      carry_out(scheduler_.decide(now_));
      accounts_.follow_claims();
      result_.peak_gpus = std::max(result_.peak_gpus, accounts_.allocated_gpus());
      if (options_->on_progress) options_->on_progress(progress_, 2 * scenario_->jobs.size());
      if (options_->on_instant) options_->on_instant(now_);
    }
    answer_before(end_of_time);
    if (scenario_->until) {
      move_clock(*scenario_->until);
      mark_end();
    }
    result_.allocated_gpus = accounts_.allocated_gpus();
    return std::move(result_);
  }

 private:
  static JobId id_of(std::size_t job) { return static_cast<JobId>(job); }
  static std::size_t index_of(JobId id) { return static_cast<std::size_t>(id); }
  const JobSpec& spec(std::size_t job) const { return scenario_->jobs[job]; }
  Outcome& outcome(std::size_t job) { return result_.outcomes[job]; }

  std::optional<Time> next_instant() const {
    std::optional<Time> next = wake_at_;
    if (!agenda_.empty() && (!next || agenda_.begin()->at < *next)) next = agenda_.begin()->at;
    if (next && scenario_->until && *next > *scenario_->until) return std::nullopt;
    return next;
  }

  void move_clock(Time to) {
    accounts_.pass(to - now_);
    now_ = to;
  }

  // The replay lasts at least until now. A later wake-up at which nothing happens does not count.
  void mark_end() {
    result_.until = now_;
    result_.gpu_seconds = accounts_.totals();
  }

  // The fields are a function, because most replays write no journal and some fields take work.
  template <class Fields>
  void record(const char* event, std::size_t job, Fields fields) {
    mark_end();
    if (!options_->on_event && !inquiries_.concern(job)) return;
    const Json more = fields();
    if (options_->on_event) options_->on_event(make_event(now_, event, spec(job).name, more));
    if (inquiries_.concern(job)) inquiries_.hear(job, event, more, now_);
  }
  void record(const char* event, std::size_t job) {
    record(event, job, [] { return Json(); });
  }

  JobLabel label() const {
    return [this](JobId id) { return spec(index_of(id)).name; };
  }

  Question question() { return {&scheduler_, &compiler_, label(), format_duration, now_}; }

  void answer_before(Time time) {
    if (inquiries_.any_before(time)) inquiries_.answer_before(time, question(), result_.outcomes);
  }

  void take(const Step& step) {
    switch (step.kind) {
      case Step::Kind::submit:
        submit(step.index);
        break;
      case Step::Kind::ready:
        record("ready", step.index);
        change_phase(step.index, Phase::running);
        plan_work(step.index);
        break;
      case Step::Kind::finish:
        record("finish", step.index);
        end(step.index, Phase::succeeded);
        break;
      case Step::Kind::stop:
        stop(step.index, std::nullopt);
        break;
      case Step::Kind::event:
        apply(scenario_->events[step.index]);
        break;
    }
  }

  void apply(const ScenarioEvent& event) {
    using Kind = ScenarioEvent::Kind;
    if (event.kind == Kind::cancel) {
      if (!outcome(event.job).end) cancel(event.job, "cancelled");
      return;
    }
    mark_end();
    if (options_->on_event) {
      const char* name =
          std::array{"cancel", "drain", "resume", "fail"}.at(static_cast<std::size_t>(event.kind));
      options_->on_event(hardware_event(now_, name, cluster_, event.target));
    }
    scheduler_.set_in_service(event.target, event.kind == Kind::resume, now_);
    accounts_.touch(event.target.node);
    if (event.kind != Kind::fail) return;
    for (const JobId id : jobs_on(scheduler_.state(), event.target))
      stop(index_of(id), event.target);
  }

  void submit(std::size_t job) {
    ++progress_;
    record("submit", job, [&] { return submit_fields(spec(job)); });
    if (const std::optional<std::string> above = above_max(scenario_->config, spec(job))) {
      reject(job, [&] { return *above; });
      return;
    }
    const JobRequest request = compiler_.request(id_of(job), spec(job), now_);
    if (const std::optional<Refusal> never = scheduler_.never_runs(request)) {
      reject(job, [&] { return describe(*never, cluster_, label(), &spec(job)); });
      return;
    }
    scheduler_.submit(request, now_);
    outcome(job).state = Phase::waiting;
  }

  template <class Reason>
  void reject(std::size_t job, Reason reason) {
    record("reject", job, [&] { return Json{{"reason", reason()}}; });
    end(job, Phase::failed);
  }

  void carry_out(Plan plan) {
    for (const JobId id : plan.over_time) cancel(index_of(id), "time_limit");
    for (Plan::Start& planned : plan.starts)
      start(index_of(planned.job), std::move(planned.placement));
    for (Plan::Resize& planned : plan.resizes)
      resize(index_of(planned.job), std::move(planned.placement), planned.cause);
    for (const Plan::Eviction& planned : plan.evictions)
      evict(index_of(planned.job), planned.cause);
    for (const JobId id : plan.rejections) {
      const JobSpec& job = spec(index_of(id));
      reject(index_of(id), [&] { return max_wait_reason(job, wait_reason(question(), id, &job)); });
    }
    wake_at_ = plan.wake_at;
  }

  Json fields_of(const Plan::Cause& cause) const {
    return cause_fields(cause, spec(index_of(cause.beneficiary)).name);
  }

  void start(std::size_t job, Placement placement) {
    record("start", job,
           [&] { return Json{{"replicas", placement_to_json(cluster_, placement)}}; });
    if (!outcome(job).start) outcome(job).start = now_;
    outcome(job).last_start = now_;
    runs_[job].progress.start(now_, static_cast<int>(placement.size()));
    occupy(job, std::move(placement));
  }

  void resize(std::size_t job, Placement placement, const std::optional<Plan::Cause>& cause) {
    record("resize", job, [&] {
      Json fields{{"replicas", placement_to_json(cluster_, placement)}};
      if (cause) fields.update(fields_of(*cause));
      return fields;
    });
    vacate(job);
    runs_[job].progress.resize(now_, static_cast<int>(placement.size()));
    occupy(job, std::move(placement));
    scheduler_.resized(id_of(job), now_);
  }

  // Even with no `stop_time` the stop is a step, so that it follows all of the plan's evictions.
  void evict(std::size_t job, const Plan::Cause& cause) {
    record("evict", job, [&] { return fields_of(cause); });
    ++outcome(job).evictions;
    runs_[job].progress.halt(now_);
    change_phase(job, Phase::stopping);
    set_next(job, Step::Kind::stop, now_ + spec(job).stop_time);
  }

  void stop(std::size_t job, std::optional<Target> failed) {
    record("stop", job,
           [&] { return failed ? Json{{"failed", target_name(*failed, cluster_)}} : Json(); });
    runs_[job].progress.stop(now_, failed.has_value());
    vacate(job);
    outcome(job).state = Phase::waiting;
    scheduler_.stopped(id_of(job), now_);
  }

  void cancel(std::size_t job, const char* reason) {
    record("cancel", job, [&] { return Json{{"reason", reason}}; });
    end(job, Phase::cancelled);
  }

  void end(std::size_t job, Phase phase) {
    ++progress_;
    vacate(job);
    if (outcome(job).state != Phase::unsubmitted) scheduler_.end(id_of(job), now_);
    outcome(job).state = phase;
    outcome(job).end = now_;
  }

  void occupy(std::size_t job, Placement placement) {
    Outcome& now = outcome(job);
    now.state = runs_[job].progress.ready_at() > now_ ? Phase::starting : Phase::running;
    now.node = placement[0].node;
    now.replicas = static_cast<int>(placement.size());
    accounts_.take(placement, use_in(now.state));
    runs_[job].placement = std::move(placement);
    plan_work(job);
  }

  void vacate(std::size_t job) {
    accounts_.give_back(std::exchange(runs_[job].placement, {}), use_in(outcome(job).state));
    set_next(job, Step::Kind::stop, std::nullopt);
  }

  void change_phase(std::size_t job, Phase phase) {
    accounts_.change_use(runs_[job].placement, use_in(outcome(job).state), use_in(phase));
    outcome(job).state = phase;
  }

  void plan_work(std::size_t job) {
    const OldProgress& progress = runs_[job].progress;
    if (outcome(job).state == Phase::starting) {
      set_next(job, Step::Kind::ready, progress.ready_at());
    } else {
      set_next(job, Step::Kind::finish, progress.finish_at());
    }
  }

  // Replaces the job's next step. With no time, it has none.
  void set_next(std::size_t job, Step::Kind kind, std::optional<Time> at) {
    std::optional<Step>& next = runs_[job].next;
    if (next) agenda_.erase(*next);
    next.reset();
    if (at) agenda_.insert(next.emplace(Step{*at, kind, job}));
  }

  const Scenario* scenario_;
  const ReplayOptions* options_;
  Cluster cluster_;
  JobCompiler compiler_;
  Scheduler scheduler_;
  Accounts accounts_;
  Inquiries inquiries_;
  std::vector<Run> runs_;  // by job
  std::set<Step> agenda_;
  Time now_;
  std::optional<Time> wake_at_;
  std::size_t progress_ = 0;
  Replay result_;
};

}  // namespace

PolicyName read_policy_name(const Value& value) {
  const std::string name = join(split(lower(value.as_text()), "-_ "), "");
  if (name == "allot") return PolicyName::allot;
  if (name == "bestfit") return PolicyName::best_fit;
  if (name == "fgd") return PolicyName::fgd;
  value.fail("is none of allot, best-fit, fgd");
}

const char* to_string(PolicyName policy) {
  return std::array{"allot", "best-fit", "fgd"}.at(static_cast<std::size_t>(policy));
}

const char* to_string(Outcome::State state) {
  return std::array{"unsubmitted", "waiting",   "starting", "running",
                    "stopping",    "succeeded", "failed",   "cancelled"}
      .at(static_cast<std::size_t>(state));
}

Replay replay(const Scenario& scenario, const ReplayOptions& options) {
  return Simulator(scenario, options).run();
}

}  // namespace allot
