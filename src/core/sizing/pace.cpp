#include "core/sizing/pace.hpp"

#include <algorithm>

namespace allot {
namespace {

// The job's progress after a change that is asked for at `now`, and made once `lead` has passed.
// Nothing is counted on for that time.
Progress changed(const Course& course, Progress progress, Time now, Millis lead, double speed) {
  if (course.resize_delay.any() || progress.ready_at() == end_of_time) {
    progress.stop(now, false);
    progress.start(now + lead, speed);
  } else {
    progress.correct(now, 0);
    progress.resize(now + lead, speed);
  }
  return progress;
}

}  // namespace

std::size_t least_thrifty(const Course& course) {
  constexpr double nearly = 0.97;  // speeds are given roughly
  if (!course.by_slice || !course.sizes[0].gpus().any()) return 0;
  const double best = course.best_yield();
  std::size_t size = 0;
  while (course.sizes[size].yield() < nearly * best) ++size;
  return size;
}

Course make_course(State& state, const JobRequest& request, const Past& past) {
  const Terms& terms = request.terms;
  Course course{Progress({request.checkpoint, terms.startup, request.restart_cost})};
  if (past.stopped_at || past.work.any()) course.progress.restore(past.work.real());
  for (const Size& size : terms.sizes.empty() ? std::vector{Size{request.needs}} : terms.sizes) {
    const FormId form = state.forms.intern(size.needs);
    course.sizes.push_back({form, &state.forms[form], size.speed});
  }
  course.by_slice = course.sizes.size() > 1 && course.sizes.back().form->most == 1;
  course.pliable = terms.pliable;
  course.preemptible = request.preemptible;
  // The speed of an elastic job changes with no size to tell it by.
  if (terms.estimate && !course.sizes[0].form->elastic()) course.work = terms.estimate->real();
  course.deadline = terms.deadline;
  course.resize_delay = terms.resize_delay;
  course.change_cost = request.restart_cost + terms.resize_delay +
                       (terms.resize_delay.any() ? terms.startup : Millis{});
  if (past.promised) course.standing = Course::Standing::promised;
  if (past.at_risk) course.standing = Course::Standing::at_risk;
  return course;
}

std::size_t size_of(const State& state, const Course& course, const Placement& placement) {
  const GpuUnits gpus = state.charge_of(placement).gpus;
  std::size_t size = course.sizes.size() - 1;
  const auto is_above = [&](const Rung& rung) {
    return course.by_slice ? rung.gpus() > gpus : rung.form->most > std::ssize(placement);
  };
  while (size > 0 && is_above(course.sizes[size])) --size;
  return size;
}

void resume_course(State& state, Job& job, const Placement& placement,
                   const std::optional<Course>& so_far) {
  Course& course = state.course(job.id);
  course.had = size_of(state, course, placement);
  if (job.steered) state.set_size(job, course.had);
  const double speed = course.sizes[course.had].speed;
  if (so_far) {
    course.progress = so_far->progress;
    course.standing = so_far->standing;
    course.risk = so_far->risk;
    course.overran = so_far->overran;
  }
  if (!so_far || course.progress.ready_at() == end_of_time) {
    course.progress.start(so_far ? state.now : job.since, speed);
  } else if (so_far->sizes[so_far->had].speed != speed) {
    course.progress.resize(state.now, speed);
  }
}

std::size_t least_within_limit(const State& state, const Job& job) {
  const Course& course = state.course(job.id);
  for (std::size_t size = 0; job.time_limit && size < course.sizes.size(); ++size) {
    if (finish_after_change(state, job, size, {}) - state.now <= *job.time_limit - job.ran)
      return size;
  }
  return 0;
}

Millis least_lead(const State& state, const Job& job) {
  return job.has_resources() ? state.resize_lead : Millis{};
}

Time finish_after_change(const State& state, const Job& job, std::size_t size, Millis lead) {
  const Course& course = state.course(job.id);
  if (!course.work || course.overran) return end_of_time;
  return changed(course, course.progress, state.now, lead, course.sizes[size].speed)
      .finish_at(*course.work);
}

Time finish_unchanged(const State& state, const Job& job) {
  const Course& course = state.course(job.id);
  if (!course.work || course.overran || course.progress.ready_at() == end_of_time)
    return end_of_time;
  return course.progress.finish_at(*course.work);
}

Time expected_finish(const State& state, const Job& job) {
  if (job.stage == Stage::running) return finish_unchanged(state, job);
  const Course& course = state.course(job.id);
  return finish_after_change(state, job, course.size, std::max(course.due_by - state.now, {}));
}

Time known_end(const State& state, const Job& job) {
  const Time limit = job.ends_by(state.now);
  const Course* course = state.find_course(job.id);
  if (course == nullptr || !course->is_timed()) return limit;
  // It may be slowed for others, as far as its promise allows.
  if (job.promised && course->may_be_slowed())
    return std::min({limit, course->deadline.value_or(end_of_time), course->leave_by});
  return std::min(limit, expected_finish(state, job));
}

Time target_of(const State& state, const Job& job) {
  const Course& course = state.course(job.id);
  if (!course.is_timed() || job.size == 0 || (!course.deadline && !job.time_limit))
    return end_of_time;
  const Time limit = job.ends_by(state.now);
  const Time deadline = std::min(limit, course.deadline.value_or(end_of_time));
  const Time finish = expected_finish(state, job);
  if (job.promised) return std::min(deadline, course.leave_by);
  if (finish <= deadline) return deadline;
  return finish <= limit ? limit : end_of_time;
}

std::optional<std::size_t> floor_for(const State& state, const Job& job, Time target) {
  const Course& course = state.course(job.id);
  const bool fixed = job.has_resources() && !course.pliable;
  for (std::size_t size = fixed ? course.size : 0; size < course.sizes.size(); ++size) {
    if (job.size > 0 && size == course.size && expected_finish(state, job) <= target) return size;
    if (fixed && course.by_slice) break;
    if (finish_after_change(state, job, size, least_lead(state, job)) <= target) return size;
  }
  return std::nullopt;
}

std::optional<std::size_t> deadline_floor(const State& state, const Job& job) {
  const Course& course = state.course(job.id);
  if (!course.deadline || !course.is_timed()) return std::nullopt;
  return floor_for(state, job, std::min(*course.deadline, job.ends_by(state.now)));
}

bool can_go_back(const State& state, const Job& job, std::size_t size, Time target) {
  const Course& course = state.course(job.id);
  if (target == end_of_time || size <= course.need || !course.pliable) return true;
  // The worst moment for it is when the first change has been paid for.
  const Progress grown =
      changed(course, course.progress, state.now, least_lead(state, job), course.sizes[size].speed);
  const Millis lead = std::max(state.resize_lead, course.resize_delay);
  return changed(course, grown, grown.ready_at(), lead, course.sizes[course.need].speed)
             .finish_at(course.work.value_or(0)) <= target;
}

bool gives_way_to_deadline(const State& state, const Job& other, const Job& job) {
  return other.id != job.id && other.queue == job.queue && other.priority <= job.priority &&
         other.preemptible && other.checkpoint.kind == Checkpoint::Kind::signal && other.steered &&
         state.course(other.id).sizes.size() > 1;
}

bool is_firm_in_full(const State& state, const Job& job) {
  return !job.preemptible && !(job.promised && state.course(job.id).pliable);
}

bool is_adjustable(const Job& job) { return job.drafted || job.stage == Stage::running; }

bool can_yield(const State& state, const Job& job) {
  if (!job.steered || !is_adjustable(job)) return false;
  const Course& course = state.course(job.id);
  return course.sizes.size() > 1 && (!job.has_resources() || (course.pliable && job.mature));
}

GpuUnits leftover_of(const State& state, const Job& job) {
  if (!can_yield(state, job)) return {};
  const Course& course = state.course(job.id);
  return std::max(course.sizes[course.size].gpus() - course.sizes[course.need].gpus(), {});
}

}  // namespace allot
