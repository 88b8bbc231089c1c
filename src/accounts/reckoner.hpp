#pragma once

#include <deque>

#include "accounts/calendar.hpp"
#include "accounts/gpu_fold.hpp"
#include "accounts/stage_fold.hpp"
#include "journal/store.hpp"

namespace allot {

// The name of the sheet from which a fold can be taken up again.
inline constexpr const char* fold_sheet = "fold";
// The name of the state that says before which time the logs have been pruned.
inline constexpr const char* pruned_state = "pruned_before_ms";

// The sums of all that came before some time, as they are stored.
struct Balance {
  Time t;
  bool lasting = false;
  std::map<std::string, std::string> sheets;
};

// Works out a journal's sums up to any time. It begins at the last stored balance before that, so
// it reads a bounded number of events however long the journal is.
class Reckoner {
 public:
  explicit Reckoner(Store& store, bool by_job = false);

  // Before this time only each day's balance is left.
  Time pruned_before() const { return pruned_before_; }
  // The latest time up to `t` for which there are sums.
  Time nearest(Time t) const;
  // The sums of all before `t` and, if `through`, of what happened at that very instant.
  // Nodes that had left before the first call are not in them, which changes no difference.
  // REQUIRES: `t` is its own `nearest`, and no earlier than at the last call.
  Sheet sheet_at(const std::string& name, Time t, bool through = false);

  // The next balances that are due: of models each hour, of all sheets each day, and of those
  // again whenever many events have passed. It stops after a few MiB.
  std::vector<Balance> next_balances(const Calendar& calendar);

 private:
  struct Cursor {
    Log log;
    std::int64_t seq = 0;  // the last that was applied
    std::deque<Store::Line> ahead;
  };

  void skip_towards(Time t);
  std::optional<Time> next_time(Cursor& cursor);
  std::optional<Time> next_time();
  void apply_before(Time t);
  void settle(Time t);
  Balance balance(Time t, bool whole, bool lasting);
  void retire_departed(Balance& made);
  Sheet with_retired(const std::string& name, Sheet sheet, Time balanced);

  Store* store_;
  bool by_job_;
  Time pruned_before_;
  Cursor events_{Log::events};
  Cursor accounts_{Log::accounts};
  GpuFold gpus_;
  StageFold stages_;
  Sheets sums_;
  Time loaded_at_;                     // the balance that `sums_` began from
  std::optional<Time> first_balance_;  // that a sheet was read from
  std::optional<Time> now_;            // none before the first step
  std::int64_t applied_ = 0;           // since the last whole balance
};

// How many lines of the logs may pass between two whole balances.
inline constexpr std::int64_t lines_per_balance = 20'000;

}  // namespace allot
