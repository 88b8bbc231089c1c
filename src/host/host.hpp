#pragma once

#include <optional>
#include <string>
#include <vector>

#include "host/books.hpp"
#include "host/gpu/warden.hpp"
#include "host/jobs.hpp"
#include "host/observer.hpp"
#include "host/outages.hpp"
#include "host/rations.hpp"
#include "host/reservations.hpp"
#include "host/tokens.hpp"
#include "spec/answer.hpp"

namespace allot {

// One of several jobs that were submitted together is wrong, so none of them was taken.
struct JobError : InputError {
  enum class Fault { malformed, forbidden, never_fits };

  JobError(const std::string& message, std::size_t job_index, Fault job_fault)
      : InputError(message), index(job_index), fault(job_fault) {}
  std::size_t index;
  Fault fault;
};

// The driver for one server. Changes gather in the journal's open transaction; `settle` commits
// them and only then acts on them, so nothing may be acknowledged before it returns.
class Host {
 public:
  // Takes over from the last server that used the folder. `write_failure` is why that one's last
  // commit failed, if it did.
  Host(EventLoop& loop, const StateFolder& folder, Inventory inventory, Settings settings,
       std::string write_failure = "");

  // These throw JobError. `submit` takes all the jobs or none, and also throws OverRation and
  // DiskFull; `dry_run` answers for each alone.
  std::vector<JobId> submit(const std::vector<Value>& jobs, const Submitter& submitter,
                            const Caller& caller);
  Json dry_run(const std::vector<Value>& jobs, const Submitter& submitter, const Caller& caller);
  // Changes some of a job's keys. Throws InputError or Forbidden, and then nothing has changed.
  void update(const JobRecord& job, const Value& changes, const Caller& caller);
  // How many replicas of such a job would start now. Throws InputError.
  Json fit(const Value& keys, const Caller& caller);
  // Reads the configuration file again. If that throws InputError, nothing has changed.
  void reload(const std::string& actor);

  bool is_admin(const Caller& caller) const {
    return caller.administers(site_.settings.config.admins);
  }

  // Decides ahead of `settle`, for an answer that must tell what came of a change.
  void decide_now();
  // Decides, commits, then acts. Returns whether anything changed. While the disk is full it
  // decides nothing, so no job starts. After it has thrown WriteFailed, this host is ahead of its
  // journal and must make way for another.
  bool settle();
  // How long until `settle` is due again, if nothing else happens.
  std::optional<std::int64_t> idle_ms() const;

  Question question();
  // Why a job waits, in one line.
  std::string why_it_waits(const JobRecord& job);
  // A line for each queue that is in use although the configuration has no place for it, and
  // for each user or group there that the machine does not have.
  std::vector<std::string> warnings() const;

  EventLoop& loop() { return *loop_; }
  Site& site() { return site_; }
  Warden& warden() { return warden_; }
  Observer& observer() { return observer_; }
  Books& books() { return books_; }
  Jobs& jobs() { return jobs_; }
  Outages& outages() { return outages_; }
  Reservations& reservations() { return reservations_; }
  Tokens& tokens() { return tokens_; }

 private:
  void decide();
  void carry_out(const Plan& plan);
  Eviction eviction_for(const Plan::Cause& cause) const;
  Json try_deadline(const JobSpec& spec);
  void save_recent_use();
  void restore_recent_use();

  EventLoop* loop_;
  Site site_;
  Books books_;
  Equipment equipment_;
  Jobs jobs_;
  Outages outages_;
  Warden warden_;
  Observer observer_;
  Reservations reservations_;
  Tokens tokens_;
  Rations rations_;
  Time first_commit_at_;  // later than the start only after a failure, lest it fail in a tight loop
  std::int64_t events_at_last_settle_ = 0;
  std::optional<Time> wake_at_;
  std::int64_t events_at_last_save_ = 0;
};

}  // namespace allot
