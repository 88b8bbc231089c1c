#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "core/form.hpp"
#include "core/plan.hpp"
#include "core/progress.hpp"
#include "core/queue_tree.hpp"

namespace allot {

// One of a job's sizes, worked out against the cluster.
struct Rung {
  FormId form_id = 0;
  const Form* form = nullptr;
  double speed = 1;

  GpuUnits gpus() const { return form->gpus; }
  // Speed for each GPU. REQUIRES: it has some.
  double yield() const { return speed * units_per_gpu.real() / gpus().real(); }
};

// What the scheduler follows of a job that has sizes, an estimate or a deadline. To all other rules
// it is a job of the one size that it is planned to have.
struct Course {
  enum class Standing { none, promised, at_risk };

  Progress progress;
  std::vector<Rung> sizes;  // the smallest first; at least one
  bool by_slice = false;
  bool pliable = false;
  bool preemptible = false;  // as declared: while a promise protects it, the job itself is firm
  std::optional<double> work;
  std::optional<Time> deadline;
  Time leave_by = end_of_time;  // while it is promised: pledges count on its being gone by then
  Millis resize_delay;
  Millis change_cost;  // the time without progress when it is resized or moved

  std::size_t size = 0;              // that it is planned to have, or waits for
  std::size_t had = 0;               // that it runs at
  std::size_t need = 0;              // the least that it can be cut to
  Time due_by;                       // of a start or a resize that is under way
  std::optional<Plan::Cause> cause;  // of that resize
  bool hopeful = false;              // `due_by` counts on others to leave at once
  bool overran = false;              // it has run past its estimate
  bool late = false;                 // no size meets its deadline any more
  bool judged = false;               // a later place has been looked for
  // What its owner was last told, and what has put a promise in doubt.
  Standing standing = Standing::none;
  Risk risk = Risk::displaced;

  bool is_timed() const { return work && !overran; }
  bool may_be_on_time() const { return deadline && is_timed() && !late; }
  bool may_be_slowed() const { return pliable && sizes.size() > 1; }
  // REQUIRES: its sizes have GPUs.
  double best_yield() const { return std::ranges::max(sizes, {}, &Rung::yield).yield(); }
};

// A place that is kept, from some later time, for a waiting job whose deadline is promised.
struct Pledge {
  Placement place;
  std::size_t size = 0;
  Charge charge;
  Time from;
  Millis allowance;  // for those who are on it then to leave
  Time until;
};

}  // namespace allot
