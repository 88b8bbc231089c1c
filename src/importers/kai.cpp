// KAI's queues, which are Run:ai's too.

#include <array>
#include <cmath>
#include <cstdlib>

#include "importers/draft.hpp"
#include "spec/text.hpp"

namespace allot::importers {
namespace {

struct Resource {
  const char* name;
  const char* key;
  double scale;  // from KAI's unit to the draft's
};

constexpr std::array resources{Resource{"gpu", "gpus", 1000}, Resource{"cpu", "cpus", 1},
                               Resource{"memory", "memory", 1e6 / (1 << 20)}};
constexpr double unlimited_amount = -1;

// What is unset is zero.
double read_float(const Value& value) {
  if (!is_set(value)) return 0;
  const std::string text(trim(value.as_text()));
  char* end = nullptr;
  const double number = std::strtod(text.c_str(), &end);
  if (text.empty() || *end != '\0' || !std::isfinite(number))
    value.fail("is not a plain number; KAI counts GPUs, millicores and megabytes");
  if (number < 0 && number != unlimited_amount) value.fail("is below zero, and is not -1");
  return number;
}

std::int64_t scaled(double amount, double scale) {
  constexpr double beyond_any = 1e12;
  return std::llround(std::min(amount * scale, beyond_any));
}

void read_resource(const Resource& resource, DraftQueue& queue, Notes& notes) {
  const Manifest& source = *queue.source;
  const std::string path = std::string("spec.resources.") + resource.name;
  const Value& stated = field(source.spec(), {"resources", resource.name});
  const double quota = read_float(field(stated, {"quota"}));
  const double limit = read_float(field(stated, {"limit"}));
  if (limit != unlimited_amount) queue.limit[resource.key] = scaled(limit, resource.scale);
  if (!is_set(field(stated, {"limit"}))) {
    notes.add(source, path + ".limit is unset, which to KAI is 0, so no job that asks for " +
                          resource.key + " can start; remove that limit to have none");
  }
  if (quota != unlimited_amount) {
    queue.quota[resource.key] = scaled(quota, resource.scale);
  } else if (resource.key == std::string_view("gpus")) {
    notes.drop(source, path + ".quota of -1",
               "allot has no unlimited quota; its jobs may take what no other quota covers, and "
               "preemptible ones may borrow the rest");
  }
  if (resource.key != std::string_view("gpus") && (quota > 0 || limit > 0))
    notes.add("KAI counts cpu in millicores and memory in MB; here they are CPUs, and MiB rounded");
  notes.drop_others(source, stated, path, {"quota", "limit", "overQuotaWeight"});
}

void read_weights(DraftQueue& queue, Notes& notes) {
  const Manifest& source = *queue.source;
  const auto weight_of = [&](const char* resource) -> const Value& {
    return field(source.spec(), {"resources", resource, "overQuotaWeight"});
  };
  const double weight = read_float(weight_of("gpu"));
  if (weight < 0) weight_of("gpu").fail("is below zero");
  queue.weight = scaled(weight, 1000);
  if (weight == 0) {
    notes.add(source,
              "spec.resources.gpu.overQuotaWeight is 0 or unset: with weight 0, allot still gives "
              "it the GPUs that nobody else wants");
  }
  for (const char* other : {"cpu", "memory"}) {
    if (!is_set(weight_of(other)) || read_float(weight_of(other)) == weight) continue;
    notes.drop(source, std::string("spec.resources.") + other + ".overQuotaWeight",
               "a queue has one weight, its GPUs'");
  }
}

void note_kai_rest(const Manifest& source, Notes& notes) {
  const Value& spec = source.spec();
  if (const std::string priority = text_at(spec, {"priority"});
      !priority.empty() && priority != "100")
    notes.drop(source, "spec.priority", "what is left after quotas goes by weight alone");
  for (const char* key : {"preemptMinRuntime", "reclaimMinRuntime"}) {
    if (is_set(field(spec, {key})))
      notes.drop(source, std::string("spec.") + key, "policy.min_runtime is one for all queues");
  }
  if (is_set(field(source.object, {"metadata", "labels", "kai.scheduler/node-pool"}))) {
    notes.drop(source, "its label kai.scheduler/node-pool",
               "quotas cover the whole cluster; a pod with that label keeps to its pool");
  }
  notes.drop_others(
      source, spec, "spec",
      {"parentQueue", "resources", "priority", "preemptMinRuntime", "reclaimMinRuntime"});
  notes.drop_others(source, field(spec, {"resources"}), "spec.resources", {"gpu", "cpu", "memory"});
}

}  // namespace

Draft import_kai(const Manifests& manifests, const Wishes& wishes) {
  if (wishes.never_evict)
    throw InputError("--never-evict is not for KAI, where each job says whether it is preemptible");
  Draft draft{.default_queue = "default-queue"};
  for (const Manifest* source : manifests.all("scheduling.run.ai", "Queue")) {
    if (text_at(source->object, {"apiVersion"}) == "scheduling.run.ai/v1") {
      field(source->object, {"apiVersion"})
          .fail(
              "is not read; export the queues with: kubectl get queues.v2.scheduling.run.ai -o "
              "yaml");
    }
    DraftQueue queue{source->name, text_at(source->spec(), {"parentQueue"}), source};
    for (const Resource& resource : resources) read_resource(resource, queue, draft.notes);
    read_weights(queue, draft.notes);
    note_kai_rest(*source, draft.notes);
    draft.queues.push_back(std::move(queue));
  }
  for (const Manifest& other : manifests.everything()) {
    if (other.group == "run.ai" && (other.kind == "Project" || other.kind == "Department"))
      draft.notes.add(other,
                      "it is not read; its amounts are in the Queues that Run:ai makes of it");
  }
  draft.notes.add(
      "KAI keeps a job that is not preemptible within its queue's quota; allot also lets it use "
      "the GPUs that no quota covers");
  arrange(draft);
  return draft;
}

}  // namespace allot::importers
