#include "core/sizing/cutter.hpp"

#include <algorithm>
#include <limits>
#include <ranges>

#include "core/sizing/pace.hpp"
#include "core/sizing/soundness.hpp"
#include "core/sizing/worth.hpp"

namespace allot {
namespace {

// The GPUs there that no sized job could give up.
GpuUnits fixed_on(const State& state, NodeId node) {
  GpuUnits gpus;
  for (const Ledger::Seat& seat : state.ledger.seats(node)) {
    if (!leftover_of(state, state.job(seat.job)).any()) gpus += seat.gpus;
  }
  return gpus;
}

bool has_spare_replicas(const Sketch& sketch, JobId id) {
  const State& state = sketch.state();
  return !state.course(id).by_slice && leftover_of(state, state.job(id)).any() &&
         !sketch.placement(id).empty();
}

// The job's cheapest cut of no more than `most`.
std::optional<Cutter::Cut> cut_of(const Sketch& sketch, JobId id, GpuUnits most) {
  const State& state = sketch.state();
  const Job& job = state.job(id);
  const Course& course = state.course(id);
  const std::size_t has = sketch.size(id);
  const Appraisal worth = appraise(sketch, job, target_of(state, job));
  std::optional<Cutter::Cut> best;
  for (std::size_t size = has; size-- > course.need;) {
    const GpuUnits loss = course.sizes[has].gpus() - course.sizes[size].gpus();
    const std::optional<double> left = worth.of_replicas(course, size);
    if (loss > most) break;
    if (!left) continue;
    const double price = (worth.as_sketched - *left) / in_gpus(loss);
    if (!best || price < best->price) best = {price, id, size};
  }
  return best;
}

}  // namespace

double cheapest_cut(const Sketch& sketch) {
  double price = std::numeric_limits<double>::max();
  for (const JobId id : sketch.state().sized) {
    if (!has_spare_replicas(sketch, id)) continue;
    if (const auto cut = cut_of(sketch, id, {unlimited})) price = std::min(price, cut->price);
  }
  return price;
}

Cutter::Cutter(const Sketch& sketch, const Job& taker, Reach reach)
    : taker_(&taker), reach_(reach) {
  if (!taker.may_evict) return;
  const State& state = sketch.state();
  const bool gated = is_gated(state, taker);
  const auto of_use = [&](const Replica& replica) {
    return std::ranges::any_of(taker.form->fits,
                               [&](const Fit& fit) { return fit.suits(replica.node); });
  };
  for (const JobId id : state.sized) {
    // A driver may know one job in several parts, which it gives the same rank.
    if (state.job(id).arrival == taker.arrival || !has_spare_replicas(sketch, id) ||
        (!gated && std::ranges::none_of(sketch.placement(id), of_use)))
      continue;
    if (const std::optional<Cut> cut = best_cut(sketch, id)) cuts_.push(*cut);
  }
}

std::optional<Cutter::Cut> Cutter::best_cut(const Sketch& sketch, JobId id) const {
  const State& state = sketch.state();
  const QueueId queue = state.job(id).queue;
  if (reach_ == Reach::all || queue == taker_->queue) return cut_of(sketch, id, {unlimited});
  if (reach_ == Reach::own_queue) return std::nullopt;
  const QueueId theirs = state.tree().split(taker_->queue, queue).second;
  return cut_of(sketch, id, sketch.use(theirs) - state.shares.share(theirs));
}

bool Cutter::cut(Sketch& sketch, double most_price) {
  while (!cuts_.empty() && cuts_.top().price < most_price) {
    const Cut known = cuts_.top();
    cuts_.pop();
    // Other cuts in its queue may have made it dearer.
    std::optional<Cut> next = best_cut(sketch, known.job);
    const bool still = next && next->price <= known.price;
    if (next && still) {
      shrink(sketch, next->job, next->size);
      if (std::ranges::count(made_, next->job) == 0) made_.push_back(next->job);
      next = best_cut(sketch, known.job);
    }
    if (next) cuts_.push(*next);
    if (still) return true;
  }
  return false;
}

void Cutter::spare(Sketch& sketch) const {
  const State& state = sketch.state();
  for (const JobId id : made_ | std::views::reverse) {
    const Job& job = state.job(id);
    if (queues_allow(sketch, job, job.account.planned)) sketch.restore(id);
  }
}

void shrink(Sketch& sketch, JobId id, std::size_t size) {
  const State& state = sketch.state();
  const Placement& has = sketch.placement(id);
  const Placement& runs = state.ledger.placement(id);
  std::map<NodeId, GpuUnits> fixed;
  std::vector<std::tuple<bool, bool, std::int64_t, NodeId, std::size_t>> ranked;
  for (std::size_t index = 0; index < has.size(); ++index) {
    const NodeId node = has[index].node;
    if (!fixed.contains(node)) fixed[node] = fixed_on(state, node);
    ranked.emplace_back(std::ranges::count(runs, has[index]) == 0, index > 0, -fixed[node].value,
                        node, index);
  }
  std::ranges::sort(ranked);
  std::set<std::size_t> kept;
  for (const auto& entry : ranked | std::views::take(state.course(id).sizes[size].form->most))
    kept.insert(std::get<4>(entry));
  Placement next;
  for (const std::size_t index : kept) next.push_back(has[index]);
  if (std::ranges::is_permutation(next, runs)) next = runs;
  sketch.set(id, size, std::move(next));
}

}  // namespace allot
