#include "sim/simulator.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "core/inspection.hpp"
#include "core/tenure.hpp"
#include "sim/deferrals.hpp"
#include "sim/horizon.hpp"
#include "sim/runs.hpp"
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

class Simulator {
 public:
  Simulator(const Scenario& scenario, const ReplayOptions& options)
      : scenario_(&scenario),
        options_(&options),
        cluster_(scenario.cluster),
        compiler_(cluster_),
        scheduler_(cluster_, make_policy(options.policy, cluster_, compiler_, scenario.jobs),
                   scenario.rules),
        recorder_(scenario, options, scheduler_),
        setting_{&scheduler_, &compiler_, &recorder_, {}, id_of(scenario.jobs.size())},
        wattmeter_(scheduler_, scenario.config.monitoring.sustain),
        deferrals_(scenario),
        horizon_(scenario),
        agenda_(scenario.jobs.size()),
        runs_(scenario, scheduler_, recorder_, agenda_, wattmeter_, horizon_) {
    for (std::size_t job = 0; job < scenario.jobs.size(); ++job)
      agenda_.add({spec(job).submit, Step::Kind::submit, job});
    for (std::size_t event = 0; event < scenario.events.size(); ++event)
      agenda_.add({scenario.events[event].at, Step::Kind::event, event});
    if (scheduler_.state().has_hours) wake_at_ = Time{};
  }

  Replay run() {
    for (std::optional<Time> next = next_instant(); next; next = next_instant()) {
      answer_before(*next);
      look_before(*next);
      recorder_.move_clock(*next);
      while (agenda_.next_time() == now()) take(agenda_.take_first());
      while (const auto release = deferrals_.take(now())) let_go(*release);
      wattmeter_.read(now());
      recorder_.accounts.follow_claims();
      carry_out(scheduler_.decide(now()));
      recorder_.accounts.follow_claims();
      recorder_.result.peak_gpus =
          std::max(recorder_.result.peak_gpus, recorder_.accounts.allocated_gpus());
      if (options_->on_progress) options_->on_progress(progress_, 2 * scenario_->jobs.size());
      if (options_->on_instant) options_->on_instant(now());
    }
    answer_before(end_of_time);
    look_before(end_of_time);
    if (scenario_->until) {
      recorder_.move_clock(*scenario_->until);
      recorder_.mark_end();
    }
    recorder_.result.allocated_gpus = recorder_.accounts.allocated_gpus();
    return std::move(recorder_.result);
  }

 private:
  static JobId id_of(std::size_t job) { return static_cast<JobId>(job); }
  std::size_t index_of(JobId id) const {
    return id < std::ssize(scenario_->jobs) ? static_cast<std::size_t>(id) : setting_.owners.at(id);
  }
  Time now() const { return recorder_.now(); }
  Service* service_of(JobId id) {
    return id < std::ssize(scenario_->jobs) ? nullptr : &services_.at(index_of(id));
  }
  const JobSpec& spec(std::size_t job) const { return scenario_->jobs[job]; }
  Outcome& outcome(std::size_t job) { return recorder_.result.outcomes[job]; }

  std::optional<Time> next_instant() const {
    const Time deferred = std::max(deferrals_.next_time(), now());
    const Time next = std::min(
        {wake_at_.value_or(end_of_time), wattmeter_.next_reading(), deferred, agenda_.next_time()});
    if (next == end_of_time) return std::nullopt;
    const bool over = scenario_->until ? next > *scenario_->until
                                       : next != now() && deferred == end_of_time &&
                                             horizon_.is_past(next, scheduler_, agenda_);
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
    if (recorder_.inquiries.any_before(time))
      recorder_.inquiries.answer_before(time, question(), recorder_.result.outcomes, asking,
                                        deferrals_);
  }

  void look_before(Time next) {
    if (options_->on_rest)
      options_->on_rest({question(), &recorder_.accounts, &recorder_.result, next});
  }

  void take(const Step& step) {
    switch (step.kind) {
      case Step::Kind::submit:
        submit(step.index);
        break;
      case Step::Kind::ready:
        runs_.become_ready(step.index);
        break;
      case Step::Kind::finish:
        recorder_.record("finish", step.index);
        end(step.index, Phase::succeeded);
        break;
      case Step::Kind::stop:
        runs_.stop(step.index, std::nullopt);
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
        recorder_.record(to_string(event.kind), event.target);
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
    recorder_.record("withdraw", Target{node});
    const Json cause{{"for", cluster_.nodes[node].name}, {"rule", "withdraw"}};
    for (const JobId id : jobs_on(scheduler_.state(), {node})) {
      const std::size_t job = index_of(id);
      scheduler_.stopping(id, now());
      if (Service* service = service_of(id)) {
        service->evict(id, cause, by);
        agenda_.set_next(job, Step::Kind::service, now());
        continue;
      }
      if (outcome(job).state != Phase::stopping) runs_.evict(job, cause);
      runs_.kill_by(job, by);
    }
  }

  void change_service(const ScenarioEvent& event) {
    using Kind = ScenarioEvent::Kind;
    const Tenure* tenure = tenure_of(scheduler_.state(), event.target.node);
    if (event.kind == Kind::resume && !event.target.gpu && tenure != nullptr && tenure->withdrawn)
      scheduler_.set_withdrawn(event.target.node, false, now());
    scheduler_.set_in_service(event.target, event.kind == Kind::resume, now());
    recorder_.record(to_string(event.kind), event.target);
    if (event.kind != Kind::fail) return;
    std::set<std::size_t> hit;
    for (const JobId id : jobs_on(scheduler_.state(), event.target)) {
      if (Service* service = service_of(id)) {
        service->fail(id, target_name(event.target, cluster_));
        hit.insert(index_of(id));
      } else {
        runs_.stop(index_of(id), event.target);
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
    agenda_.cancel(job);
    if (const Time next = service.next_change(); next != end_of_time)
      agenda_.set_next(job, Step::Kind::service, next);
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
    recorder_.record("submit", job, [&] { return submit_fields(spec(job)); });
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
    recorder_.record("reject", job, [&] { return Json{{"reason", reason()}}; });
    end(job, Phase::failed);
  }

  void carry_out(Plan plan) {
    for (const NodeId node : plan.shifts)
      recorder_.record(scheduler_.state().tenures.at(node).closed ? "close" : "open", Target{node});
    for (const JobId id : plan.over_time) cancel(index_of(id), "time_limit");
    for (const Plan::Notice& notice : plan.notices) tell(index_of(notice.job), notice);
    for (Plan::Start& planned : plan.starts) {
      deferrals_.note_start(index_of(planned.job));
      if (Service* service = service_of(planned.job)) {
        service->start(planned.job, planned.placement);
        agenda_.set_next(index_of(planned.job), Step::Kind::service, now());
      } else {
        runs_.start(index_of(planned.job), std::move(planned.placement));
      }
    }
    for (Plan::Resize& planned : plan.resizes)
      runs_.resize(index_of(planned.job), std::move(planned.placement),
                   planned.cause ? fields_of(*planned.cause) : Json());
    for (const Plan::Eviction& planned : plan.evictions) {
      if (Service* service = service_of(planned.job)) {
        service->evict(planned.job, fields_of(planned.cause));
        agenda_.set_next(index_of(planned.job), Step::Kind::service, now());
      } else {
        runs_.evict(index_of(planned.job), fields_of(planned.cause));
      }
    }
    for (const JobId id : plan.rejections) {
      const JobSpec& job = spec(index_of(id));
      reject(index_of(id), [&] { return max_wait_reason(job, wait_reason(question(), id, &job)); });
    }
    wake_at_ = plan.wake_at;
  }

  void tell(std::size_t job, const Plan::Notice& notice) {
    recorder_.record(event_of(notice), job, [&] { return notice_fields(notice); });
    outcome(job).at_risk |= notice.risk.has_value();
    if (!notice.risk && !outcome(job).promised) outcome(job).promised = now();
  }

  Json fields_of(const Plan::Cause& cause) const {
    return cause_fields(cause, cause.rule == Rule::hours
                                   ? cluster_.nodes[static_cast<NodeId>(cause.beneficiary)].name
                                   : spec(index_of(cause.beneficiary)).name);
  }

  void cancel(std::size_t job, const char* reason) {
    recorder_.record("cancel", job, [&] { return Json{{"reason", reason}}; });
    end(job, Phase::cancelled);
  }

  void end(std::size_t job, Phase phase) {
    ++progress_;
    horizon_.note_headway(now());
    runs_.vacate(job);
    if (auto service = services_.extract(job)) {
      service.mapped().close();
    } else if (outcome(job).state != Phase::unsubmitted && !deferrals_.hold(job)) {
      scheduler_.end(id_of(job), now());
    }
    deferrals_.note_end(job, phase == Phase::succeeded);
    outcome(job).state = phase;
    outcome(job).end = now();
  }

  const Scenario* scenario_;
  const ReplayOptions* options_;
  Cluster cluster_;
  JobCompiler compiler_;
  Scheduler scheduler_;
  Recorder recorder_;
  Service::Setting setting_;
  Wattmeter wattmeter_;
  Deferrals deferrals_;
  Horizon horizon_;
  Agenda agenda_;
  Runs runs_;
  std::map<std::size_t, Service> services_;  // by job, until each ends
  std::optional<Time> wake_at_;
  std::size_t progress_ = 0;
};

}  // namespace

Replay replay(const Scenario& scenario, const ReplayOptions& options) {
  return Simulator(scenario, options).run();
}

}  // namespace allot
