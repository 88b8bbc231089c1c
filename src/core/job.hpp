#pragma once

#include <array>
#include <optional>

#include "core/form.hpp"
#include "core/shares.hpp"

namespace allot {

using UserId = std::size_t;  // one user in one queue

enum class Stage {
  waiting,
  pausing,   // its last start failed
  claiming,  // a place is kept for it, and others are still leaving that
  running,
  resizing,
  leaving,
};

// What a job that was evicted may do to others, until a job arrives or ends or hardware changes.
enum class Restraint { none, reclaim_only, no_evictions };

// The moments at which a rule changes for a job by itself.
enum class Alarm {
  time_limit,
  max_wait,
  pause,
  hold_after,
  min_runtime,
  turn,
  hold_limit,
  estimate,
  pledge
};
inline constexpr std::size_t alarm_count = 9;

// What a form counts for at its least size, in the books of that model.
inline Charge charge_on(const Form& form, Dimension model) {
  return {form.gpus, form.host.cpus, form.host.memory, model};
}

// A job that has not ended.
struct Job {
  JobId id = 0;
  QueueId queue = 0;
  UserId user = 0;
  FormId form_id = 0;
  const Form* form = nullptr;
  int priority = 0;
  bool preemptible = false;
  Checkpoint checkpoint;
  Millis restart_cost;
  Millis stop_grace;
  std::optional<Millis> time_limit;
  std::optional<Time> give_up_at;  // none once it has run
  std::int64_t arrival = 0;
  bool may_evict = true;
  bool may_hold = true;
  Time shielded_until{-end_of_time.value};

  Stage stage = Stage::waiting;
  Time since;           // its last start if it has resources, else its submission or last stop
  Millis ran;           // in runs that are over
  bool ripe = false;    // it has waited `hold_after`
  bool mature = false;  // this run has lasted `min_runtime`, and it is not shielded
  bool spent = false;   // it has had its queue's `turn`
  bool from_hold = false;
  Restraint restraint = Restraint::none;
  int lapses = 0;  // of its holds
  int failed_starts = 0;
  int size = 0;          // its planned replicas
  bool steered = false;  // it has sizes or a deadline, so it starts from a draft
  bool drafted = false;  // its planned place may yet change, and the driver has not been told of it
  bool promised = false;             // a promise protects it, which makes it firm
  std::optional<GpuUnits> demand;    // if that is not its full size
  std::optional<Charge> guaranteed;  // the part of a promised job that is firm
  Shares::Account account;
  std::array<std::optional<Time>, alarm_count> alarms;

  bool has_resources() const { return stage >= Stage::running; }
  bool evictable() const { return stage == Stage::running && preemptible && mature; }
  bool yields_its_turn() const { return spent && checkpoint.kind != Checkpoint::Kind::none; }
  // How long its present or next run may last.
  std::optional<Millis> time_left() const {
    return time_limit ? std::optional(*time_limit - ran) : std::nullopt;
  }
  // When it is gone at the latest, if it has started or starts now.
  Time ends_by(Time now) const {
    return time_limit ? (has_resources() ? since : now) + *time_limit - ran : end_of_time;
  }
};

}  // namespace allot
