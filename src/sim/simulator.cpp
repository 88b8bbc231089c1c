#include "sim/simulator.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <set>

#include "journal/event.hpp"
#include "spec/compile.hpp"
#include "spec/explain.hpp"
#include "spec/text.hpp"

namespace allot {
namespace {

using State = Outcome::State;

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
  enum class Kind { ready, finish, submit, cancel };

  Time at;
  Kind kind;
  std::size_t job;

  auto operator<=>(const Step&) const = default;
};

class Simulator {
 public:
  Simulator(const Scenario& scenario, const ReplayOptions& options)
      : scenario_(&scenario),
        options_(&options),
        cluster_(scenario.cluster),
        compiler_(cluster_),
        scheduler_(cluster_, make_policy(options.policy, cluster_, compiler_, scenario.jobs),
                   scenario.config.half_life),
        accounts_(scheduler_) {
    result_.outcomes.resize(scenario.jobs.size());
    for (std::size_t job = 0; job < scenario.jobs.size(); ++job) {
      agenda_.insert({scenario.jobs[job].submit, Step::Kind::submit, job});
    }
    for (const auto& [at, job] : scenario.cancellations)
      agenda_.insert({at, Step::Kind::cancel, job});
  }

  Replay run() {
    for (std::optional<Time> next = next_instant(); next; next = next_instant()) {
      move_clock(*next);
      while (!agenda_.empty() && agenda_.begin()->at == now_)
        take(agenda_.extract(agenda_.begin()).value());
      carry_out(scheduler_.decide(now_));
      result_.peak_gpus = std::max(result_.peak_gpus, accounts_.allocated_gpus());
      if (options_->on_progress) options_->on_progress(progress_, 2 * scenario_->jobs.size());
    }
    move_clock(scenario_->until.value_or(now_));
    result_.until = now_;
    result_.gpu_seconds = accounts_.totals();
    result_.allocated_gpus = accounts_.allocated_gpus();
    return std::move(result_);
  }

 private:
  static JobId id_of(std::size_t job) { return static_cast<JobId>(job); }
  static std::size_t index_of(JobId id) { return static_cast<std::size_t>(id); }
  const JobSpec& spec(std::size_t job) const { return scenario_->jobs[job]; }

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

  // The fields are a function, because most replays write no journal and some fields take work.
  template <class Fields>
  void record(const char* event, std::size_t job, Fields fields) const {
    if (options_->on_event) options_->on_event(make_event(now_, event, spec(job).name, fields()));
  }
  void record(const char* event, std::size_t job) const {
    record(event, job, [] { return Json(); });
  }

  std::string describe(const Refusal& refusal) const {
    return allot::describe(refusal, cluster_, [&](JobId id) { return spec(index_of(id)).name; });
  }

  void take(const Step& step) {
    switch (step.kind) {
      case Step::Kind::submit:
        submit(step.job);
        break;
      case Step::Kind::ready:
        record("ready", step.job);
        become_ready(step.job);
        break;
      case Step::Kind::finish:
        record("finish", step.job);
        end(step.job, State::succeeded);
        break;
      case Step::Kind::cancel:
        if (!result_.outcomes[step.job].end) cancel(step.job, "cancelled");
        break;
    }
  }

  void submit(std::size_t job) {
    ++progress_;
    record("submit", job, [&] { return submit_fields(spec(job)); });
    const JobRequest request = compiler_.request(id_of(job), spec(job), now_);
    if (const std::optional<Refusal> never = scheduler_.never_fits(request.shape)) {
      record("reject", job, [&] { return Json{{"reason", describe(*never)}}; });
      close(job, State::failed);
      return;
    }
    scheduler_.submit(request);
    result_.outcomes[job].state = State::waiting;
  }

  void carry_out(const Plan& plan) {
    for (const JobId id : plan.over_time) cancel(index_of(id), "time_limit");
    for (const Plan::Start& planned : plan.starts) start(index_of(planned.job), planned.placement);
    for (const Plan::Rejection& rejection : plan.rejections) {
      const std::size_t job = index_of(rejection.job);
      record("reject", job, [&] {
        const std::string refusal =
            describe(scheduler_.explain(rejection.shape).value_or(Refusal{}));
        return Json{{"reason", max_wait_reason(spec(job), refusal)}};
      });
      close(job, State::failed);
    }
    wake_at_ = plan.wake_at;
  }

  void start(std::size_t job, const Placement& placement) {
    record("start", job,
           [&] { return Json{{"replicas", placement_to_json(cluster_, placement)}}; });
    result_.outcomes[job] = {.state = State::starting, .start = now_, .node = placement[0].node};
    accounts_.start(placement);
    for (const Step& step : steps_after_start(job)) agenda_.insert(step);
    if (!spec(job).startup.any()) become_ready(job);
  }

  std::vector<Step> steps_after_start(std::size_t job) const {
    const std::optional<Time>& started = result_.outcomes[job].start;
    const JobSpec& declared = spec(job);
    std::vector<Step> steps;
    if (!started) return steps;
    const Time ready = *started + declared.startup;
    if (declared.startup.any()) steps.push_back({ready, Step::Kind::ready, job});
    if (declared.duration) steps.push_back({ready + *declared.duration, Step::Kind::finish, job});
    return steps;
  }

  void become_ready(std::size_t job) {
    result_.outcomes[job].state = State::running;
    accounts_.become_ready(scheduler_.ledger().placement(id_of(job)));
  }

  void cancel(std::size_t job, const char* reason) {
    record("cancel", job, [&] { return Json{{"reason", reason}}; });
    for (const Step& step : steps_after_start(job)) agenda_.erase(step);
    end(job, State::cancelled);
  }

  void end(std::size_t job, State state) {
    const Outcome& outcome = result_.outcomes[job];
    if (outcome.start) {
      accounts_.end(scheduler_.ledger().placement(id_of(job)), outcome.state == State::running);
    }
    scheduler_.end(id_of(job), now_);
    close(job, state);
  }

  void close(std::size_t job, State state) {
    ++progress_;
    result_.outcomes[job].state = state;
    result_.outcomes[job].end = now_;
  }

  const Scenario* scenario_;
  const ReplayOptions* options_;
  Cluster cluster_;
  JobCompiler compiler_;
  Scheduler scheduler_;
  Accounts accounts_;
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
  return std::array{"unsubmitted", "waiting", "starting", "running",
                    "succeeded",   "failed",  "cancelled"}
      .at(static_cast<std::size_t>(state));
}

Replay replay(const Scenario& scenario, const ReplayOptions& options) {
  return Simulator(scenario, options).run();
}

}  // namespace allot
