#include "spec/sources.hpp"

#include <nlohmann/json.hpp>

namespace allot {
namespace {

// Empty if it is allot's own.
std::string configured_source(const JobKey& key, const JobSpec& job, const Config& config) {
  const QueueConfig* own = config.queues.find(job.queue);
  for (const QueueConfig* queue = own; queue != nullptr;
       queue = queue->parent ? &config.queues.all()[*queue->parent] : nullptr) {
    const Value* defaults = queue->entry.find("defaults");
    if (defaults && stated(*defaults, key.name)) return "the defaults of queue " + queue->name;
  }
  if (std::ranges::count(config.default_keys, key.name) > 0) return "the configuration's defaults";
  static const JobSpec plain;
  if (own == nullptr || key.write(job) == key.write(plain)) return "";
  for (const Maximum& maximum : own->maxima) {
    if (maximum.value.key == key.name) return "the max of queue " + maximum.queue;
  }
  return "";
}

}  // namespace

Labels sources_of(const JobSpec& job, const std::vector<std::string>& given, const Config& config) {
  Labels sources;
  for (const JobKey& key : job_keys()) {
    const bool own = std::ranges::count(given, key.name) > 0;
    std::string source = own ? "the job" : configured_source(key, job, config);
    if (!source.empty()) sources[key.name] = std::move(source);
  }
  return sources;
}

Json sources_view(const Json& view, const Labels& sources) {
  Json all = Json::object();
  for (const JobKey& key : job_keys()) {
    if (key.simulator_only || view.value(key.name, Json()).is_null()) continue;
    const auto found = sources.find(key.name);
    all[key.name] = found == sources.end() ? "allot's default" : found->second;
  }
  return all;
}

}  // namespace allot
