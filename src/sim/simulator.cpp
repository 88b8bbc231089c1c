#include "sim/simulator.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "core/inspection.hpp"
#include "core/sizing/pace.hpp"
#include "core/tenure.hpp"
#include "sim/deferrals.hpp"
#include "sim/horizon.hpp"
#include "sim/service.hpp"
#include "sim/wattmeter.hpp"
#include "spec/answer.hpp"
#include "spec/compile.hpp"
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

// Without `speeds`, work is counted in milliseconds of one replica, which keeps it exact.
double work_of(const JobSpec& job, Millis duration) {
  return duration.real() * (sizes_of(job).empty() ? job.total_replicas() : 1);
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
        log_(scenario, options, scheduler_),
        setting_{&scheduler_, &compiler_, &log_, {}, id_of(scenario.jobs.size())},
        wattmeter_(scheduler_, scenario.config.monitoring.sustain),
        deferrals_(scenario),
        horizon_(scenario) {
    runs_.reserve(scenario.jobs.size());
    for (std::size_t job = 0; job < scenario.jobs.size(); ++job) {
      runs_.push_back(
          {Progress({spec(job).checkpoint, spec(job).startup, spec(job).restart_cost})});
      agenda_.insert({spec(job).submit, Step::Kind::submit, job});
    }
    for (std::size_t event = 0; event < scenario.events.size(); ++event)
      agenda_.insert({scenario.events[event].at, Step::Kind::event, event});
    if (scheduler_.state().has_hours) wake_at_ = Time{};
  }

  Replay run() {
    for (std::optional<Time> next = next_instant(); next; next = next_instant()) {
      answer_before(*next);
      look_before(*next);
      log_.move_clock(*next);
      while (!agenda_.empty() && agenda_.begin()->at == now())
        take(agenda_.extract(agenda_.begin()).value());
      while (const auto release = deferrals_.take(now())) let_go(*release);
      wattmeter_.read(now());
      log_.accounts.follow_claims();
      carry_out(scheduler_.decide(now()));
      log_.accounts.follow_claims();
      log_.result.peak_gpus = std::max(log_.result.peak_gpus, log_.accounts.allocated_gpus());
      if (options_->on_progress) options_->on_progress(progress_, 2 * scenario_->jobs.size());
      if (options_->on_instant) options_->on_instant(now());
    }
    answer_before(end_of_time);
    look_before(end_of_time);
    if (scenario_->until) {
      log_.move_clock(*scenario_->until);
      log_.mark_end();
    }
    log_.result.allocated_gpus = log_.accounts.allocated_gpus();
    return std::move(log_.result);
  }

 private:
  static JobId id_of(std::size_t job) { return static_cast<JobId>(job); }
  std::size_t index_of(JobId id) const {
    return id < std::ssize(runs_) ? static_cast<std::size_t>(id) : setting_.owners.at(id);
  }
  Time now() const { return log_.now(); }
  Service* service_of(JobId id) {
    return id < std::ssize(runs_) ? nullptr : &services_.at(index_of(id));
  }
  const JobSpec& spec(std::size_t job) const { return scenario_->jobs[job]; }
  Tenancy tenant(std::size_t job, Phase phase) const {
    return {use_in(phase), spec(job).user, spec(job).queue};
  }
  Outcome& outcome(std::size_t job) { return log_.result.outcomes[job]; }

  std::optional<Time> next_instant() const {
    const Time deferred = std::max(deferrals_.next_time(), now());
    const Time next = std::min({wake_at_.value_or(end_of_time), wattmeter_.next_reading(), deferred,
                                agenda_.empty() ? end_of_time : agenda_.begin()->at});
    if (next == end_of_time) return std::nullopt;
    const bool over = scenario_->until ? next > *scenario_->until
                                       : next != now() && deferred == end_of_time &&
                                             horizon_.is_past(next, scheduler_, agenda_, runs_);
    return over ? std::nullopt : std::optional(next);
  }

  JobLabel label() const {
    return [this](JobId id) { return spec(index_of(id)).name; };
  }

  Question question() { return {&scheduler_, &compiler_, label(), format_duration, now()}; }

  void answer_before(Time time) {
    const auto asking = [this](std::size_t job) {
      const auto service = services_.find(job);
      return service == services_.end() ? std::optional(id_of(job)) : service->second.asking();
    };
    if (log_.inquiries.any_before(time))
      log_.inquiries.answer_before(time, question(), log_.result.outcomes, asking, deferrals_);
  }

  void look_before(Time next) {
    if (options_->on_rest) options_->on_rest({question(), &log_.accounts, &log_.result, next});
  }

  void take(const Step& step) {
    switch (step.kind) {
      case Step::Kind::submit:
        submit(step.index);
        break;
      case Step::Kind::ready:
        log_.record("ready", step.index);
        change_phase(step.index, Phase::running);
        plan_work(step.index);
        break;
      case Step::Kind::finish:
        log_.record("finish", step.index);
        end(step.index, Phase::succeeded);
        break;
      case Step::Kind::stop:
        stop(step.index, std::nullopt);
        break;
      case Step::Kind::service:
        tend(step.index);
        break;
      case Step::Kind::event:
        apply(scenario_->events[step.index]);
        break;
    }
  }

  void apply(const ScenarioEvent& event) {
    using Kind = ScenarioEvent::Kind;
    switch (event.kind) {
      case Kind::cancel:
        if (!outcome(event.job).end) cancel(event.job, "cancelled");
        break;
      case Kind::meter:
        wattmeter_.read_meter(event.budget, event.draw, now());
        break;
      case Kind::throttle:
      case Kind::unthrottle:
        wattmeter_.throttle(event.target, event.kind == Kind::throttle);
        log_.record(to_string(event.kind), event.target);
        break;
      case Kind::withdraw:
        withdraw(event.target.node, now() + event.grace);
        break;
      default:
        change_service(event);
    }
  }

  void withdraw(NodeId node, Time by) {
    scheduler_.set_withdrawn(node, true, now());
    log_.record("withdraw", Target{node});
    const Json cause{{"for", cluster_.nodes[node].name}, {"rule", "withdraw"}};
    for (const JobId id : jobs_on(scheduler_.state(), {node})) {
      const std::size_t job = index_of(id);
      scheduler_.stopping(id, now());
      if (Service* service = service_of(id)) {
        service->evict(id, cause, by);
        set_next(job, Step::Kind::service, now());
        continue;
      }
      if (outcome(job).state != Phase::stopping) evict(job, cause);
      if (const std::optional<Step> stop = runs_[job].next; stop && stop->at > by) {
        runs_[job].killed = true;
        set_next(job, Step::Kind::stop, by);
      }
    }
  }

  void change_service(const ScenarioEvent& event) {
    using Kind = ScenarioEvent::Kind;
    const Tenure* tenure = tenure_of(scheduler_.state(), event.target.node);
    if (event.kind == Kind::resume && !event.target.gpu && tenure != nullptr && tenure->withdrawn)
      scheduler_.set_withdrawn(event.target.node, false, now());
    scheduler_.set_in_service(event.target, event.kind == Kind::resume, now());
    log_.record(to_string(event.kind), event.target);
    if (event.kind != Kind::fail) return;
    std::set<std::size_t> hit;
    for (const JobId id : jobs_on(scheduler_.state(), event.target)) {
      if (Service* service = service_of(id)) {
        service->fail(id, target_name(event.target, cluster_));
        hit.insert(index_of(id));
      } else {
        stop(index_of(id), event.target);
      }
    }
    for (const std::size_t job : hit) tend(job);
  }

  void tend(std::size_t job) {
    Service& service = services_.at(job);
    if (service.is_past_its_limit()) {
      cancel(job, "time_limit");
      return;
    }
    service.tend();
    const Time next = service.next_change();
    set_next(job, Step::Kind::service, next == end_of_time ? std::nullopt : std::optional(next));
  }

  JobRequest request_of(std::size_t job) {
    JobRequest request = compiler_.request(id_of(job), spec(job), now());
    if (const auto& deadline = spec(job).deadline)
      request.terms.deadline = deadline->at(spec(job).submit, {});
    // Nothing is killed in a replay, so promises must allow for all the time that it takes.
    request.stop_grace = std::max(request.stop_grace, spec(job).stop_time);
    return request;
  }

  void submit(std::size_t job) {
    ++progress_;
    log_.record("submit", job, [&] { return submit_fields(spec(job)); });
    if (const std::optional<std::string> above = above_max(scenario_->config, spec(job))) {
      reject(job, [&] { return *above; });
      return;
    }
    const JobRequest request = request_of(job);
    if (const std::optional<Refusal> never = scheduler_.never_runs(request)) {
      reject(job, [&] { return describe(*never, cluster_, label(), &spec(job)); });
      return;
    }
    outcome(job).state = Phase::waiting;
    if (deferrals_.concern(job)) {
      deferrals_.add(job, scheduler_.take_ranks(1));
    } else {
      enter(job, request);
    }
  }

  void let_go(const Deferrals::Release& release) {
    if (release.missed) {
      cancel(release.job, "dependency");
      return;
    }
    horizon_.note_headway(now());
    JobRequest request = request_of(release.job);
    request.rank = release.rank;
    enter(release.job, request);
  }

  void enter(std::size_t job, const JobRequest& request) {
    if (spec(job).is_service()) {
      services_.try_emplace(job, setting_, spec(job), job);
      tend(job);
    } else {
      scheduler_.submit(request, now());
    }
  }

  template <class Reason>
  void reject(std::size_t job, Reason reason) {
    log_.record("reject", job, [&] { return Json{{"reason", reason()}}; });
    end(job, Phase::failed);
  }

  void carry_out(Plan plan) {
    for (const NodeId node : plan.shifts)
      log_.record(scheduler_.state().tenures.at(node).closed ? "close" : "open", Target{node});
    for (const JobId id : plan.over_time) cancel(index_of(id), "time_limit");
    for (const Plan::Notice& notice : plan.notices) tell(index_of(notice.job), notice);
    for (Plan::Start& planned : plan.starts) {
      deferrals_.note_start(index_of(planned.job));
      if (Service* service = service_of(planned.job)) {
        service->start(planned.job, planned.placement);
        set_next(index_of(planned.job), Step::Kind::service, now());
      } else {
        start(index_of(planned.job), std::move(planned.placement));
      }
    }
    for (Plan::Resize& planned : plan.resizes)
      resize(index_of(planned.job), std::move(planned.placement), planned.cause);
    for (const Plan::Eviction& planned : plan.evictions) {
      if (Service* service = service_of(planned.job)) {
        service->evict(planned.job, fields_of(planned.cause));
        set_next(index_of(planned.job), Step::Kind::service, now());
      } else {
        evict(index_of(planned.job), fields_of(planned.cause));
      }
    }
    for (const JobId id : plan.rejections) {
      const JobSpec& job = spec(index_of(id));
      reject(index_of(id), [&] { return max_wait_reason(job, wait_reason(question(), id, &job)); });
    }
    wake_at_ = plan.wake_at;
  }

  void tell(std::size_t job, const Plan::Notice& notice) {
    log_.record(event_of(notice), job, [&] { return notice_fields(notice); });
    outcome(job).at_risk |= notice.risk.has_value();
    if (!notice.risk && !outcome(job).promised) outcome(job).promised = now();
  }

  // Notes its size, too.
  double speed_on(std::size_t job, const Placement& placement) {
    const Course* course = scheduler_.state().find_course(id_of(job));
    const std::vector<Speed> sizes = course ? sizes_of(spec(job)) : std::vector<Speed>{};
    if (course == nullptr || sizes.empty()) return static_cast<double>(placement.size());
    const Speed& size = sizes.at(size_of(scheduler_.state(), *course, placement));
    outcome(job).size = size.name();
    return size.speed;
  }

  Json fields_of(const Plan::Cause& cause) const {
    return cause_fields(cause, cause.rule == Rule::hours
                                   ? cluster_.nodes[static_cast<NodeId>(cause.beneficiary)].name
                                   : spec(index_of(cause.beneficiary)).name);
  }

  Json fields_of(std::size_t job, const Placement& placement) const {
    Json fields{{"replicas", placement_to_json(cluster_, placement)}};
    if (runs_[job].progress.ready_at() > now()) fields["stage"] = "ready";
    return fields;
  }

  void start(std::size_t job, Placement placement) {
    if (!outcome(job).start) outcome(job).start = now();
    outcome(job).last_start = now();
    runs_[job].progress.start(now(), speed_on(job, placement));
    log_.record("start", job, [&] { return fields_of(job, placement); });
    occupy(job, std::move(placement));
  }

  void resize(std::size_t job, Placement placement, const std::optional<Plan::Cause>& cause) {
    if (!scheduler_.resized(id_of(job), now())) {
      log_.record("stop", job, [] { return Json{{"reason", "resize"}}; });
      runs_[job].progress.stop(now(), false);
      vacate(job);
      outcome(job).state = Phase::waiting;
      return;
    }
    ++outcome(job).resizes;
    runs_[job].progress.resize(now(), speed_on(job, placement));
    log_.record("resize", job, [&] {
      Json fields = fields_of(job, placement);
      if (cause) fields.update(fields_of(*cause));
      return fields;
    });
    vacate(job);
    occupy(job, std::move(placement));
  }

  // Even with no `stop_time` the stop is a step, so that it follows all of the plan's evictions.
  void evict(std::size_t job, const Json& cause) {
    log_.record("evict", job, [&] { return cause; });
    ++outcome(job).evictions;
    runs_[job].progress.halt(now());
    change_phase(job, Phase::stopping);
    set_next(job, Step::Kind::stop, now() + spec(job).stop_time);
  }

  void stop(std::size_t job, std::optional<Target> failed) {
    log_.record("stop", job,
                [&] { return failed ? Json{{"failed", target_name(*failed, cluster_)}} : Json(); });
    Progress& progress = runs_[job].progress;
    const bool unsaved = std::exchange(runs_[job].killed, false) || failed;
    const double saved = progress.saved();
    progress.stop(now(), unsaved);
    if (spec(job).time_limit || (spec(job).duration && progress.saved() > saved))
      horizon_.note_headway(now());
    vacate(job);
    outcome(job).state = Phase::waiting;
    scheduler_.stopped(id_of(job), now(), unsaved);
  }

  void cancel(std::size_t job, const char* reason) {
    log_.record("cancel", job, [&] { return Json{{"reason", reason}}; });
    end(job, Phase::cancelled);
  }

  void end(std::size_t job, Phase phase) {
    ++progress_;
    horizon_.note_headway(now());
    vacate(job);
    if (auto service = services_.extract(job)) {
      service.mapped().close();
    } else if (outcome(job).state != Phase::unsubmitted && !deferrals_.hold(job)) {
      scheduler_.end(id_of(job), now());
    }
    deferrals_.note_end(job, phase == Phase::succeeded);
    outcome(job).state = phase;
    outcome(job).end = now();
  }

  void occupy(std::size_t job, Placement placement) {
    Outcome& its = outcome(job);
    its.state = runs_[job].progress.ready_at() > now() ? Phase::starting : Phase::running;
    its.node = placement[0].node;
    its.replicas = static_cast<int>(placement.size());
    log_.accounts.take(placement, tenant(job, its.state));
    runs_[job].placement = std::move(placement);
    if (const auto draw = scenario_->draws.find(spec(job).name); draw != scenario_->draws.end())
      wattmeter_.start(id_of(job), draw->second, std::max(runs_[job].progress.ready_at(), now()));
    plan_work(job);
  }

  void vacate(std::size_t job) {
    wattmeter_.stop(id_of(job));
    log_.accounts.give_back(std::exchange(runs_[job].placement, {}),
                            tenant(job, outcome(job).state));
    set_next(job, Step::Kind::stop, std::nullopt);
  }

  void change_phase(std::size_t job, Phase phase) {
    log_.accounts.change_use(runs_[job].placement, tenant(job, outcome(job).state), use_in(phase));
    outcome(job).state = phase;
  }

  void plan_work(std::size_t job) {
    const Progress& progress = runs_[job].progress;
    if (outcome(job).state == Phase::starting) {
      set_next(job, Step::Kind::ready, progress.ready_at());
    } else if (const std::optional<Millis>& duration = spec(job).duration) {
      set_next(job, Step::Kind::finish, progress.finish_at(work_of(spec(job), *duration)));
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
  Recorder log_;
  Service::Setting setting_;
  Wattmeter wattmeter_;
  Deferrals deferrals_;
  Horizon horizon_;
  std::map<std::size_t, Service> services_;  // by job, until each ends
  std::vector<Run> runs_;                    // by job
  Agenda agenda_;
  std::optional<Time> wake_at_;
  std::size_t progress_ = 0;
};

}  // namespace

Replay replay(const Scenario& scenario, const ReplayOptions& options) {
  return Simulator(scenario, options).run();
}

}  // namespace allot
