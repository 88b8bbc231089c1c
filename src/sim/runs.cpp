#include "sim/runs.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "core/sizing/pace.hpp"

namespace allot {
namespace {

// Without `speeds`, work is counted in milliseconds of one replica, which keeps it exact.
double work_of(const JobSpec& job, Millis duration) {
  return duration.real() * (sizes_of(job).empty() ? job.total_replicas() : 1);
}

}  // namespace

Runs::Runs(const Scenario& scenario, Scheduler& scheduler, Recorder& recorder, Agenda& agenda,
           Wattmeter& wattmeter, Horizon& horizon)
    : scenario_(&scenario),
      scheduler_(&scheduler),
      recorder_(&recorder),
      agenda_(&agenda),
      wattmeter_(&wattmeter),
      horizon_(&horizon) {
  runs_.reserve(scenario.jobs.size());
  for (const JobSpec& job : scenario.jobs)
    runs_.push_back({Progress({job.checkpoint, job.startup, job.restart_cost})});
}

Tenancy Runs::tenancy(std::size_t job) const {
  return {use_in(outcome(job).state), spec(job).user, spec(job).queue};
}

double Runs::speed_on(std::size_t job, const Placement& placement) const {
  const Course* course = scheduler_->state().find_course(static_cast<JobId>(job));
  const std::vector<Speed> sizes = course ? sizes_of(spec(job)) : std::vector<Speed>{};
  if (course == nullptr || sizes.empty()) return static_cast<double>(placement.size());
  const Speed& size = sizes.at(size_of(scheduler_->state(), *course, placement));
  outcome(job).size = size.name();
  return size.speed;
}

Json Runs::fields_of(std::size_t job, const Placement& placement) const {
  Json fields{{"replicas", placement_to_json(cluster(), placement)}};
  if (runs_[job].progress.ready_at() > now()) fields["stage"] = "ready";
  return fields;
}

void Runs::start(std::size_t job, Placement placement) {
  if (!outcome(job).start) outcome(job).start = now();
  outcome(job).last_start = now();
  runs_[job].progress.start(now(), speed_on(job, placement));
  recorder_->record("start", job, [&] { return fields_of(job, placement); });
  occupy(job, std::move(placement));
}

void Runs::become_ready(std::size_t job) {
  recorder_->record("ready", job);
  change_state(job, Outcome::State::running);
  plan_work(job);
}

void Runs::resize(std::size_t job, Placement placement, const Json& cause) {
  if (!scheduler_->resized(static_cast<JobId>(job), now())) {
    recorder_->record("stop", job, [] { return Json{{"reason", "resize"}}; });
    runs_[job].progress.stop(now(), false);
    vacate(job);
    outcome(job).state = Outcome::State::waiting;
    return;
  }
  ++outcome(job).resizes;
  runs_[job].progress.resize(now(), speed_on(job, placement));
  recorder_->record("resize", job, [&] {
    Json fields = fields_of(job, placement);
    if (!cause.is_null()) fields.update(cause);
    return fields;
  });
  vacate(job);
  occupy(job, std::move(placement));
}

// Even with no `stop_time` the stop is a step, so that it follows all of the plan's evictions.
void Runs::evict(std::size_t job, const Json& cause) {
  recorder_->record("evict", job, [&] { return cause; });
  ++outcome(job).evictions;
  runs_[job].progress.halt(now());
  change_state(job, Outcome::State::stopping);
  agenda_->set_next(job, Step::Kind::stop, now() + spec(job).stop_time);
}

void Runs::kill_by(std::size_t job, Time by) {
  const std::optional<Step>& step = agenda_->next_of(job);
  if (!step || step->at <= by) return;
  runs_[job].killed = true;
  agenda_->set_next(job, Step::Kind::stop, by);
}

void Runs::stop(std::size_t job, std::optional<Target> failed) {
  recorder_->record("stop", job, [&] {
    return failed ? Json{{"failed", target_name(*failed, cluster())}} : Json();
  });
  Progress& progress = runs_[job].progress;
  const bool unsaved = std::exchange(runs_[job].killed, false) || failed;
  const double saved = progress.saved();
  progress.stop(now(), unsaved);
  if (spec(job).time_limit || (spec(job).duration && progress.saved() > saved))
    horizon_->note_headway(now());
  vacate(job);
  outcome(job).state = Outcome::State::waiting;
  scheduler_->stopped(static_cast<JobId>(job), now(), unsaved);
}

void Runs::occupy(std::size_t job, Placement placement) {
  Outcome& its = outcome(job);
  its.state =
      runs_[job].progress.ready_at() > now() ? Outcome::State::starting : Outcome::State::running;
  its.node = placement[0].node;
  its.replicas = static_cast<int>(placement.size());
  recorder_->accounts.take(placement, tenancy(job));
  runs_[job].placement = std::move(placement);
  if (const auto draw = scenario_->draws.find(spec(job).name); draw != scenario_->draws.end())
    wattmeter_->start(static_cast<JobId>(job), draw->second,
                      std::max(runs_[job].progress.ready_at(), now()));
  plan_work(job);
}

void Runs::vacate(std::size_t job) {
  wattmeter_->stop(static_cast<JobId>(job));
  recorder_->accounts.give_back(std::exchange(runs_[job].placement, {}), tenancy(job));
  agenda_->cancel(job);
}

void Runs::change_state(std::size_t job, Outcome::State state) {
  recorder_->accounts.change_use(runs_[job].placement, tenancy(job), use_in(state));
  outcome(job).state = state;
}

void Runs::plan_work(std::size_t job) {
  const Progress& progress = runs_[job].progress;
  if (outcome(job).state == Outcome::State::starting) {
    agenda_->set_next(job, Step::Kind::ready, progress.ready_at());
  } else if (const std::optional<Millis>& duration = spec(job).duration) {
    agenda_->set_next(job, Step::Kind::finish, progress.finish_at(work_of(spec(job), *duration)));
  }
}

}  // namespace allot
