#include "sim/progress.hpp"

#include <algorithm>

namespace allot {

void OldProgress::start(Time now, int replicas) {
  ready_ = now + job_->startup + (has_run_ ? job_->restart_cost : Millis{});
  replicas_ = replicas;
  has_run_ = true;
}

void OldProgress::resize(Time now, int replicas) {
  end_spell(now);
  ready_ = std::max(ready_, now + job_->restart_cost);
  replicas_ = replicas;
}

void OldProgress::halt(Time now) {
  end_spell(now);
  ready_ = end_of_time;
}

void OldProgress::stop(Time now, bool failed) {
  halt(now);
  saved_ += job_->checkpoint.kind == Checkpoint::Kind::signal && !failed ? work_ : checkpointed_;
  worked_ = work_ = checkpointed_ = {};
}

std::optional<Time> OldProgress::finish_at() const {
  if (!job_->duration) return std::nullopt;
  const Millis left = *job_->duration * job_->total_replicas() - saved_ - work_;
  return ready_ + Millis{(std::max(left, {}).value + replicas_ - 1) / replicas_};
}

void OldProgress::end_spell(Time now) {
  if (now <= ready_) return;
  const Millis spell = now - ready_;
  if (const auto [kind, period] = job_->checkpoint; kind == Checkpoint::Kind::period) {
    const Millis last = period * ((worked_ + spell).value / period.value);
    if (last > worked_) checkpointed_ = work_ + (last - worked_) * replicas_;
  }
  worked_ += spell;
  work_ += spell * replicas_;
}

}  // namespace allot
