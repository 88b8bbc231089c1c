#include "host/pace/timekeeper.hpp"

#include <fmt/format.h>
#include <sys/epoll.h>
#include <sys/inotify.h>
#include <unistd.h>

#include <cmath>
#include <cstring>
#include <nlohmann/json.hpp>

#include "host/pace/progress_file.hpp"
#include "spec/text.hpp"

namespace allot {
namespace {

constexpr Millis time_to_write{10};  // the first sign of a report is often the file's truncation
constexpr Millis shortest_period{250};
constexpr Millis longest_period{5000};
constexpr Millis longest_unrevised{60'000};
// A job still saves and exits after its last report. With nothing allowed for that, every job
// would overrun its corrected estimate, and be told of a risk.
constexpr double wind_up_work = 0.01;
constexpr Millis wind_up_time{2000};

// Sizes mean the same only where each replica has the same.
std::string name_for(const JobSpec& job, uid_t owner) {
  const bool one_slice = job.total_replicas() == 1 && !job.mig.empty();
  const Part part = one_slice ? Part{.gpus = one_gpu} : job.parts().at(0);
  return fmt::format("pace {} {}/{}/{} {}", owner, part.gpus.value, part.gpu_memory.value, part.mig,
                     job.name);
}

}  // namespace

Timekeeper::Timekeeper(EventLoop& loop, Site& site)
    : site_(&site), timer_(loop, [this] { look_at_due(); }) {
  if (const Fd changes{inotify_init1(IN_CLOEXEC | IN_NONBLOCK)})
    changes_.emplace(loop, changes.get(), EPOLLIN, [this] { on_changes(); });
}

void Timekeeper::watch(JobRecord& job) {
  if (job.enclosure.progress.empty()) return;
  look(runs_.try_emplace(job.id, Run{&job}).first->second);
  set_timer();
}

void Timekeeper::finish(JobRecord& job) {
  if (job.enclosure.progress.empty()) return;
  // It may have ended while no server ran.
  if (measure(runs_.try_emplace(job.id, Run{&job}).first->second) && job.interrupted()) revise(job);
  remember(job);
}

void Timekeeper::forget(JobId id) {
  const auto run = runs_.extract(id);
  if (run && changes_) inotify_rm_watch(changes_->fd(), run.mapped().mark);
}

void Timekeeper::on_changes() {
  std::array<char, 4096> bytes{};
  const ssize_t size = read(changes_ ? changes_->fd() : -1, bytes.data(), bytes.size());
  const Time now = site_->now();
  inotify_event event{};
  for (ssize_t at = 0; at < size; at += static_cast<ssize_t>(sizeof event + event.len)) {
    std::memcpy(&event, bytes.data() + at, sizeof event);
    for (auto& [id, run] : runs_) {
      if (run.mark != event.wd && (event.mask & IN_Q_OVERFLOW) == 0) continue;
      const Millis period =
          std::clamp(Millis{(now - run.job->since).value / 20}, shortest_period, longest_period);
      run.due = std::min(run.due, std::max(now + time_to_write, run.looked_at + period));
    }
  }
  set_timer();
}

void Timekeeper::look_at_due() {
  for (auto& [id, run] : runs_) {
    if (run.due <= site_->now()) look(run);
  }
  set_timer();
}

void Timekeeper::set_timer() const {
  Time due = end_of_time;
  for (const auto& [id, run] : runs_) due = std::min(due, run.due);
  if (due != end_of_time) timer_.set((due - site_->now()).value);
}

// One sign of change is enough until the next look, however fast the job writes.
void Timekeeper::look(Run& run) {
  const JobRecord& job = *run.job;
  const Time now = run.looked_at = site_->now();
  if (changes_) {
    run.mark = inotify_add_watch(changes_->fd(), job.enclosure.progress.c_str(),
                                 IN_MODIFY | IN_MOVED_TO | IN_CREATE | IN_ONESHOT | IN_DONT_FOLLOW);
  }
  run.due = run.mark < 0 ? now + longest_period : end_of_time;
  if (!measure(run) || job.is_ending()) return;
  // Each revision costs a new plan and a write to the journal.
  if (now - run.revised_at < std::min(Millis{(now - job.since).value / 10}, longest_unrevised))
    return;
  run.revised_at = now;
  revise(job);
  site_->logbook.save(job);
}

// Returns whether it has come further. The time up to a run's first report is its start.
bool Timekeeper::measure(Run& run) const {
  JobRecord& job = *run.job;
  const ProgressReport report = read_progress_file(job.progress_file(), job.submitter.account.uid);
  if (report.done || !report.problem.empty()) job.pace.problem = report.problem;
  if (!report.done) return false;
  const double done = *report.done;
  job.pace.done = done;
  if (run.last && done == run.last->second) return false;
  const Time now = site_->now();
  const Time at = std::clamp(now - (Millis{wall_clock_ms()} - report.written),
                             std::min(run.last ? run.last->first : job.since, now), now);
  const auto last = std::exchange(run.last, std::pair(at, done));
  if (!last || done < last->second) return true;
  Pace::Spell& spell = job.pace.by_size[size_key(job.spec, job.grants)];
  spell.work += done - last->second;
  spell.time += at - last->first;
  return true;
}

void Timekeeper::revise(const JobRecord& job) const {
  const std::optional<Correction> corrected = correct(job.spec, job.pace.durations());
  if (!corrected) return;
  const bool starts_over =
      !job.holds_resources() && job.spec.checkpoint.kind == Checkpoint::Kind::none;
  const double part = 1 - (starts_over ? 0 : job.pace.done.value_or(0)) + wind_up_work;
  const Millis left = Millis{std::llround(corrected->estimate.real() * part)} + wind_up_time;
  std::vector<double> speeds;
  if (!sizes_of(job.spec).empty()) {
    for (const Speed& size : corrected->speeds) speeds.push_back(size.speed);
  }
  site_->scheduler.revise(job.id, left, speeds, site_->now());
}

Durations Timekeeper::remembered(const JobSpec& job, uid_t owner) const {
  const Json kept = site_->logbook.kept(name_for(job, owner));
  return kept.is_null() ? Durations{} : kept.get<Durations>();
}

// The last job's work may have been larger or smaller than the earlier ones'. A size that both had
// tells by how much.
void Timekeeper::remember(const JobRecord& job) const {
  Durations latest = job.pace.durations();
  if (latest.empty()) return;
  const Durations earlier = remembered(job.spec, job.submitter.account.uid);
  double scale = 1;
  for (const auto& [size, duration] : latest) {
    if (earlier.contains(size)) scale = duration / earlier.at(size);
  }
  for (const auto& [size, duration] : earlier) latest.emplace(size, duration * scale);
  site_->logbook.keep(name_for(job.spec, job.submitter.account.uid), latest);
}

Json Timekeeper::offer(const JobSpec& job, uid_t owner) const {
  const Durations earlier = job.is_service() ? Durations{} : remembered(job, owner);
  const std::optional<Correction> corrected =
      earlier.empty() ? std::nullopt : correct(job, earlier);
  if (!corrected) return nullptr;
  Json offer = to_json(*corrected);
  std::vector<std::string> speeds;
  for (const auto& [size, speed] : offer.at("speeds").items())
    speeds.push_back(fmt::format("{}={}", size, speed.get<double>()));
  offer["flags"] = "--estimate " + offer.at("estimate").get<std::string>() +
                   (speeds.empty() ? "" : " --speeds " + join(speeds, ","));
  return offer;
}

}  // namespace allot
