// Volcano's queues, for its proportion, capacity and hierarchical DRF plugins.

#include <algorithm>

#include "importers/draft.hpp"
#include "spec/readers.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot::importers {
namespace {

constexpr const char* root_queue = "root";

Amounts read_amounts(const Manifest& source, const Value& list, const std::string& path,
                     Notes& notes) {
  Amounts amounts;
  for (const Value& entry : list.as_map()) {
    if (const std::string key = key_of_resource(entry.key); !key.empty()) {
      amounts[key] += read_amount(entry, key);
    } else {
      notes.drop(source, path + "." + entry.key, "allot's quotas are of GPUs, CPUs and memory");
    }
  }
  return amounts;
}

// What is guaranteed is never lent.
void read_bounds(DraftQueue& queue, Notes& notes) {
  const Manifest& source = *queue.source;
  const Value& spec = source.spec();
  queue.quota = read_amounts(source, field(spec, {"deserved"}), "spec.deserved", notes);
  queue.limit = read_amounts(source, field(spec, {"capability"}), "spec.capability", notes);
  // To Volcano, no CPUs or no memory is no bound.
  std::erase_if(queue.limit,
                [](const auto& most) { return most.second == 0 && most.first != "gpus"; });
  const Value& guarantee = field(spec, {"guarantee", "resource"});
  for (const auto& [key, kept] :
       read_amounts(source, guarantee, "spec.guarantee.resource", notes)) {
    if (kept == 0) continue;
    queue.quota[key] = std::max(queue.quota[key], kept);
    queue.lend[key] = queue.quota[key] - kept;
  }
  notes.drop_others(source, field(spec, {"guarantee"}), "spec.guarantee", {"resource"});
}

void read_affinity(DraftQueue& queue, Notes& notes) {
  const char* const required = "requiredDuringSchedulingIgnoredDuringExecution";
  const Value& affinity = field(queue.source->spec(), {"affinity"});
  for (const Value& sort : affinity.as_map()) {
    for (const Value& rule : sort.as_map()) {
      if (sort.key == "nodeGroupAffinity" && rule.key == required && rule.as_list().size() == 1) {
        queue.selector["volcano.sh/nodegroup-name"] = read_name(rule.items[0]);
      } else if (!rule.as_list().empty()) {
        notes.drop(*queue.source, "spec.affinity." + sort.key + "." + rule.key,
                   "a queue's selector can require one node group; give its pods a node affinity");
      }
    }
  }
}

// "root/eng/prod" with "1/2/8" puts it, with weight 8, below a queue root.eng of weight 2.
void read_hierarchy(DraftQueue& queue, Draft& draft) {
  const Value& annotations = field(queue.source->object, {"metadata", "annotations"});
  const std::vector<std::string> path = split(text_at(annotations, {"volcano.sh/hierarchy"}), "/");
  if (path.size() < 2 || !queue.parent.empty()) return;
  const Value& stated = field(annotations, {"volcano.sh/hierarchy-weights"});
  const std::vector<Value> weights = is_set(stated) ? items_of(stated, "/") : std::vector<Value>();
  if (weights.size() != path.size())
    annotations.fail_at("volcano.sh/hierarchy",
                        "needs a weight for each level in hierarchy-weights");
  std::string name = path[0];
  for (std::size_t level = 1; level + 1 < path.size(); ++level) {
    name += "." + path[level];
    if (std::ranges::count(draft.queues, name, &DraftQueue::name) == 0) {
      draft.queues.push_back(
          {.name = name, .parent = queue.parent, .weight = read_thousandths(weights[level])});
    }
    queue.parent = name;
  }
  queue.weight = read_thousandths(weights.back());
}

void note_volcano_rest(const Manifest& source, Notes& notes) {
  const Value& spec = source.spec();
  const auto differs = [](const std::string& text, const char* usual) {
    return !text.empty() && text != usual;
  };
  if (differs(text_at(spec, {"priority"}), "0"))
    notes.drop(source, "spec.priority", "what is left after quotas goes by weight alone");
  if (differs(text_at(spec, {"dequeueStrategy"}), "traverse"))
    notes.drop(source, "spec.dequeueStrategy",
               "a job may pass one that waits, until that one holds");
  if (differs(text_at(source.object, {"status", "state"}), "Open"))
    notes.drop(source, "status.state", "the queue is open; a limit of 0 would close it");
  for (const Value& annotation : field(source.object, {"metadata", "annotations"}).as_map()) {
    if (annotation.key.starts_with("volcano.sh/") &&
        !annotation.key.starts_with("volcano.sh/hierarchy") &&
        annotation.key != "volcano.sh/createdBy")
      notes.drop(source, "its annotation " + annotation.key, "allot has nothing like it");
  }
  notes.drop_others(source, spec, "spec",
                    {"parent", "weight", "deserved", "capability", "guarantee", "reclaimable",
                     "affinity", "priority", "dequeueStrategy"});
}

// It stands for the whole cluster, so it is a queue only if it has an affinity to hand down.
bool add_root(const std::vector<const Manifest*>& sources, Draft& draft) {
  const auto root = std::ranges::find(sources, root_queue, &Manifest::name);
  if (root == sources.end()) return false;
  for (const char* key : {"capability", "deserved", "guarantee"}) {
    if (field((*root)->spec(), {key}).items.empty()) continue;
    draft.notes.drop(**root, std::string("spec.") + key, "the root is whatever the cluster has");
  }
  if (!is_set(field((*root)->spec(), {"affinity"}))) return false;
  read_affinity(draft.queues.emplace_back(DraftQueue{root_queue, "", *root}), draft.notes);
  return true;
}

// Whether the scheduler's ConfigMap, if it is there, has an action that evicts.
bool is_told_to_evict(const Manifests& manifests) {
  for (const Manifest& other : manifests.everything()) {
    if (other.kind != "ConfigMap") continue;
    for (const std::string& line :
         split(text_at(other.object, {"data", "volcano-scheduler.conf"}), "\n")) {
      const std::string actions =
          line.starts_with("actions:") ? line.substr(0, line.find('#')) : "";
      if (actions.find("reclaim") != std::string::npos ||
          actions.find("preempt") != std::string::npos)
        return true;
    }
  }
  return false;
}

void decide_eviction(Draft& draft, bool evicts) {
  for (DraftQueue& queue : draft.queues) {
    if (queue.source == nullptr || !evicts) continue;
    // Children inherit their parent's defaults.
    if (std::ranges::count(draft.queues, queue.name, &DraftQueue::parent) > 0) continue;
    const Value& reclaimable = field(queue.source->spec(), {"reclaimable"});
    queue.preemptible = !is_set(reclaimable) || read_boolean(reclaimable);
    if (queue.preemptible) continue;
    draft.notes.add(*queue.source,
                    "spec.reclaimable is false, so its jobs are not preemptible, and in allot such "
                    "jobs cannot borrow other queues' idle quota");
  }
  draft.notes.add(evicts ? "jobs are preemptible by default, so that they can borrow. allot evicts "
                           "them to reclaim, for fair shares and for priority, which Volcano does "
                           "only with the actions reclaim and preempt; --never-evict avoids that"
                         : "spec.reclaimable is not carried over: as with Volcano's stock actions "
                           "no job is evicted, unless it says volcano.sh/preemptable. For reclaim, "
                           "add `preemptible: true` to `defaults`");
}

}  // namespace

Draft import_volcano(const Manifests& manifests, const Wishes& wishes) {
  Draft draft{.default_queue = "default"};
  bool evicts = is_told_to_evict(manifests);
  const std::vector<const Manifest*> sources = manifests.all("scheduling.volcano.sh", "Queue");
  const bool keeps_root = add_root(sources, draft);
  for (const Manifest* source : sources) {
    if (source->name == root_queue) continue;
    DraftQueue queue{source->name, text_at(source->spec(), {"parent"}), source};
    if (queue.parent == root_queue && !keeps_root) queue.parent.clear();
    if (const Value& weight = field(source->spec(), {"weight"}); is_set(weight))
      queue.weight = read_thousandths(weight);
    read_bounds(queue, draft.notes);
    read_affinity(queue, draft.notes);
    read_hierarchy(queue, draft);
    note_volcano_rest(*source, draft.notes);
    evicts |= !field(source->spec(), {"deserved"}).items.empty();
    draft.queues.push_back(std::move(queue));
  }
  arrange(draft);
  decide_eviction(draft, evicts && !wishes.never_evict);
  draft.notes.add(
      "allot's weights divide GPUs; CPUs and memory are bound only by quotas and limits");
  if (std::ranges::count(draft.queues, draft.default_queue, &DraftQueue::name) == 0)
    draft.notes.add(
        "Volcano's own queue, default, was not given; add it for the jobs that name none");
  return draft;
}

}  // namespace allot::importers
