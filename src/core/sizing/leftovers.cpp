#include "core/sizing/leftovers.hpp"

#include <algorithm>

#include "core/sizing/cutter.hpp"
#include "core/sizing/pace.hpp"
#include "core/sizing/slicer.hpp"
#include "core/sizing/soundness.hpp"
#include "core/sizing/squeeze.hpp"

namespace allot {
namespace {

constexpr std::size_t most_sites_to_empty = 2;

bool is_better(const Sketch& sketch) {
  return !sketch.added_shortfall().any() && gain_of(sketch) > least_gain && is_sound(sketch);
}

// Moves all the jobs of one GPU onto others that are in use.
std::optional<Sketch> empty_a_gpu(const Sketch& blank, std::vector<Slicer::Site> sites) {
  const State& state = blank.state();
  GpuUnits room;
  for (const Slicer::Site& site : sites)
    room += site.tenants.empty() && site.fixed == 0 ? GpuUnits{} : units_per_gpu - site.needed;
  if (room < units_per_gpu) return std::nullopt;
  std::erase_if(
      sites, [](const Slicer::Site& site) { return site.tenants.size() < 2 || site.fixed != 0; });
  std::ranges::stable_sort(sites, {}, &Slicer::Site::needed);
  sites.resize(std::min(sites.size(), most_sites_to_empty));
  for (const Slicer::Site& site : sites) {
    Sketch sketch = blank;
    for (const JobId id : site.tenants) sketch.lift(id);
    const auto moves = [&](JobId id) {
      return put_back(sketch, state.job(id), target_of(state, state.job(id)));
    };
    if (std::ranges::all_of(site.tenants, moves) && is_better(sketch)) return sketch;
  }
  return std::nullopt;
}

// A job gives up the replicas that it does not need, unless the restart costs more than that saves.
std::optional<Sketch> drop_replicas(const State& state) {
  for (const JobId id : state.sized) {
    const Job& job = state.job(id);
    const Course& course = state.course(id);
    if (course.by_slice || !leftover_of(state, job).any()) continue;
    const auto gpu_time = [&](std::size_t size, Time finish) {
      return in_gpus(course.sizes[size].gpus()) * (finish - state.now).real();
    };
    if (gpu_time(course.need, finish_after_change(state, job, course.need, state.resize_lead)) >=
        gpu_time(course.size, expected_finish(state, job)))
      continue;
    Sketch sketch(state);
    shrink(sketch, id, course.need);
    if (is_sound(sketch)) return sketch;
  }
  return std::nullopt;
}

// The job at a larger size, on what is free and what others give up for less than `gain` a GPU.
// `cheapest` keeps the price of the cheapest cut, once that has been needed.
std::optional<Sketch> grown(Sketch sketch, Placer& placer, const Want& want, double gain,
                            std::optional<double>& cheapest) {
  const Job& job = want.job;
  const State& state = sketch.state();
  // One that has yet to start is placed afresh, which keeps it together.
  if (!job.has_resources() && state.is_vacant(sketch.placement(job.id))) sketch.lift(job.id);
  const GpuUnits more = job.form->gpus - state.charge_of(sketch.placement(job.id)).gpus;
  std::optional<Cutter> cutter;
  while (sketch.free_gpus() < more || !place(sketch, placer, want)) {
    if (!cheapest) cheapest = cheapest_cut(Sketch(state));
    if (*cheapest >= gain) return std::nullopt;
    if (!cutter) cutter.emplace(sketch, job, Cutter::Reach::all);
    if (!cutter->cut(sketch, gain)) return std::nullopt;
  }
  if (cutter) cutter->spare(sketch);
  return is_better(sketch) ? std::optional(std::move(sketch)) : std::nullopt;
}

}  // namespace

std::optional<Sketch> Leftovers::next(const State& state, Placer& placer) {
  if (std::optional<Sketch> found =
          state.rules.saving ? drop_replicas(state) : add_replicas(state, placer))
    return found;
  return recut(state);
}

std::optional<Sketch> Leftovers::recut(const State& state) {
  const auto by_slice = [&](JobId id) { return state.course(id).by_slice; };
  if (std::ranges::none_of(state.sized, by_slice)) return std::nullopt;
  const Sketch blank(state);
  Slicer slicer(blank, changed_);
  std::optional<Sketch> found = slicer.improve(is_better);
  if (!found && state.rules.saving) found = empty_a_gpu(blank, slicer.sites());
  return found;
}

std::optional<Leftovers::Step> Leftovers::best_step(const Sketch& sketch, JobId id) const {
  const State& state = sketch.state();
  const Job& job = state.job(id);
  const Course& course = state.course(id);
  const auto failed = out_of_reach_.find(id);
  const std::size_t end = failed == out_of_reach_.end() ? course.sizes.size() : failed->second;
  if (course.by_slice || course.size + 1 >= end || !is_adjustable(job)) return std::nullopt;
  const Appraisal worth = appraise(sketch, job, target_of(state, job));
  std::optional<Step> best;
  for (std::size_t size = course.size + 1; size < end; ++size) {
    const std::optional<double> then = worth.of_replicas(course, size);
    if (!then || *then - worth.as_sketched <= least_gain) continue;
    const double more = in_gpus(course.sizes[size].gpus() - course.sizes[course.size].gpus());
    const double gain = (*then - worth.as_sketched) / std::max(more, least_gain);
    // Of steps that are as good as each other, the longest saves time.
    if (!best || gain > best->gain * (1 - 1e-9)) best = {gain, id, size};
  }
  return best;
}

std::optional<Sketch> Leftovers::add_replicas(const State& state, Placer& placer) {
  const Sketch blank(state);
  const auto is_less = [](const Step& one, const Step& other) {
    return std::pair(one.gain, other.job) < std::pair(other.gain, one.job);
  };
  std::priority_queue<Step, std::vector<Step>, decltype(is_less)> steps(is_less);
  for (const JobId id : state.sized) {
    if (const std::optional<Step> step = best_step(blank, id)) steps.push(*step);
  }
  std::optional<double> cheapest;
  while (!steps.empty()) {
    const Step step = steps.top();
    steps.pop();
    const Want want = want_of(state, state.job(step.job), step.size);
    if (std::optional<Sketch> found = grown(blank, placer, want, step.gain, cheapest)) return found;
    out_of_reach_[step.job] = step.size;
    if (const std::optional<Step> less = best_step(blank, step.job)) steps.push(*less);
  }
  return std::nullopt;
}

}  // namespace allot
