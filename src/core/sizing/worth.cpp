#include "core/sizing/worth.hpp"

#include <algorithm>

#include "core/sizing/pace.hpp"
#include "core/sizing/soundness.hpp"
#include "core/sizing/squeeze.hpp"

namespace allot {
namespace {

// More than any job gains from a GPU, so that shares come before speed.
constexpr double worth_of_a_due_gpu = 8;
// The last slices of a GPU add little speed. Beyond its quota, a queue does not get them at the
// cost of jobs that would do much more with them.
constexpr double worth_of_due_slices = 0.25;
// In a full cluster, the least part of its best yield at which a job is promised.
constexpr double least_thrift = 0.8;
// A size is expected to last about this long, before the next arrival or end changes it.
constexpr Millis usual_spell{600'000};
constexpr std::int64_t costs_in_a_spell = 10;

double worth_of_relief(bool by_slice, GpuUnits of_shares, GpuUnits of_quotas) {
  if (!by_slice) return worth_of_a_due_gpu * in_gpus(of_shares);
  return worth_of_due_slices * in_gpus(of_shares) + worth_of_a_due_gpu * in_gpus(of_quotas);
}

// A slice is measured against the job's largest, and replicas against its best use of a GPU.
double scale_of(const Course& course) {
  double scale = 0;
  for (const Rung& rung : course.sizes) {
    const double gpus = in_gpus((course.by_slice ? course.sizes.back() : rung).gpus());
    scale = std::max(scale, rung.speed / (gpus > 0 ? gpus : rung.form->most));
  }
  return scale;
}

// The part of a new size's speed that is left once the change is paid for.
double part_kept(const State& state, const Job& job) {
  if (!job.has_resources()) return 1;
  const Course& course = state.course(job.id);
  const Millis spell = std::min(std::max(usual_spell, course.change_cost * costs_in_a_spell),
                                finish_unchanged(state, job) - state.now);
  constexpr double for_the_bother = 0.999;
  return for_the_bother *
         std::max(0.0, 1 - course.change_cost.real() / std::max(spell.real(), 1.0));
}

double speed_worth(const State& state, const Job& job, std::size_t size, const Placement& place) {
  if (place.empty()) return 0;
  const Course& course = state.course(job.id);
  const double worth = course.sizes[size].speed / scale_of(course);
  return place == state.ledger.placement(job.id) ? worth : worth * part_kept(state, job);
}

Charge charge_at(const State& state, const Job& job, const Rung& rung) {
  const Form& form = *rung.form;
  const Dimension model = job.size > 0 || form.variants.empty()
                              ? job.account.planned.model
                              : state.charge_of(form, form.variants[0], form.least).model;
  return charge_on(form, model);
}

bool may_change_to(const State& state, const Job& job, std::size_t size, Time target) {
  const Course& course = state.course(job.id);
  if (job.has_resources() && !can_yield(state, job)) {
    // It can only add replicas, and one that would lose its work by that is left alone.
    const bool grows = course.pliable || !course.by_slice;
    if (!grows || size <= course.had) return false;
  }
  if (target == end_of_time) return true;
  const Millis lead = std::max(least_lead(state, job), course.due_by - state.now);
  return finish_after_change(state, job, size, lead) <= target &&
         (job.size == 0 || can_go_back(state, job, size, target));
}

int gpus_in_use(const Cluster& cluster, NodeId node, const Stock& stock) {
  int used = 0;
  for (std::size_t gpu = 0; gpu < stock.gpus.size(); ++gpu)
    used += stock.gpus[gpu] == GpuStock{cluster.kind_of(node, gpu).whole()} ? 0 : 1;
  return used;
}

}  // namespace

Appraisal appraise(const Sketch& sketch, const Job& job, Time target) {
  const State& state = sketch.state();
  const Course& course = state.course(job.id);
  const Placement& has = sketch.placement(job.id);
  const GpuUnits gpus = has.empty() ? GpuUnits{} : course.sizes[sketch.size(job.id)].gpus();
  const auto fairness = [&](std::size_t size) {
    const GpuUnits more = course.sizes[size].gpus() - gpus;
    return worth_of_relief(course.by_slice, sketch.relief(job.queue, more),
                           sketch.relief(job.queue, more, Sketch::Due::quota));
  };
  Appraisal found{.anew = std::vector<std::optional<double>>(course.sizes.size()),
                  .as_sketched = speed_worth(state, job, sketch.size(job.id), has),
                  .gated = is_gated(state, job)};
  const double scale = scale_of(course);
  const double kept = part_kept(state, job);
  for (std::size_t size = 0; size < course.sizes.size(); ++size) {
    const Rung& rung = course.sizes[size];
    if (rung.gpus() > gpus && found.gated &&
        !queues_allow(sketch, job, charge_at(state, job, rung)))
      break;
    // A share is no reason for growth that would not finish the job sooner.
    const double speed = rung.speed / scale * kept;
    const bool in_vain = rung.gpus() > gpus && speed <= found.as_sketched;
    if (may_change_to(state, job, size, target))
      found.anew[size] = speed + (in_vain ? 0 : fairness(size));
    if (job.has_resources() && size == course.had &&
        (target == end_of_time || finish_unchanged(state, job) <= target))
      found.where_it_runs = rung.speed / scale + fairness(size);
  }
  return found;
}

bool is_thrifty_enough(const State& state, const Job& job, std::size_t size) {
  const Course& course = state.course(job.id);
  if (course.standing != Course::Standing::none || !course.pliable || !course.sizes[0].gpus().any())
    return true;
  GpuUnits needed = state.shares.use(whole_cluster).gpus() - job.account.planned.gpus;
  needed -= all_leftovers(state) - leftover_of(state, job);
  const double load = needed.real() / state.tree()[whole_cluster].limit.gpus().real();
  return course.sizes[size].yield() / course.best_yield() >= least_thrift * load;
}

double gain_of(const Sketch& sketch) {
  const State& state = sketch.state();
  const bool by_slice = std::ranges::any_of(
      sketch.changes(), [&](const auto& change) { return state.course(change.first).by_slice; });
  double gain = -worth_of_relief(by_slice, sketch.added_shortfall(),
                                 sketch.added_shortfall(Sketch::Due::quota));
  for (const auto& [id, change] : sketch.changes()) {
    const Job& job = state.job(id);
    gain += speed_worth(state, job, change.size, change.placement) -
            speed_worth(state, job, state.course(id).size, state.ledger.planned(id));
  }
  if (!state.rules.saving) return gain;
  const Sketch before(state);
  for (const auto& [node, stock] : sketch.free_stocks()) {
    gain += cost_of_a_gpu * (gpus_in_use(state.cluster(), node, before.free(node)) -
                             gpus_in_use(state.cluster(), node, stock));
  }
  return gain;
}

}  // namespace allot
