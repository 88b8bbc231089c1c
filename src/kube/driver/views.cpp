#include "kube/driver/views.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "journal/event.hpp"
#include "kube/driver/outlook.hpp"
#include "kube/driver/seats.hpp"
#include "spec/amount_words.hpp"
#include "spec/answer.hpp"
#include "spec/sources.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot::kube {
namespace {

Json date_time(std::optional<Time> time) { return time ? Json(format_date_time(*time)) : Json(); }

Json eviction_view(const Scene& scene, const Gang& gang, const Sight& sight) {
  const std::optional<Career::Eviction>& last = gang.career.last_eviction;
  if (!last) return nullptr;
  return {{"for", last->beneficiary > 0 ? label_of(scene, last->beneficiary, sight) : last->rule},
          {"for_id", last->beneficiary > 0 ? Json(last->beneficiary) : Json()},
          {"rule", last->rule},
          {"at", format_date_time(last->at)},
          {"message", eviction_message(scene, gang, sight)}};
}

Json failed_in(const Gang& gang) {
  if (!gang.ending || std::string_view(gang.ending->state) != "failed") return nullptr;
  if (!gang.career.first_started || gang.ending->reason == "incomplete") return "scheduling";
  return gang.ending->reason == "ready_timeout" ? "startup" : "running";
}

std::string where_it_runs(const Gang& gang) {
  std::set<std::string> nodes;
  std::vector<std::string> unready;
  const std::vector<Member*> placed = gang.those(&Member::placed);
  for (const Member* member : placed) {
    nodes.insert(member->node);
    if (!member->pod->ready && !member->shadowed) unready.push_back(member->pod->meta.name);
  }
  return "it has " + count_of(std::ssize(placed), "pod") + " on " +
         first_few({nodes.begin(), nodes.end()}) +
         (unready.empty() ? "" : "; not ready: " + first_few(unready));
}

std::string why_nothing_waits(const Gang& gang) {
  for (const Member* member : gang.members) {
    if (!member->pod->gates.empty())
      return "it is behind the scheduling gates " + join(member->pod->gates, ", ");
  }
  return gang.members.empty() ? "its controller has yet to replace the pods that were evicted"
                              : "nothing is in its way, and it is about to start";
}

// Holders are known to the core by the ids of their parts.
void use_public_ids(Json& json) {
  if (!json.is_structured()) return;
  for (const char* key : {"id", "held_by"}) {
    if (!json.is_object() || !json.contains(key) || !json[key].is_number()) continue;
    const JobId id = gang_id(json[key]);
    json[key] = id < first_foreign_id ? Json(id) : Json();
  }
  for (Json& item : json) use_public_ids(item);
}

// What the gang would ask of the core, if it had these keys.
JobRequest changed_request(const Gang& gang, JobRequest request, const JobSpec& changed) {
  request.preemptible = changed.preemptible;
  request.time_limit = changed.time_limit;
  // What would start it is what would start its smallest size.
  if (!request.terms.sizes.empty()) request.terms = {};
  const JobSpec& own = gang.spec;
  if (request.needs.roles.size() != 1) return request;
  Shape& shape = request.needs.roles[0];
  if (changed.gpus != own.gpus) shape.gpus = changed.gpus;
  if (changed.cpus != own.cpus) shape.host.cpus = changed.cpus;
  const auto resize = [&](Mib& mib, CounterId bytes, Mib from, Mib to) {
    if (from == to) return;
    mib = to;
    shape.host.counters.add(bytes, (to.value << 20) - shape.host.counters[bytes]);
  };
  resize(shape.host.memory, memory_bytes, own.memory, changed.memory);
  resize(shape.host.disk, disk_bytes, own.disk, changed.disk);
  shape.replicas = std::min(shape.replicas, changed.replicas);
  if (changed.min_replicas > 0)
    request.needs.min_replicas = std::min(request.needs.min_replicas, changed.min_replicas);
  if (request.needs.min_replicas >= shape.replicas) request.needs.min_replicas = 0;
  return request;
}

Json waiting_view(const Scene& scene, const Gang& gang, const Application& application,
                  const Sight& sight) {
  Question question = question_for(scene, sight);
  question.changed = [&](const JobSpec& changed) {
    return changed_request(gang, application.request, changed);
  };
  // Advice is only about what `changed_request` can follow.
  JobSpec spec = gang.spec;
  spec.selector.clear();
  spec.models.clear();
  spec.within.clear();
  spec.mig.clear();
  spec.min_gpu_memory = {};
  spec.isolation = Isolation::software;
  Json answer = waiting_answer(question, application.request.id, spec);
  use_public_ids(answer["refusal"]);
  return answer;
}

}  // namespace

const char* state_of(const Gang& gang) {
  if (gang.ending) return gang.ending->state;
  if (std::ranges::any_of(gang.members, &Member::staying))
    return gang.career.was_ready ? "running" : "starting";
  return std::ranges::any_of(gang.members, &Member::placed) ? "stopping" : "waiting";
}

void add_sources(const Scene& scene, const Gang& gang, Json& view) {
  std::vector<std::string> given;
  given.reserve(gang.keys.size());
  for (const auto& [key, text] : gang.keys) given.push_back(key);
  Labels sources = sources_of(gang.spec, given, scene.world.queues.config());
  for (const char* key : {"gpus", "mig", "cpus", "memory", "disk", "selector", "stop_grace"})
    sources[key] = "its pods";
  for (const char* key : {"name", "replicas"}) sources.emplace(key, "its pods");
  if (gang.spec.priority != 0) sources.emplace("priority", "its pods");
  sources.emplace("queue", "its namespace");
  view["sources"] = sources_view(view, sources);
}

std::vector<std::string> names_of(const Gang& gang) {
  std::vector<std::string> names{gang.spec.name, gang.full_name()};
  if (!gang.owner.name.empty()) names.push_back(gang.space + "/" + gang.owner.name);
  for (const std::string& pod : gang.pod_names) names.push_back(gang.space + "/" + pod);
  return names;
}

Json job_view(const Scene& scene, const Gang& gang, const Sight& sight) {
  const Career& career = gang.career;
  const std::optional<Ending>& ending = gang.ending;
  const Time until = ending ? ending->at : scene.now;
  const Millis ran = career.ran + (career.started ? until - *career.started : Millis{});
  Json view{
      {"id", gang.id},
      {"name", gang.spec.name},
      {"namespace", gang.space},
      {"pods", gang.pod_names},
      {"queue", gang.spec.queue},
      {"user", gang.space},
      {"state", state_of(gang)},
      {"exit_code", ending && career.exit_code ? Json(*career.exit_code) : Json()},
      {"end_reason", ending ? Json(ending->reason) : Json()},
      {"failed_in", failed_in(gang)},
      {"message", ending ? Json(ending->message) : Json()},
      {"enforced", nullptr},
      {"shadow", scene.options->shadow},
      {"evictions", career.evictions},
      {"last_eviction", eviction_view(scene, gang, sight)},
      {"submitted_at", date_time(career.submitted)},
      {"started_at", date_time(career.first_started)},
      {"ended_at", ending ? date_time(ending->at) : Json()},
      {"waited_seconds", thousandths_to_json(std::max(until - career.submitted - ran, {}).value)},
      {"ran_seconds", career.first_started ? thousandths_to_json(ran.value) : Json()},
      {"placement", placement_to_json(scene.board().cluster, placement_of(scene, gang))},
      {"deadline_at", date_time(deadline_of(gang))},
      {"promised", career.outlook.standing == Outlook::Standing::promised}};
  // The device plugin or the driver keeps a pod to its devices. Of a share, allot knows nothing.
  view["enforced"] = gang.spec.gpus >= one_gpu ? "whole" : "none";
  if (!gang.spec.mig.empty()) view["enforced"] = "mig";
  for (const char* key :
       {"gpus",       "mig",           "models",     "prefer_models", "min_gpu_memory",
        "cpus",       "memory",        "disk",       "replicas",      "min_replicas",
        "within",     "prefer_within", "priority",   "preemptible",   "checkpoint",
        "stop_grace", "restart_cost",  "time_limit", "max_wait",      "ready_timeout",
        "estimate",   "deadline",      "speeds",     "idle_timeout"})
    view[key] = find_job_key(key)->write(gang.spec);
  if (!gang.spec.mig.empty() && !gang.spec.gpus.any()) view["gpus"] = nullptr;
  view["selector"] = gang.selector;
  return view;
}

Json why_view(const Scene& scene, const Gang& gang, const Sight& sight) {
  const std::string state = state_of(gang);
  Json view{{"id", gang.id},
            {"name", gang.spec.name},
            {"state", state},
            {"reason", nullptr},
            {"condition", nullptr},
            {"failed_in", failed_in(gang)},
            {"refusal", nullptr},
            {"last_eviction", eviction_view(scene, gang, sight)},
            {"shadow", scene.options->shadow}};
  if (gang.ending) {
    view["reason"] = gang.ending->message;
    return view;
  }
  view["deadline"] = deadline_view(scene, gang);
  if (gang.application && state == "waiting")
    view.update(waiting_view(scene, gang, *gang.application, sight));
  const Hindrance hindrance = hindrance_of(scene, gang, sight);
  view["condition"] = text_or_null(hindrance.reason);
  if (state == "waiting") {
    view["reason"] = hindrance.any() ? hindrance.message : why_nothing_waits(gang);
  } else if (state == "stopping") {
    view["reason"] =
        gang.career.displaced ? eviction_message(scene, gang, sight) : "its pods are being deleted";
  } else {
    view["reason"] =
        where_it_runs(gang) +
        (hindrance.any() ? "; not all of its pods are bound: " + hindrance.message : "");
  }
  return view;
}

}  // namespace allot::kube
