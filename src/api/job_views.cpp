#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "api/views.hpp"
#include "spec/deadline_answer.hpp"
#include "spec/sources.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

Json placement_view(const Site& site, const JobRecord& job) {
  Json replicas = Json::array();
  for (const Grant& grant : job.grants) {
    Json replica{{"node", site.node().name}, {"gpus", Json::array()}, {"uuids", Json::array()}};
    for (const GpuGrant& gpu : grant.gpus) {
      replica["gpus"].push_back(gpu.index);
      replica["uuids"].push_back(gpu.uuid);
    }
    describe_part(grant, replica);
    if (job.is_service()) replica["port"] = job.seats.at(replicas.size()).port;
    if (!job.spec.roles.empty()) replica["role"] = job.spec.roles.at(grant.role).name;
    replicas.push_back(std::move(replica));
  }
  return replicas;
}

Json eviction_view(const Site& site, const JobRecord& job) {
  if (!job.last_eviction) return nullptr;
  const Eviction& last = *job.last_eviction;
  return {{"for", last.beneficiary},
          {"for_id", last.beneficiary_id ? Json(*last.beneficiary_id) : Json()},
          {"rule", last.rule},
          {"at", site.logbook.date_time(last.at)},
          {"message", last.message}};
}

std::string where_it_runs(const JobRecord& job) {
  std::vector<std::string> indexes;
  for (const Grant& grant : job.grants) {
    for (const GpuGrant& gpu : grant.gpus) indexes.push_back(std::to_string(gpu.index));
  }
  if (indexes.empty()) return "it needs no GPU";
  const bool shares = std::ranges::count(job.grants, one_gpu, &Grant::share) == 0;
  std::string text = fmt::format("it has {}GPU{} {}", shares ? "a share of " : "",
                                 indexes.size() > 1 ? "s" : "", join(indexes, ", "));
  const bool varies = job.spec.elastic() || job.is_service() || !job.spec.speeds.empty();
  if (job.spec.replicas == 1 || !varies) return text;
  return fmt::format("{}, for {} of its {} replicas", text, job.grants.size(), job.spec.replicas);
}

Json restart_view(const JobRecord& job) {
  if (job.restarts.count == 0) return nullptr;
  const Ending& cause = job.restarts.cause;
  return {{"end_reason", cause.reason},
          {"failed_in", text_or_null(cause.failed_in)},
          {"exit_code", cause.exit_code ? Json(*cause.exit_code) : Json()},
          {"message", cause.message}};
}

std::string what_it_awaits(const JobRecord& job) {
  if (job.stage == RunStage::ready && job.is_service() && job.spec.stages.ready.empty())
    return "a replica does not yet listen on its $ALLOT_PORT";
  if (job.stage == RunStage::ready) return "its ready probe has not passed yet";
  return fmt::format("its {} command is running", to_string(job.stage));
}

// For a job that the scheduler does not know: it has ended, or pauses before a retry.
std::string describe_outcome(const JobRecord& job, const std::string& deadline, Millis over) {
  const std::string which =
      fmt::format("its deadline of {}, which {}", deadline,
                  job.past.promised || job.past.at_risk ? "was promised" : "was not promised");
  const std::string late = format_duration(in_whole_seconds(over)) + " late for ";
  if (job.live()) return (over.any() ? "It is " + late : "It has yet to meet ") + which;
  if (job.state != JobState::succeeded) return "It ended without meeting " + which;
  return (over.any() ? "It was " + late : "It met ") + which;
}

Json progress_view(const JobRecord& job) {
  const Pace& pace = job.pace;
  if (!pace.done && pace.problem.empty()) return nullptr;
  Json view{{"done", pace.done ? Json(*pace.done) : Json()},
            {"estimate", nullptr},
            {"speeds", nullptr},
            {"problem", text_or_null(pace.problem)}};
  if (const auto corrected = correct(job.spec, pace.durations())) view.update(to_json(*corrected));
  return view;
}

Json traffic_view(Host& host, const JobRecord& job) {
  if (!job.is_service() || !job.live()) return nullptr;
  const Demand demand = host.jobs().demand(job.id);
  return {{"held", demand.held}, {"active", demand.active}};
}

Json tasks_view(Host& host, const JobRecord& job) {
  if (!job.is_array()) return nullptr;
  const TaskCounts& counts = job.tasks;
  const std::int64_t total = job.spec.array.size();
  const std::int64_t running =
      std::ranges::count_if(host.jobs().tasks_of(job.id), &JobRecord::holds_resources);
  return {{"total", total},
          {"waiting", total - counts.ended() - running},
          {"running", running},
          {"succeeded", counts.succeeded},
          {"failed", counts.failed},
          {"cancelled", counts.cancelled},
          {"next", counts.next},
          {"unsuccessful", text_or_null(Indexes::of(counts.unsuccessful).text())}};
}

std::string how_far_it_is(const Json& tasks) {
  return fmt::format("of its {} tasks, {} run and {} wait", tasks.at("total").dump(),
                     tasks.at("running").dump(), tasks.at("waiting").dump());
}

const std::string& message_of(const JobRecord& job) {
  return job.interrupted() ? job.halt.message : job.ending.message;
}

}  // namespace

Json job_reference(const JobRecord& job) {
  return {{"id", public_id(job.id)}, {"name", job.spec.name}};
}

void name_services(Json& answer) {
  if (!answer.is_structured()) return;
  for (const auto& [key, value] : answer.items()) {
    if ((key == "id" || key == "held_by") && value.is_number()) value = public_id(value);
    name_services(value);
  }
}

Json deadline_view(Host& host, const JobRecord& job) {
  const Site& site = host.site();
  const std::optional<Time> deadline = job.deadline(site.logbook.since_1970({}));
  if (!deadline) return nullptr;
  const Question question = host.question();
  const Millis over = job.ended.value_or(question.now) - *deadline;
  Json view = job.live() ? deadline_answer(question, job.id) : Json();
  if (view.is_null()) {
    view = {{"at", question.clock_time(*deadline)},
            {"promised", job.past.promised},
            {"at_risk", job.past.at_risk},
            {"expected", nullptr},
            {"earliest", nullptr},
            {"earliest_in_seconds", nullptr},
            {"message", describe_outcome(job, question.clock_time(*deadline), over)}};
  }
  view["late"] = over.any();
  view["risk"] = text_or_null(job.risk);
  return view;
}

Json job_view(Host& host, const JobRecord& job) {
  const Site& site = host.site();
  const auto date_time = [&](std::optional<Time> time) {
    return time ? Json(site.logbook.date_time(*time)) : Json();
  };
  const Ending& ending = job.ending;
  const std::optional<Mib>& peak = job.enclosure.peak_memory;
  Json view{
      {"id", job.id},
      {"name", job.spec.name},
      {"queue", job.spec.queue},
      {"user", job.spec.user},
      {"state", to_string(job.state)},
      {"exit_code", ending.exit_code ? Json(*ending.exit_code) : Json()},
      {"end_reason", job.live() ? Json() : Json(ending.reason)},
      {"failed_in", text_or_null(ending.failed_in)},
      {"message", text_or_null(message_of(job))},
      {"stage", job.state == JobState::starting ? Json(to_string(job.stage)) : Json()},
      {"was_ready",
       job.started && job.stage == RunStage::running && ending.reason != "not_started"},
      {"warning", text_or_null(job.warning)},
      {"enforced", job.access.enforced},
      {"confined", static_cast<bool>(job.cgroup)},
      {"peak_memory_mib", peak ? Json(peak->value) : Json()},
      {"checkpoint_dir",
       job.enclosure.checkpoints.empty() ? Json() : bytes_to_json(job.enclosure.checkpoints)},
      {"pretend", job.pretend},
      {"attached", job.submitter.client.has_value()},
      {"attempt", job.attempt},
      {"evictions", job.evictions},
      {"last_eviction", eviction_view(site, job)},
      {"restarts", job.restarts.count},
      {"last_restart", restart_view(job)},
      {"submitted_at", date_time(job.submitted)},
      {"started_at", date_time(job.started)},
      {"ended_at", date_time(job.ended)},
      {"waited_seconds", thousandths_to_json(job.waited_by(site.now()).value)},
      {"ran_seconds", job.started ? thousandths_to_json(job.ran_by(site.now()).value) : Json()},
      {"placement", placement_view(site, job)},
      {"deadline_at", date_time(job.deadline(site.logbook.since_1970({})))},
      {"promised", job.past.promised},
      {"at_risk", job.past.at_risk},
      {"risk", text_or_null(job.risk)},
      {"progress", progress_view(job)},
      {"traffic", traffic_view(host, job)},
      {"deferred", job.deferred},
      {"array_id", job.task ? Json(job.task->array) : Json()},
      {"array_index", job.task ? Json(job.task->index) : Json()},
      {"tasks", tasks_view(host, job)}};
  view.update(job_to_json(job.spec));
  view["params"] = find_job_key("params")->write(job.spec);
  view["replicas"] = job.spec.total_replicas();
  // A job of an older server has none.
  view["sources"] = job.sources.empty() ? Json() : sources_view(view, job.sources);
  return view;
}

Json why_view(Host& host, const JobRecord& job, bool brief) {
  Json view{{"id", job.id},
            {"name", job.spec.name},
            {"state", to_string(job.state)},
            {"reason", message_of(job)},
            {"failed_in", text_or_null(job.ending.failed_in)},
            {"warning", text_or_null(job.warning)},
            {"last_restart", restart_view(job)},
            {"refusal", nullptr},
            {"last_eviction", eviction_view(host.site(), job)},
            {"pretend", job.pretend}};
  if (job.task) view.update({{"array_id", job.task->array}, {"array_index", job.task->index}});
  if (job.state == JobState::running)
    view["reason"] = job.is_array() ? how_far_it_is(tasks_view(host, job)) : where_it_runs(job);
  if (job.state == JobState::starting)
    view["reason"] = what_it_awaits(job) + "; " + where_it_runs(job);
  if (job.state == JobState::asleep)
    view["reason"] =
        fmt::format("it has no GPUs until a request comes to port {}", job.spec.port.number);
  if (!brief) view["deadline"] = deadline_view(host, job);
  const JobRecord* waiter = host.jobs().waiter_of(job);
  if (job.state != JobState::waiting) {
    if (waiter) {
      view["reason"] =
          fmt::format("{}; {} waits: {}", view["reason"].get<std::string>(),
                      job.is_array() ? "the next" : "another replica", host.why_it_waits(*waiter));
    }
    return view;
  }
  if (brief || host.jobs().pause_of(job)) {
    view["reason"] = host.why_it_waits(job);
    return view;
  }
  view.update(waiting_answer(host.question(), waiter->id, job.spec));
  if (view["refusal"].is_object() && view["refusal"].value("never", false))
    view["reason"] = "the machine has changed, or its configuration, and as it is now the job " +
                     view["reason"].get<std::string>();
  return view;
}

}  // namespace allot
