#pragma once

#include <optional>
#include <string>
#include <vector>

#include "host/jobs.hpp"
#include "host/outages.hpp"
#include "host/reservations.hpp"
#include "spec/answer.hpp"

namespace allot {

// One of several jobs that were submitted together is wrong, so none of them was taken.
struct JobError : InputError {
  JobError(const std::string& message, std::size_t job_index, bool job_never_fits)
      : InputError(message), index(job_index), never_fits(job_never_fits) {}
  std::size_t index;
  bool never_fits;
};

// The driver for one server. Changes gather in the journal's open transaction; `settle` commits
// them and only then acts on them, so nothing may be acknowledged before it returns.
class Host {
 public:
  // Takes over from the last server that used the folder.
  Host(EventLoop& loop, const StateFolder& folder, Inventory inventory, Settings settings);

  // These throw JobError. `submit` takes all the jobs or none; `dry_run` answers for each alone.
  std::vector<JobId> submit(const std::vector<Value>& jobs, const Submitter& submitter);
  Json dry_run(const std::vector<Value>& jobs, const Submitter& submitter);
  // Reads the configuration file again. If that throws InputError, nothing has changed.
  void reload();

  // Decides, commits, then acts. Returns whether anything changed.
  bool settle();
  // How long until `settle` is due again, if nothing else happens.
  std::optional<std::int64_t> idle_ms() const;

  Question question();
  // Why a job waits, in one line.
  std::string why_it_waits(const JobRecord& job);
  // A line for each queue that is in use although the configuration has no place for it.
  std::vector<std::string> stray_queues() const;

  Site& site() { return site_; }
  Jobs& jobs() { return jobs_; }
  Outages& outages() { return outages_; }
  Reservations& reservations() { return reservations_; }

 private:
  void carry_out(const Plan& plan);
  Eviction eviction_for(const Plan::Cause& cause, std::optional<std::size_t> shrinks_to) const;
  void save_recent_use();
  void restore_recent_use();

  Site site_;
  Jobs jobs_;
  Outages outages_;
  Reservations reservations_;
  std::optional<Time> wake_at_;
  std::int64_t events_at_last_save_ = 0;
};

}  // namespace allot
