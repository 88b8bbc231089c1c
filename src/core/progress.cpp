#include "core/progress.hpp"

#include <algorithm>
#include <cmath>

namespace allot {

Millis time_for(double work, double speed) {
  // What is left of a whole number after rounding errors does not take another millisecond.
  constexpr double rounding = 1e-6;
  const double time = std::ceil(work / speed - rounding);
  return {static_cast<std::int64_t>(std::clamp(time, 0.0, end_of_time.real() / 4))};
}

void Progress::start(Time now, double speed) {
  ready_ = now + costs_.startup + (has_run_ ? costs_.restart : Millis{});
  speed_ = speed;
  has_run_ = true;
}

void Progress::resize(Time now, double speed) {
  end_spell(now);
  ready_ = std::max(ready_, now + costs_.restart);
  speed_ = speed;
}

void Progress::halt(Time now) {
  end_spell(now);
  ready_ = end_of_time;
}

void Progress::stop(Time now, bool failed) {
  halt(now);
  saved_ += costs_.checkpoint.kind == Checkpoint::Kind::signal && !failed ? work_ : checkpointed_;
  worked_ = {};
  work_ = checkpointed_ = 0;
}

void Progress::restore(double saved) {
  saved_ = saved;
  has_run_ = true;
}

void Progress::correct(Time now, double speed) {
  end_spell(now);
  speed_ = speed;
}

double Progress::done(Time now) const {
  return saved_ + work_ + (now > ready_ ? (now - ready_).real() * speed_ : 0);
}

Time Progress::finish_at(double work) const {
  return ready_ + time_for(work - saved_ - work_, speed_);
}

void Progress::end_spell(Time now) {
  if (now <= ready_) return;
  const Millis spell = now - ready_;
  if (const auto [kind, period] = costs_.checkpoint; kind == Checkpoint::Kind::period) {
    const Millis last = period * ((worked_ + spell).value / period.value);
    if (last > worked_) checkpointed_ = work_ + (last - worked_).real() * speed_;
  }
  worked_ += spell;
  work_ += spell.real() * speed_;
  ready_ = now;
}

}  // namespace allot
