// Kueue's ClusterQueues and Cohorts, in v1beta1 and v1beta2.

#include <algorithm>
#include <ranges>
#include <utility>

#include "importers/flavors.hpp"
#include "importers/local_queues.hpp"

namespace allot::importers {
namespace {

// The draft's queues, each with its own holdings.
using HoldingsByQueue = std::map<std::string, Holdings>;

std::string parent_of(const Manifest& source) {
  for (const char* key : {"cohortName", "cohort", "parentName", "parent"}) {
    if (std::string name = text_at(source.spec(), {key}); !name.empty()) return name;
  }
  return "";
}

std::string policy_of(const Manifest& queue, const char* key) {
  const std::string policy = text_at(queue.spec(), {"preemption", key});
  return policy.empty() ? "Never" : policy;
}

// Called for a queue whose jobs are made preemptible.
void note_preemption(const Manifest& queue, bool in_cohort, Notes& notes) {
  const auto differs = [&](const std::string& key, const std::string& policy, const char* allots) {
    notes.add(queue, "spec.preemption." + key + " is " + policy + ", but allot " + allots);
  };
  if (const std::string own = policy_of(queue, "withinClusterQueue"); own != "LowerPriority")
    differs("withinClusterQueue", own,
            "evicts a queue's own jobs of lower priority, and only those");
  if (!in_cohort) return;
  if (const std::string reclaim = policy_of(queue, "reclaimWithinCohort"); reclaim != "Any")
    differs("reclaimWithinCohort", reclaim, "takes lent quota back whatever the priorities");
  const std::string borrow = text_at(queue.spec(), {"preemption", "borrowWithinCohort", "policy"});
  differs("borrowWithinCohort", borrow.empty() ? "Never" : borrow,
          "evicts between borrowers for their fair shares");
}

void note_cluster_queue_rest(const Manifest& source, Notes& notes) {
  const Value& spec = source.spec();
  if (text_at(spec, {"queueingStrategy"}) == "StrictFIFO") {
    notes.drop(source, "spec.queueingStrategy StrictFIFO",
               "a job may pass one that waits, until that has waited policy.hold_after");
  }
  if (const std::string stop = text_at(spec, {"stopPolicy"}); !stop.empty() && stop != "None")
    notes.drop(source, "spec.stopPolicy " + stop, "the queue is open; a limit of 0 would close it");
  // The API server writes the defaults in, so only others are worth a note.
  const std::string borrow = text_at(spec, {"flavorFungibility", "whenCanBorrow"});
  const std::string preempt = text_at(spec, {"flavorFungibility", "whenCanPreempt"});
  if (borrow == "TryNextFlavor" || (!preempt.empty() && preempt != "TryNextFlavor") ||
      is_set(field(spec, {"flavorFungibility", "preference"})))
    notes.drop(source, "spec.flavorFungibility", "a job takes the first model that has room");
  for (const char* key : {"admissionChecks", "admissionChecksStrategy"}) {
    if (is_set(field(spec, {key})))
      notes.drop(source, std::string("spec.") + key, "jobs start without these checks");
  }
  notes.drop_others(
      source, spec, "spec",
      {"cohort", "cohortName", "parent", "parentName", "resourceGroups", "fairSharing",
       "namespaceSelector", "preemption", "queueingStrategy", "stopPolicy", "flavorFungibility",
       "admissionChecks", "admissionChecksStrategy"});
  notes.drop_others(source, field(spec, {"preemption"}), "spec.preemption",
                    {"withinClusterQueue", "reclaimWithinCohort", "borrowWithinCohort"});
  notes.drop_others(source, field(spec, {"fairSharing"}), "spec.fairSharing", {"weight"});
}

DraftQueue queue_of(const Manifest& source, Notes& notes) {
  DraftQueue queue{source.name, parent_of(source), &source};
  if (const Value& weight = field(source.spec(), {"fairSharing", "weight"}); is_set(weight))
    queue.weight = read_amount(weight, "weight");
  note_cluster_queue_rest(source, notes);
  return queue;
}

// A cohort needs no object, and may have the name of a ClusterQueue.
void add_cohorts(Draft& draft, const Manifests& manifests) {
  std::set<std::string> taken;
  for (const DraftQueue& queue : draft.queues) taken.insert(queue.name);
  const auto name_for = [&](std::string cohort) {
    while (taken.contains(cohort)) cohort += "-cohort";
    return cohort;
  };
  std::set<std::string> cohorts{""};
  for (const Manifest* source : manifests.all(kueue_group, "Cohort")) {
    draft.queues.push_back(queue_of(*source, draft.notes));
    draft.queues.back().name = name_for(source->name);
    cohorts.insert(draft.queues.back().name);
  }
  const std::size_t given = draft.queues.size();
  for (std::size_t index = 0; index < given; ++index) {
    const std::string parent = name_for(draft.queues[index].parent);
    if (std::exchange(draft.queues[index].parent, parent) != parent)
      draft.notes.add("a cohort has the name of a ClusterQueue, and is called " + parent);
    if (cohorts.insert(parent).second) draft.queues.push_back({.name = parent});
  }
}

bool is_cluster_queue(const DraftQueue& queue) {
  return queue.source != nullptr && queue.source->kind == "ClusterQueue";
}

// What has no cohort cannot borrow. A cohort's own quota comes on top of its members'.
void set_amounts(DraftQueue& queue, const Holdings& own, const Amounts& total) {
  if (!own.nominal.empty()) queue.quota = total;
  std::int64_t of_models = 0;
  for (const auto& [key, amount] : total) of_models += is_model(key) ? amount : 0;
  // A flavor of any GPU may be used for any model.
  const bool by_model = of_models == amount_in(total, "gpus");
  for (const auto& [key, amount] : total) {
    if (is_model(key) && !by_model) continue;
    if (queue.parent.empty()) queue.limit[key] = amount;
    if (!queue.parent.empty() && own.borrowing.contains(key))
      queue.limit[key] = amount + own.borrowing.at(key);
  }
  if (!queue.parent.empty()) queue.lend = own.lending;
}

void bound_resources(DraftQueue& queue, const Holdings& own, Notes& notes) {
  queue.models = own.models;
  queue.selector = own.selector;
  if (!own.nominal.contains("gpus")) {
    queue.limit["gpus"] = 0;
    notes.add(*queue.source, "it covers no GPUs, so its limit of them is 0");
  }
  for (const char* key : {"cpus", "memory"}) {
    if (own.nominal.contains(key)) continue;
    notes.add(*queue.source, std::string("it covers no ") + key +
                                 "; Kueue then admits no job that asks for any, and allot does");
  }
}

// Only preemptible jobs borrow, or yield to a higher priority.
void decide_eviction(DraftQueue& queue, const Holdings& own, const Wishes& wishes, Notes& notes) {
  const auto may_borrow = [&](const auto& nominal) {
    return !own.borrowing.contains(nominal.first) || own.borrowing.at(nominal.first) > 0;
  };
  const bool in_cohort = !queue.parent.empty();
  const bool preempts = policy_of(*queue.source, "withinClusterQueue") != "Never";
  if (wishes.never_evict) {
    if (preempts || policy_of(*queue.source, "reclaimWithinCohort") != "Never")
      notes.drop(*queue.source, "spec.preemption", "--never-evict was given");
    return;
  }
  queue.preemptible = preempts || (in_cohort && std::ranges::any_of(own.nominal, may_borrow));
  if (!queue.preemptible) {
    notes.add(*queue.source,
              "spec.preemption.withinClusterQueue is Never and it cannot borrow, so its jobs are "
              "not preemptible");
    return;
  }
  notes.add(*queue.source,
            "its jobs are preemptible by default, since in allot only those borrow or yield. With "
            "--never-evict they borrow, and none is evicted");
  note_preemption(*queue.source, in_cohort, notes);
}

}  // namespace

Draft import_kueue(const Manifests& manifests, const Wishes& wishes) {
  Draft draft;
  const Flavors flavors(manifests, draft.notes);
  const LocalQueues local_queues(manifests, draft.notes);
  for (const Manifest* source : manifests.all(kueue_group, "ClusterQueue"))
    draft.queues.push_back(queue_of(*source, draft.notes));
  add_cohorts(draft, manifests);
  arrange(draft);

  HoldingsByQueue holdings;
  for (DraftQueue& queue : draft.queues) {
    if (queue.source == nullptr) continue;
    const Holdings& own = holdings[queue.name] = flavors.holdings_of(*queue.source);
    if (!is_cluster_queue(queue)) continue;
    bound_resources(queue, own, draft.notes);
    if (!wishes.for_server) queue.namespaces = local_queues.namespaces_of(*queue.source);
    decide_eviction(queue, own, wishes, draft.notes);
  }
  std::map<std::string, Amounts> totals;
  for (DraftQueue& queue : draft.queues | std::views::reverse) {
    Amounts& total = totals[queue.name];
    for (const auto& [key, amount] : holdings[queue.name].nominal) total[key] += amount;
    for (const auto& [key, amount] : total) totals[queue.parent][key] += amount;
    set_amounts(queue, holdings[queue.name], total);
  }
  return draft;
}

}  // namespace allot::importers
