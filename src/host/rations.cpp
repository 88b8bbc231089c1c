#include "host/rations.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "spec/footprint.hpp"
#include "spec/limits.hpp"
#include "spec/marks.hpp"

namespace allot {

std::size_t bytes_of(const JobSpec& spec, const Submitter& submitter) {
  std::size_t bytes = sizeof(JobRecord) + dump(job_to_json(spec)).size() + submitter.folder.size() +
                      submitter.account.groups.size() * sizeof(gid_t);
  bytes += footprint_of(spec.env) + footprint_of(submitter.environment) + filled_bytes(spec);
  // An array has a few tasks waiting too, each with a copy.
  constexpr std::int64_t copies = 16;
  bytes *= static_cast<std::size_t>(1 + std::min(spec.array.size(), copies));
  return bytes + (spec.params ? spec.params->bytes() : 0);
}

Rations::Rations(const Jobs& jobs) : jobs_(&jobs) {
  for (const auto& [id, job] : jobs.live()) add(job);
}

void Rations::check(const Caller& caller, std::size_t jobs, std::size_t bytes) {
  if (caller.runs_the_server()) return;
  Holding& held = holdings_[caller.account.uid];
  const auto too_many = [&] { return held.jobs.size() + jobs > limits::user_jobs; };
  const auto too_large = [&] { return held.bytes + bytes > limits::user_job_bytes; };
  if (too_many() || too_large()) forget_ended(held);
  if (too_many()) {
    throw OverRation(fmt::format("{} would have {} jobs waiting or running, above the limit of {}",
                                 caller.name, held.jobs.size() + jobs, limits::user_jobs));
  }
  if (too_large()) {
    throw OverRation(fmt::format(
        "the commands and environments of {}'s waiting and running jobs would be above the limit "
        "of {} MiB",
        caller.name, limits::user_job_bytes >> 20));
  }
}

void Rations::check_services(const Caller& caller, std::size_t more) const {
  constexpr std::size_t most = 100;
  std::size_t count = more;
  for (const JobId id : jobs_->services())
    count += jobs_->live().at(id).submitter.account.uid == caller.account.uid ? 1U : 0U;
  if (count <= most || caller.runs_the_server()) return;
  throw OverRation(
      fmt::format("{} would have {} services, above the limit of {}", caller.name, count, most));
}

void Rations::add(const JobRecord& job) {
  if (job.is_crew() || job.task || Caller{job.submitter.account}.runs_the_server()) return;
  Holding& held = holdings_[job.submitter.account.uid];
  held.bytes += held.jobs[job.id] = bytes_of(job.spec, job.submitter);
  if (held.jobs.size() > held.sweep_at) forget_ended(held);
}

std::size_t* Rations::constraints_left(const Caller& caller) {
  if (caller.runs_the_server()) return nullptr;
  return &constraints_left_.try_emplace(caller.account.uid, limits::user_constraints).first->second;
}

void Rations::forget_ended(Holding& holding) const {
  std::erase_if(holding.jobs, [&](const auto& entry) {
    const bool ended = !jobs_->live().contains(entry.first);
    if (ended) holding.bytes -= entry.second;
    return ended;
  });
  holding.sweep_at = 2 * holding.jobs.size() + 16;
}

}  // namespace allot
