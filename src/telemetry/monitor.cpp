#include "telemetry/monitor.hpp"

#include <nlohmann/json.hpp>

namespace allot::telemetry {
namespace {

constexpr std::size_t most_past_jobs = 500;

}  // namespace

void Monitor::observe(const Run& run, Time now) {
  auto entry = patients_.find(run.id);
  if (entry == patients_.end() && series_.contains(run.id)) std::erase(past_, run.id);
  if (entry == patients_.end() || entry->second.tag != run.tag)
    entry = patients_.insert_or_assign(run.id, Patient{run.tag, Watch(*settings_)}).first;
  Patient& patient = entry->second;
  patient.reading = run.reading();
  patient.seen_at = now;
  series_.try_emplace(run.id, settings_->interval, points_).first->second.add(patient.reading, now);
  patient.watch.observe(run, patient.reading, now);
  for (const FindingKind kind : job_findings) judge(kind, run, patient);
}

void Monitor::judge(FindingKind kind, const Run& run, Patient& patient) {
  const Finding::Key key{kind, std::to_string(run.id)};
  const bool open = casebook_->open().contains(key);
  const Verdict verdict = patient.watch.judge(kind);
  const Time now = patient.seen_at;
  if (!open && verdict == Verdict::holds) casebook_->raise(patient.watch.draft(kind, run), now);
  if (!open || verdict != Verdict::clear) {
    patient.clear_since.erase(kind);
  } else if (now - patient.clear_since.try_emplace(kind, now).first->second >=
             settings_->clear_after) {
    casebook_->close(key, "that has passed", now);
  }
}

void Monitor::keep_only(const std::function<bool(JobId)>& holds_resources, Time now) {
  std::erase_if(patients_, [&](const auto& entry) {
    if (holds_resources(entry.first)) return false;
    past_.push_back(entry.first);
    return true;
  });
  for (; past_.size() > most_past_jobs; past_.pop_front()) series_.erase(past_.front());
  casebook_->close_if(
      [&](const Finding& finding) {
        return finding.job && !holds_resources(*finding.job) ? "the job has stopped" : "";
      },
      now);
}

Reading Monitor::reading_of(JobId job, Time now) const {
  const auto found = patients_.find(job);
  const bool fresh =
      found != patients_.end() && now - found->second.seen_at <= settings_->stale_after();
  return fresh ? found->second.reading : Reading{};
}

Json Monitor::series_view(JobId job) const {
  const auto found = series_.find(job);
  return found == series_.end() ? Series(settings_->interval, points_).view()
                                : found->second.view();
}

}  // namespace allot::telemetry
