#include "host/dependencies.hpp"

#include <fmt/format.h>

#include <span>

#include "spec/instants.hpp"
#include "spec/limits.hpp"
#include "spec/text.hpp"

namespace allot {
namespace {

class Resolver {
 public:
  Resolver(const Jobs& jobs, Site& site, JobId own, std::span<const JobSpec> batch)
      : jobs_(&jobs), site_(&site), own_(own), batch_(batch) {}

  // Returns what the first of them that is open waits for.
  std::optional<std::string> resolve(JobSpec& job) const {
    std::optional<std::string> open;
    for (const Dependency& given : std::exchange(job.after, {})) {
      const std::optional<JobRef> ref = JobRef::parse(given.job);
      for (const JobRef& one : ref ? std::vector{*ref} : named(given.job, job.user)) {
        const std::optional<std::string> awaited =
            check(job.after.emplace_back(Dependency{given.kind, one.text()}), one);
        if (!open) open = awaited;
      }
      if (job.after.size() > limits::dependencies)
        throw InputError(
            fmt::format("after: that is above the limit of {} jobs", limits::dependencies));
    }
    return open;
  }

 private:
  // Those that come with it, else the user's that have not ended, else the user's last.
  std::vector<JobRef> named(const std::string& name, const std::string& user) const {
    std::vector<JobRef> found;
    JobId next = jobs_->next_id();
    for (const JobSpec& other : batch_) {
      if (other.name == name) found.push_back({next});
      ++next;
    }
    if (!found.empty()) return found;
    for (const auto& [id, other] : jobs_->live()) {
      if (id < own_ && !other.task && other.spec.name == name && other.spec.user == user)
        found.push_back({id});
    }
    if (!found.empty()) return found;
    if (const JobId last = site_->logbook.store().last_job_named(name, user)) return {{last}};
    throw InputError(fmt::format(
        "after: {} is neither an id nor the name of one of your jobs{}", in_quotes(name),
        name.find(':') == std::string::npos ? ""
                                            : "; the conditions are ended:, failed: and started:"));
  }

  std::optional<std::string> check(const Dependency& dependency, const JobRef& ref) const {
    const bool comes_with_it = ref.id >= jobs_->next_id() && ref.id < own_ && !ref.index;
    if (comes_with_it) return dependency.awaited("job " + ref.text());
    const std::optional<JobRecord> other = jobs_->find(ref);
    if (!other) throw InputError("after: there is no job " + ref.text());
    if (ref.id >= own_) throw InputError("after: " + other->label() + " is not an earlier job");
    const Dependency::Verdict verdict = dependency.judge(other->standing());
    if (verdict == Dependency::Verdict::impossible)
      throw InputError("after: " + dependency.missed(other->label()));
    if (verdict == Dependency::Verdict::met) return std::nullopt;
    return dependency.awaited(other->label());
  }

  const Jobs* jobs_;
  Site* site_;
  JobId own_;
  std::span<const JobSpec> batch_;
};

}  // namespace

std::optional<std::string> resolve_after(std::vector<JobSpec>& batch, const Jobs& jobs,
                                         Site& site) {
  JobSpec& job = batch.back();
  const std::span<const JobSpec> before = std::span(batch).first(batch.size() - 1);
  if (const auto open =
          Resolver(jobs, site, jobs.next_id() + std::ssize(before), before).resolve(job))
    return "it waits for " + *open;
  const Time earliest =
      job.not_before.value_or(Deadline{}).at(site.now(), site.logbook.since_1970({}));
  if (earliest <= site.now()) return std::nullopt;
  return "it may not start before " + format_local_time(site.logbook.since_1970(earliest));
}

void resolve_after(JobSpec& job, JobId id, const Jobs& jobs, Site& site) {
  Resolver(jobs, site, id, {}).resolve(job);
}

}  // namespace allot
