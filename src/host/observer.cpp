#include "host/observer.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "core/inspection.hpp"
#include "host/gpu/fault_findings.hpp"
#include "host/gpu/spread.hpp"
#include "journal/event.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

using telemetry::Figure;
using telemetry::Reading;

constexpr std::size_t points_a_job = 512;

// Of a service: all its crews' disk traffic, and the worst of their stalls.
void add_host_figures(const Reading& crew, Reading& all) {
  for (const auto member :
       {&Reading::disk_read_bytes_per_second, &Reading::disk_write_bytes_per_second}) {
    if (const Figure rate = crew.*member) all.*member = (all.*member).value_or(0) + *rate;
  }
  all.cpu_pressure = std::max(all.cpu_pressure, crew.cpu_pressure);
  all.io_pressure = std::max(all.io_pressure, crew.io_pressure);
}

std::string reserved_cpus(const JobRecord& job) {
  const Millicores cpus = job.reserved().cpus;
  if (!cpus.any()) return "no CPUs, so it gets only those that others leave";
  return format_thousandths(cpus.value) + (cpus.value == 1000 ? " CPU" : " CPUs");
}

}  // namespace

Observer::Observer(EventLoop& loop, Site& site, Jobs& jobs, Outages& outages, Warden& warden)
    : site_(&site),
      jobs_(&jobs),
      outages_(&outages),
      patrol_(warden.patrol()),
      gauges_(site),
      casebook_(loop, site.settings.config.monitoring, desk()),
      monitor_(site.settings.config.monitoring, casebook_, points_a_job),
      timer_(loop, [this] { begin_survey(); }),
      surveyor_(loop),
      power_(loop) {
  if (Patrol* patrol = warden.patrol()) {
    patrol->on_sample = [this](std::size_t gpu, const Sample& sample, const Occupancy& occupancy) {
      gauges_.observe(gpu, sample, occupancy);
    };
  }
}

telemetry::Casebook::Desk Observer::desk() {
  return {[this](const char* event, const telemetry::Finding& finding) { record(event, finding); },
          [this](const std::string& name, const Json& value) { site_->logbook.keep(name, value); },
          [this](const std::string& name) { return site_->logbook.kept(name); },
          [this](const std::string& /*node*/) { return site_->node().labels; }};
}

void Observer::record(const char* event, const telemetry::Finding& finding) {
  const Time now = site_->now();
  site_->logbook.record(finding.job
                            ? make_event(now, event, finding.job_name,
                                         {{"id", *finding.job}, {"uid", std::stoul(finding.owner)}})
                            : plain_event(now, event),
                        scheduler_actor, event_fields(finding));
}

std::vector<const JobRecord*> Observer::holders() const {
  std::vector<const JobRecord*> all;
  for (const JobId id : placed_jobs(site_->scheduler.state())) {
    const auto job = jobs_->live().find(id);
    if (job != jobs_->live().end() && job->second.holds_resources()) all.push_back(&job->second);
  }
  return all;
}

void Observer::feed_scheduler() {
  // The feed tells of throttling only once an interval. One machine's GPUs are few enough to be
  // looked at before each decision.
  for (std::size_t gpu = 0; patrol_ && gpu < site_->node().gpus.size(); ++gpu)
    site_->scheduler.set_throttled({0, gpu}, reading_of(Target{0, gpu}).is_throttled());
  telemetry::PowerFeed::ReadGauge read;
  if (patrol_)
    read = [this](const Target& gpu) {
      return telemetry::PowerFeed::Gauge{reading_of(gpu), gauges_.draw_of(gpu.gpu.value_or(0))};
    };
  power_.tend(site_->scheduler, site_->settings.config, site_->now(), read);
}

void Observer::tend() {
  Logbook& logbook = site_->logbook;
  if (const std::optional<Survey> survey = std::exchange(survey_, {})) observe(*survey);
  // Jobs and GPUs change their states only with an event.
  if (events_seen_ != logbook.events_recorded()) follow_changes();
  events_seen_ = logbook.events_recorded();
  const Millis interval = site_->settings.config.monitoring.interval;
  if (has_subjects_ && due_.value_or(end_of_time) > site_->now() + interval) {
    due_ = site_->now() + interval;
    timer_.set(interval.value);
  }
  if (casebook_.save()) logbook.after_commit([this] { casebook_.announce(); });
}

void Observer::follow_changes() {
  mind_faulty_gpus(*site_, *outages_, patrol_, casebook_);
  std::set<JobId> holding;
  std::map<JobId, Subject> subjects;
  for (const JobRecord* job : holders()) {
    holding.insert(public_id(job->id));
    subjects.insert(subjects_.extract(job->id));
  }
  subjects_ = std::move(subjects);
  has_subjects_ = patrol_ != nullptr || (!holding.empty() && site_->confinement.root());
  monitor_.keep_only([&](JobId job) { return holding.contains(job); }, date());
}

void Observer::begin_survey() {
  due_.reset();
  if (!has_subjects_) return;
  // A survey that is stuck must not hold up what the GPUs tell.
  if (std::exchange(surveying_, true)) {
    survey_.emplace();
    return;
  }
  std::map<std::string, Cgroup> cgroups;
  for (const JobRecord* job : holders()) {
    if (job->cgroup) cgroups[job->tag] = job->cgroup;
  }
  const std::string sysfs = patrol_ ? site_->settings.config.monitoring.sysfs : "";
  surveyor_.run([this, cgroups, sysfs]() -> Worker::Sequel {
    Survey survey;
    for (const auto& [tag, cgroup] : cgroups) survey[tag] = consumption_of(cgroup);
    return [this, survey,
            errors = sysfs.empty() ? InfinibandErrors{} : read_infiniband_errors(sysfs)] {
      surveying_ = false;
      survey_ = survey;
      gauges_.observe(errors);
    };
  });
}

void Observer::observe(const Survey& survey) {
  std::map<JobId, telemetry::Run> runs;
  for (const JobRecord* job : holders()) add_to_run(*job, survey, runs[public_id(job->id)]);
  for (const auto& [id, run] : runs) monitor_.observe(run, date());
}

void Observer::add_to_run(const JobRecord& job, const Survey& survey, telemetry::Run& run) {
  if (run.id == 0) {
    run = {.id = public_id(job.id),
           .name = job.spec.name,
           .user = job.spec.user,
           .owner = owner_of(job),
           .ready = true,
           .node = site_->node().name,
           .cpus = reserved_cpus(job)};
  }
  run.tag += job.tag;
  run.ready = run.ready && job.state == JobState::running;
  if (run.spread.empty()) run.spread = needless_spread(job, site_->inventory);

  Subject& subject = subjects_[job.id];
  if (subject.tag != job.tag) subject = {job.tag};
  const std::vector<telemetry::Stake> stakes = gauges_.take_stakes(job);
  subject.idle.observe(job.state == JobState::running ? stakes : std::vector<telemetry::Stake>{});
  run.stakes.insert(run.stakes.end(), stakes.begin(), stakes.end());
  const auto counted = survey.find(job.tag);
  if (counted == survey.end()) return;
  if (const std::optional<Consumption> before = std::exchange(subject.consumption, counted->second))
    add_host_figures(rates_between(*before, counted->second), run.host);
}

bool Observer::is_idle(JobId job) const {
  const auto subject = subjects_.find(job);
  const auto record = jobs_->live().find(job);
  return subject != subjects_.end() && record != jobs_->live().end() &&
         record->second.tag == subject->second.tag &&
         subject->second.idle.idle_for() >= site_->settings.config.monitoring.idle_after;
}

Reading Observer::reading_of(const Target& gpu) const {
  return gauges_.reading_of(gpu.gpu.value_or(0));
}

Json Observer::series_view(JobId job) const { return monitor_.series_view(job); }

}  // namespace allot
