#include "journal/event.hpp"

#include <nlohmann/json.hpp>

#include "spec/units.hpp"

namespace allot {

Json make_event(Time t, const char* event, const std::string& job, const Json& more) {
  Json json{{"t", thousandths_to_json(t.value)}, {"event", event}, {"job", job}};
  if (more.is_object()) json.update(more);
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
  if (job.gpu_memory.any()) request.erase("gpus");
  return fields;
}

Json placement_to_json(const Cluster& cluster, const Placement& placement) {
  Json replicas = Json::array();
  for (const Replica& replica : placement) {
    Json json{{"node", cluster.nodes[replica.node].name}, {"gpus", replica.gpus}};
    const MilliGpus gpus = gpus_of(cluster, replica);
    if (gpus.any() && gpus < one_gpu) json["share"] = thousandths_to_json(gpus.value);
    replicas.push_back(std::move(json));
  }
  return replicas;
}

std::string max_wait_reason(const JobSpec& job, const std::string& refusal) {
  return "max_wait of " + format_duration(job.max_wait.value_or(Millis{})) + " passed: " + refusal;
}

}  // namespace allot
