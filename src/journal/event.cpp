#include "journal/event.hpp"

#include <nlohmann/json.hpp>

#include "spec/deadline_answer.hpp"
#include "spec/units.hpp"

namespace allot {

Json plain_event(Time t, const char* event) {
  return {{"t", thousandths_to_json(t.value)}, {"event", event}};
}

Json make_event(Time t, const char* event, const std::string& job, const Json& more) {
  Json json = plain_event(t, event);
  json["job"] = job;
  if (more.is_object()) json.update(more);
  return json;
}

Json hardware_event(Time t, const char* event, const Cluster& cluster, const Target& target) {
  Json json = plain_event(t, event);
  json["node"] = cluster.nodes[target.node].name;
  if (target.gpu) json["gpu"] = *target.gpu;
  return json;
}

Json submit_fields(const JobSpec& job) {
  Json fields{{"user", job.user}, {"queue", job.queue}};
  // `replicas` is a list in other events, so the request stands apart.
  Json& request = fields["request"] = Json::object();
  for (const char* key :
       {"gpus", "gpu_memory", "models", "prefer_models", "min_gpu_memory", "cpus", "memory", "disk",
        "replicas", "selector", "isolation", "priority", "time_limit", "max_wait"}) {
    if (Json value = find_job_key(key)->write(job); !value.is_null())
      request[key] = std::move(value);
  }
  static const JobSpec plain;
  for (const char* name : {"mig", "min_replicas", "roles", "within", "prefer_within", "preemptible",
                           "checkpoint", "restart_cost", "estimate", "deadline", "speeds", "port",
                           "sleep_after", "after", "not_before", "array", "max_parallel"}) {
    const JobKey& key = *find_job_key(name);
    if (Json value = key.write(job); value != key.write(plain)) request[name] = std::move(value);
  }
  if (job.gpu_memory.any() || !job.mig.empty()) request.erase("gpus");
  request["replicas"] = job.total_replicas();
  return fields;
}

Json placement_to_json(const Cluster& cluster, const Placement& placement) {
  Json replicas = Json::array();
  for (const Replica& replica : placement) {
    Json json{{"node", cluster.nodes[replica.node].name}, {"gpus", replica.gpus}};
    const MilliGpus gpus = gpus_of(cluster, replica);
    if (replica.slice) {
      const GpuKind& kind = cluster.kind_of(replica.node, replica.gpus[0]);
      json["mig"] = {{"profile", kind.mig[replica.slice->profile].name},
                     {"start", replica.slice->start}};
    } else if (gpus.any() && gpus < one_gpu) {
      json["share"] = thousandths_to_json(gpus.value);
    }
    replicas.push_back(std::move(json));
  }
  return replicas;
}

Json cause_fields(const Plan::Cause& cause, const std::string& beneficiary_name) {
  return {{"for", beneficiary_name}, {"rule", to_string(cause.rule)}};
}

const char* event_of(const Plan::Notice& notice) { return notice.risk ? "risk" : "promise"; }

Json notice_fields(const Plan::Notice& notice) {
  if (!notice.risk) return Json::object();
  return {{"cause", to_string(*notice.risk)}, {"reason", describe(*notice.risk)}};
}

std::string max_wait_reason(const JobSpec& job, const std::string& refusal) {
  return "max_wait of " + format_duration(job.max_wait.value_or(Millis{})) + " passed: " + refusal;
}

}  // namespace allot
