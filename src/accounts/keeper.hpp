#pragma once

#include <functional>

#include "accounts/clerk.hpp"
#include "accounts/reckoner.hpp"
#include "os/timer.hpp"
#include "os/worker.hpp"
#include "telemetry/metered.hpp"

namespace allot {

// Keeps the accounts of a server or a cluster in its journal: their events, their balances, and
// the pruning of what is past the retention. It writes only when it is called, in the caller's
// transaction, and never wakes a loop that has nothing else to do. Times are the journal's.
class Keeper {
 public:
  // `commit_lag` is the longest that the caller leaves a write uncommitted.
  Keeper(EventLoop& loop, Store& store, Millis commit_lag);

  void note(const Accounts& accounts, Tariff tariff, Time now);
  const Tariff& tariff() const { return tariff_; }
  // From then until the next `note`, what no job has is unavailable.
  void note_downtime(const Accounts& accounts, Time from);
  // From then until the next `note`, nothing is known, and nothing counts.
  void note_gap(Time from);
  // Shows that the accounts still hold.
  void note_no_change(Time now);

  // Whether what has been measured should be taken. For a report, that is sooner.
  bool wants_readings(Time now, bool for_report) const;
  void note_readings(const std::vector<Metered>& readings, Time now);

  // Stores the balances that are ready, sets about the next, and prunes a little. Returns
  // whether it may have written.
  bool tend(Time now, std::optional<Millis> retention);

 private:
  void append(Json event, Time t);
  void roll_up_soon(Time now);
  void roll_up(Time now);
  void begin_pruning(Time before);

  Store* store_;
  Millis commit_lag_;
  Clerk clerk_;
  Tariff tariff_;
  Time next_day_;
  Time metered_at_;
  Worker worker_;
  Timer timer_;  // only to have the loop go round
  bool rolling_ = false;
  std::vector<Balance> ready_;
  std::optional<Time> roll_at_;  // once what it is to read has been committed
  Time due_at_;
  std::int64_t due_after_lines_ = lines_per_balance;
  bool may_prune_ = true;
  std::map<Log, std::int64_t> pruning_;  // through which `seq`
};

}  // namespace allot
