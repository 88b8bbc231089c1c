// How `Jobs` makes an array's tasks, a few at a time, and sums them up in the array's record.

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "host/jobs.hpp"
#include "journal/event.hpp"
#include "spec/limits.hpp"
#include "spec/text.hpp"

namespace allot {
namespace {

constexpr std::size_t most_indexes_kept = 1000;
// Nothing else would keep all the tasks from starting at once, if they reserve nothing.
constexpr int most_without_resources = 64;

std::string params_state(JobId array) { return fmt::format("params of {}", array); }

// As many as would fill the machine, so that the queue's demand is what it would be with all.
std::int64_t most_waiting(const JobSpec& job, std::size_t gpus) {
  constexpr MilliGpus least{125};
  MilliGpus each;
  for (const Part& part : job.parts()) each += std::max(part.gpus, least) * part.replicas;
  return std::clamp<std::int64_t>(one_gpu.value * static_cast<std::int64_t>(gpus) / each.value, 2,
                                  64);
}

int most_at_once(const JobSpec& job) {
  if (job.max_parallel > 0) return std::min(job.max_parallel, limits::server_tasks);
  const auto reserves = [](const Part& part) {
    return part.gpus.any() || part.gpu_memory.any() || !part.mig.empty() || part.host.cpus.any();
  };
  return std::ranges::any_of(job.parts(), reserves) ? limits::server_tasks : most_without_resources;
}

JobRecord task_record(const JobRecord& array, std::int64_t index) {
  JobRecord task{.id = array.id,
                 .spec = Jobs::array_task(array.spec, index),
                 .submitter = array.submitter,
                 .submitted = array.submitted,
                 .pretend = array.pretend,
                 .since = array.submitted,
                 .sources = array.sources,
                 .task = Task{array.id, index},
                 .deferred = true,
                 .rank = array.rank.value_or(0) + index};
  return task;
}

Ending ending_of(const JobRecord& array) {
  const TaskCounts& tasks = array.tasks;
  const std::string all = count_of(tasks.ended(), "task");
  if (tasks.succeeded == tasks.ended())
    return {JobState::succeeded, "exit", "all its " + all + " succeeded", "", 0};
  const bool partial = std::ssize(tasks.unsuccessful) < tasks.failed + tasks.cancelled;
  return {tasks.failed > 0 ? JobState::failed : JobState::cancelled, "tasks",
          fmt::format("of its {}, {} failed and {} were cancelled: {}{}", all, tasks.failed,
                      tasks.cancelled, partial ? "the first were " : "",
                      Indexes::of(tasks.unsuccessful).text())};
}

}  // namespace

JobSpec Jobs::array_task(const JobSpec& array, std::int64_t index) {
  JobSpec task = task_of(array, index);
  // These are the array's business.
  task.after.clear();
  task.not_before.reset();
  task.notify.clear();
  return task;
}

// Its `params` are stored once, apart from the record that each task's end rewrites.
void Jobs::open_array(JobRecord& array, bool is_new) {
  const std::string name = params_state(array.id);
  if (is_new && array.spec.params) site_->logbook.keep(name, params_to_json(*array.spec.params));
  if (const Json kept = is_new ? Json() : site_->logbook.kept(name); !kept.is_null())
    array.spec.params = read_params(to_value(kept));
  array.rank = site_->scheduler.take_ranks(array.spec.array.ranges().back().last + 1);
  tasks_[array.id] = {};
  due_.emplace(Time{}, array.id);
}

std::vector<const JobRecord*> Jobs::tasks_of(JobId array) const {
  std::vector<const JobRecord*> all;
  if (const auto found = tasks_.find(array); found != tasks_.end()) {
    for (const auto& [index, id] : found->second) all.push_back(&live_.at(id));
  }
  return all;
}

std::optional<JobRecord> Jobs::find(const JobRef& ref) const {
  if (ref.id != public_id(ref.id)) return std::nullopt;
  if (!ref.index) return find(ref.id);
  if (const JobId made = site_->logbook.store().task(ref.id, *ref.index)) return find(made);
  const std::optional<JobRecord> array = find(ref.id);
  if (!array || array->spec.array.from(*ref.index) != ref.index) return std::nullopt;
  JobRecord task = task_record(*array, *ref.index);
  if (!array->live() || array->is_ending() || ref.index < array->tasks.next) {
    task.ended = array->ended.value_or(site_->now());
    task.enter(JobState::cancelled, *task.ended);
    task.ending = {JobState::cancelled, "cancelled", "it was cancelled before its turn"};
    task.deferred = false;
  }
  return task;
}

JobRecord& Jobs::make_task(JobRecord& array, std::int64_t index) {
  const JobId id = ++last_id_;
  JobRecord& task = live_[id] = task_record(array, index);
  task.id = id;
  tasks_.at(array.id)[index] = id;
  site_->logbook.store().put_task(array.id, index, id);
  if (stand_in_queues_.contains(array.id)) stand_in_queues_[id] = stand_in_queues_[array.id];
  Json fields = submit_fields(task.spec);
  fields.update({{"array_id", array.id}, {"array_index", index}});
  site_->logbook.record("submit", task, scheduler_actor, fields);
  return task;
}

void Jobs::feed(JobRecord& array) {
  if (array.is_ending()) return;
  const std::vector<const JobRecord*> tasks = tasks_of(array.id);
  std::int64_t room =
      most_at_once(array.spec) - std::ranges::count(tasks, false, &JobRecord::deferred);
  std::int64_t wanted = most_waiting(array.spec, site_->node().gpus.size()) -
                        std::ranges::count_if(tasks, &JobRecord::is_in_line);
  for (const JobRecord* task : tasks) {
    if (!task->deferred || room <= 0) continue;
    enter(live_.at(task->id));
    --room;
    --wanted;
  }
  const std::int64_t began = array.tasks.next;
  for (std::int64_t more = std::min(room, wanted); more > 0;) {
    const std::optional<std::int64_t> index = array.spec.array.from(array.tasks.next);
    if (!index) break;
    array.tasks.next = *index + 1;
    if (site_->logbook.store().task(array.id, *index) != 0) continue;  // it was cancelled early
    enter(make_task(array, *index));
    --more;
  }
  if (array.tasks.next != began) site_->logbook.save(array);
}

// An array runs while any of its tasks does.
void Jobs::follow_tasks(JobRecord& array) {
  const std::vector<const JobRecord*> tasks = tasks_of(array.id);
  const JobState state = std::ranges::any_of(tasks, &JobRecord::holds_resources)
                             ? JobState::running
                             : JobState::waiting;
  if (array.is_ending() || state == array.state) return;
  array.enter(state, site_->now());
  if (!array.started) {
    array.started = array.since;
    notifier_.tell(array, "start", "its first task has started");
    stir(array);
  }
  site_->logbook.save(array);
}

void Jobs::count_ended(const JobRecord& task) {
  const auto [id, index] = task.task.value_or(Task{});
  JobRecord& array = live_.at(id);
  TaskCounts& counts = array.tasks;
  tasks_.at(id).erase(index);
  if (!array.started) array.started = task.started;
  if (task.state == JobState::succeeded) {
    ++counts.succeeded;
  } else {
    ++(task.state == JobState::failed ? counts.failed : counts.cancelled);
    if (counts.unsuccessful.size() < most_indexes_kept) counts.unsuccessful.push_back(index);
  }
  if (array.is_ending() && tasks_.at(id).empty()) {
    end(array, array.ending, scheduler_actor);
  } else if (counts.ended() == array.spec.array.size()) {
    end(array, ending_of(array), scheduler_actor);
  } else {
    site_->logbook.save(array);
  }
}

void Jobs::cancel(const JobRecord& job, const std::string& actor) {
  if (!job.live()) return;
  const bool unmade = job.task && job.task->array == job.id;
  cancel(unmade ? make_task(live_.at(job.id), job.task->index).id : job.id, actor);
}

void Jobs::cancel_waiting_tasks(JobId id, const std::string& actor) {
  JobRecord& array = live_.at(id);
  const std::vector<const JobRecord*> tasks = tasks_of(id);
  if (std::ranges::none_of(tasks, &JobRecord::holds_resources)) {
    cancel(id, actor);
    return;
  }
  array.tasks.cancelled += array.spec.array.size() - array.tasks.ended() - std::ssize(tasks);
  array.tasks.next = array.spec.array.ranges().back().last + 1;
  forget_deferral(array);
  array.deferred = false;
  record("cancel_waiting", array, actor, Json::object());
  for (const JobRecord* task : tasks) {
    if (task->state == JobState::waiting) cancel(task->id, actor);
  }
}

void Jobs::stop_array(JobRecord& array, const Ending& why, const std::string& actor) {
  if (array.is_ending()) return;
  const std::map<std::int64_t, JobId> tasks = tasks_.at(array.id);
  if (tasks.empty()) {
    end(array, why, actor);
    return;
  }
  forget_deferral(array);
  array.deferred = false;
  array.enter(JobState::stopping, site_->now());
  array.halt = {Halt::Then::end, array.spec.stop_grace, why.reason, why.message};
  array.ending = why;
  record("stopping", array, actor, {{"reason", why.reason}});
  // The end of the last is the array's too.
  for (const auto& [index, id] : tasks) cancel(id, actor);
}

void Jobs::close_array(JobRecord& array) {
  array.tasks.cancelled += array.spec.array.size() - array.tasks.ended();  // those never made
  site_->logbook.store().remove_state(params_state(array.id));
  tasks_.erase(array.id);
}

}  // namespace allot
