#include "kube/objects/job_keys.hpp"

#include <algorithm>

#include "spec/text.hpp"

namespace allot::kube {
namespace {

using Words = std::vector<std::string>;

const Words& honoured_keys() {
  static const Words keys = split(
      "name queue gang replicas min_replicas preemptible priority checkpoint restart_cost "
      "time_limit max_wait ready_timeout models prefer_models min_gpu_memory within prefer_within "
      "selector isolation gpus gpu_memory mig estimate deadline speeds idle_timeout",
      " ");
  return keys;
}

std::string as_written(std::string key) {
  std::ranges::replace(key, '_', '-');
  return std::string(key_prefix) + key;
}

void add_keys(const Labels& given, Labels& keys) {
  for (const auto& [name, value] : given) {
    if (!name.starts_with(key_prefix)) continue;
    std::string key = name.substr(key_prefix.size());
    std::ranges::replace(key, '-', '_');
    keys.emplace(std::move(key), value);
  }
}

Hindrance check_key(const std::string& key, const Config& config) {
  if (key == "idle_timeout" && !config.monitoring.dcgm) {
    return {reasons::unsupported,
            as_written(key) +
                " needs the load of GPUs, and allot's configuration has no telemetry.dcgm"};
  }
  if (std::ranges::count(honoured_keys(), key) > 0) return {};
  if (find_job_key(key) == nullptr) {
    return {reasons::invalid, printable(as_written(key)) + " is not a key of allot; did you mean " +
                                  as_written(nearest(key, honoured_keys())) + "?"};
  }
  return {reasons::unsupported, as_written(key) + " is not supported on Kubernetes"};
}

// A device plugin gives out whole devices, and nothing can add a claim to a pod that exists.
Hindrance check_gpus(const Pod& pod, const Labels& keys, const JobSpec& spec) {
  if (keys.contains("mig")) {
    return {reasons::unsupported,
            "allot.dev/mig cannot give a pod a slice: request nvidia.com/mig-PROFILE, or use a "
            "ResourceClaim"};
  }
  if (keys.contains("gpu_memory") ||
      (keys.contains("gpus") && spec.gpus.any() && spec.gpus < one_gpu)) {
    return {reasons::unsupported,
            "it asks for a fraction of a GPU, which this cluster cannot deliver to it: that takes "
            "a ResourceClaim on a DRA driver with consumable capacity, or a MIG slice"};
  }
  MilliGpus requested;
  for (const auto& [name, amount] : pod.size) {
    if (is_gpu_resource(name)) requested += one_gpu * amount;
  }
  if (!keys.contains("gpus") || spec.gpus == requested) return {};
  return {reasons::invalid,
          "allot.dev/gpus differs from what its containers request; ask for nvidia.com/gpu there"};
}

// These may also come from a queue's defaults.
Hindrance check_adaptation(const JobSpec& spec) {
  if (!spec.speeds.empty() && !spec.speeds[0].slice.empty()) {
    return {reasons::unsupported,
            "allot.dev/speeds by slice is not supported on Kubernetes, where a pod's GPUs cannot "
            "change; give speeds by replica count"};
  }
  if (!spec.is_service()) return {};
  return {reasons::unsupported,
          "its defaults give it a port, and services are not supported on Kubernetes"};
}

Value as_value(const Labels& keys) {
  Value map{Value::Kind::map};
  for (const auto& [key, text] : keys) {
    // How many pods there are may come from an owner, so the least is checked against that later.
    if (key != "gang" && key != "min_replicas") map.items.push_back({Value::Kind::text, key, text});
  }
  return map;
}

JobSpec read_spec(const Pod& pod, const Labels& keys, const Config& config) {
  const Person space{pod.meta.space, "", [](const std::string&) { return false; }, false, true};
  const std::string& queue = value_of(keys, "queue");
  if (config.queues.empty() && !queue.empty() && queue != space.name) {
    throw InputError("there is no queue " + in_quotes(queue) +
                     ": until one is configured, each namespace has a queue of its own name");
  }
  return read_queued_job(as_value(keys), config, space, Driver::kubernetes);
}

// A pod that runs counts against its queue, even if its other keys cannot be read.
JobSpec bare_spec(const Pod& pod, const Labels& keys, const Config& config) {
  Labels queue;
  if (keys.contains("queue")) queue["queue"] = keys.at("queue");
  try {
    return read_spec(pod, queue, config);
  } catch (const InputError&) {
    return {.user = pod.meta.space};
  }
}

}  // namespace

Labels keys_of(const Pod& pod, const Lineage& lineage) {
  Labels keys;
  for (const Labels* given :
       {&pod.meta.labels, &pod.meta.annotations, &lineage.labels, &lineage.annotations})
    add_keys(*given, keys);
  return keys;
}

ReadJob read_pod_job(const Pod& pod, const Labels& keys, const Config& config) {
  ReadJob read;
  for (const auto& [key, text] : keys) {
    if (!read.fault.any()) read.fault = check_key(key, config);
  }
  try {
    if (!read.fault.any()) read.spec = read_spec(pod, keys, config);
    if (const auto least = keys.find("min_replicas"); least != keys.end())
      find_job_key("min_replicas")
          ->read({Value::Kind::text, least->first, least->second}, read.spec);
  } catch (const InputError& error) {
    if (!read.fault.any()) read.fault = {reasons::invalid, error.what()};
  }
  if (read.fault.any()) read.spec = bare_spec(pod, keys, config);
  if (!read.fault.any()) read.fault = check_gpus(pod, keys, read.spec);
  if (const Hindrance alien = check_adaptation(read.spec); alien.any()) {
    read.fault = alien;
    read.spec.speeds.clear();
  }
  if (pod.priority != 0 && keys.contains("priority") && read.spec.priority != pod.priority &&
      !read.fault.any())
    read.fault = {reasons::invalid,
                  "allot.dev/priority differs from its priority class; give one of them"};
  if (pod.priority != 0) read.spec.priority = pod.priority;
  read.spec.stop_grace = pod.grace;
  return read;
}

}  // namespace allot::kube
