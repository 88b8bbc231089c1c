#include "cli/batch_job.hpp"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

using Words = std::vector<std::string>;
using Stated = std::map<std::string, const Value*>;

// A pod's host name has 63 characters for this, five random ones and an index.
constexpr std::size_t longest_name = 48;

const Words& annotated_keys() {
  static const Words keys = split(
      "name min_replicas preemptible priority checkpoint restart_cost time_limit max_wait "
      "ready_timeout models prefer_models min_gpu_memory within prefer_within isolation "
      "estimate deadline speeds",
      " ");
  return keys;
}

const Words& translated_keys() {
  static const Words keys = split(
      "image command env workdir queue gpus mig cpus memory disk replicas selector stop_grace "
      "retries",
      " ");
  return keys;
}

void check_key(const Value& given, const JobSpec& job) {
  const std::string& key = given.key;
  const bool fraction = key == "gpus" && job.gpus.any() && job.gpus < one_gpu;
  if (fraction || (key == "gpu_memory" && job.gpu_memory.any())) {
    given.fail(
        "is a share of a GPU, which on Kubernetes takes a ResourceClaim; ask for whole GPUs or a "
        "MIG slice, or write the Job yourself");
  }
  if (key == "mig" && !job.mig.empty() && job.mig.find('.') == std::string::npos)
    given.fail("must be a full profile on Kubernetes, such as 1g.10gb");
  if (key == "speeds" && !job.speeds.empty() && !job.speeds[0].slice.empty())
    given.fail("goes by slice, and on Kubernetes a pod's GPUs cannot change; go by replica count");
  if (key == "restart" && job.restart_always)
    given.fail("cannot be honoured by a Kubernetes Job; use a Deployment");
  const bool idle = key == "restart" || key == "gpu_memory" ||
                    (key == "stop_signal" && job.stop_signal == SIGTERM);
  if (!idle && std::ranges::count(annotated_keys(), key) == 0 &&
      std::ranges::count(translated_keys(), key) == 0)
    given.fail("cannot be honoured on Kubernetes, where a job with an image runs");
}

std::string unicode(const std::string& text) {
  if (!is_utf8(text)) throw InputError(in_quotes(text) + " is not UTF-8, which Kubernetes needs");
  return text;
}

// A kubelet expands $(NAME), and reads $$ as $.
std::string literal(const std::string& text) {
  std::string escaped;
  for (const char letter : unicode(text)) escaped.append(letter == '$' ? 2 : 1, letter);
  return escaped;
}

std::string name_prefix(const JobSpec& job) {
  std::string name = lower(job.name.empty() ? command_name(job) : job.name);
  const auto is_foreign = [](char letter) {
    return (letter < 'a' || letter > 'z') && (letter < '0' || letter > '9');
  };
  std::ranges::replace_if(name, is_foreign, '-');
  name = join(split(join(split(name, "-"), "-").substr(0, longest_name), "-"), "-");
  return (name.empty() ? "job" : name) + "-";
}

std::string annotation_text(const Json& value) {
  if (value.is_array()) return join(value.get<Words>(), ",");
  return value.is_string() ? value.get<std::string>() : value.dump();
}

Json pod_metadata(const JobSpec& job, const Stated& stated) {
  Json metadata{{"labels", Json::object()}, {"annotations", Json::object()}};
  if (!job.queue.empty()) metadata["labels"]["allot.dev/queue"] = job.queue;
  for (const std::string& key : annotated_keys()) {
    if (!stated.contains(key)) continue;
    const Json value = find_job_key(key)->write(job);
    std::string name = "allot.dev/" + key;
    std::ranges::replace(name, '_', '-');
    // What is stated as nothing must still override a queue's default.
    metadata["annotations"][name] = value.is_null() ? stated.at(key)->text : annotation_text(value);
  }
  return metadata;
}

// As on a server, memory and scratch space are limits too, and CPUs are only reserved.
Json resources(const JobSpec& job) {
  Json limits = Json::object();
  if (!job.mig.empty()) {
    limits["nvidia.com/mig-" + job.mig] = "1";
  } else if (job.gpus.any()) {
    limits["nvidia.com/gpu"] = format_thousandths(job.gpus.value);
  }
  if (job.memory.any()) limits["memory"] = std::to_string(job.memory.value) + "Mi";
  if (job.disk.any()) limits["ephemeral-storage"] = std::to_string(job.disk.value) + "Mi";
  Json requests = limits;
  if (job.cpus.any()) requests["cpu"] = std::to_string(job.cpus.value) + "m";
  return {{"requests", requests}, {"limits", limits}};
}

Json variables(const JobSpec& job) {
  std::map<std::string, std::string> values;  // the last of a name wins
  for (const std::string& entry : job.env) {
    const std::size_t equals = entry.find('=');
    values[unicode(entry.substr(0, equals))] = literal(entry.substr(equals + 1));
  }
  if (job.replicas > 1) values["ALLOT_REPLICAS"] = std::to_string(job.replicas);
  Json list = Json::array();
  for (const auto& [name, value] : values) list.push_back({{"name", name}, {"value", value}});
  if (job.replicas > 1) {
    Json& rank = list.emplace_back(Json{{"name", "ALLOT_RANK"}});
    rank["valueFrom"]["fieldRef"]["fieldPath"] =
        "metadata.annotations['batch.kubernetes.io/job-completion-index']";
  }
  return list;
}

Json pod_spec(const JobSpec& job) {
  Json container{{"name", "main"},
                 {"image", unicode(job.image)},
                 {"env", variables(job)},
                 {"resources", resources(job)}};
  for (const std::string& word : job.command) container["command"].push_back(literal(word));
  if (!job.workdir.empty()) container["workingDir"] = unicode(job.workdir);
  return {{"schedulerName", "allot"},
          {"restartPolicy", "Never"},
          {"terminationGracePeriodSeconds", (job.stop_grace.value + 999) / 1000},
          {"nodeSelector", job.selector},
          {"containers", Json::array({container})}};
}

}  // namespace

std::string batch_job(const JobSpec& job, const std::vector<const Value*>& sources) {
  Stated stated;
  for (const Value* source : sources) {
    for (const Value& given : source->as_map()) {
      if (given.kind != Value::Kind::null) stated[given.key] = &given;
    }
    check_min_replicas(*source, job);
  }
  for (const auto& [key, given] : stated) check_key(*given, job);

  Json spec{{"completions", job.replicas},
            {"parallelism", job.replicas},
            {"backoffLimit", job.retries},
            {"template", {{"metadata", pod_metadata(job, stated)}, {"spec", pod_spec(job)}}}};
  if (job.replicas > 1) spec["completionMode"] = "Indexed";
  // An eviction is not the job's failure.
  Json& rule = spec["podFailurePolicy"]["rules"].emplace_back(Json{{"action", "Ignore"}});
  rule["onPodConditions"].push_back(Json{{"type", "DisruptionTarget"}});
  return dump({{"apiVersion", "batch/v1"},
               {"kind", "Job"},
               {"metadata", {{"generateName", name_prefix(job)}}},
               {"spec", spec}});
}

}  // namespace allot
