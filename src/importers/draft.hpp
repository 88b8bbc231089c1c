#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/cluster.hpp"
#include "importers/notes.hpp"
#include "spec/json.hpp"

namespace allot::importers {

// By a key of a quota: "gpus", "cpus", "memory" or a GPU model. Memory is in MiB, and the rest in
// thousandths. "gpus" includes the models'.
using Amounts = std::map<std::string, std::int64_t>;

inline bool is_model(const std::string& key) {
  return key != "gpus" && key != "cpus" && key != "memory";
}
inline std::int64_t amount_in(const Amounts& amounts, const std::string& key) {
  const auto found = amounts.find(key);
  return found == amounts.end() ? 0 : found->second;
}
// The key for a resource of Kubernetes; empty if allot has no quota of it.
std::string key_of_resource(const std::string& resource);
// A Kubernetes quantity, in that key's unit. Throws unless it is one, and not below zero.
std::int64_t read_amount(const Value& quantity, const std::string& key);

struct DraftQueue {
  std::string name;
  std::string parent;
  const Manifest* source = nullptr;  // null if other objects only name it
  Amounts quota;
  Amounts limit;
  Amounts lend;
  std::int64_t weight = 1000;  // thousandths
  std::set<std::string> namespaces;
  // Its jobs' defaults:
  bool preemptible = false;
  std::vector<std::string> models;
  Labels selector;
};

struct Wishes {
  bool never_evict = false;
  bool for_server = false;
};

// A configuration in the making.
struct Draft {
  std::vector<DraftQueue> queues;
  std::string default_queue;  // if there is such a leaf
  Notes notes;
};

// One file each. They throw InputError.
Draft import_kueue(const Manifests& manifests, const Wishes& wishes);
Draft import_kai(const Manifests& manifests, const Wishes& wishes);
Draft import_volcano(const Manifests& manifests, const Wishes& wishes);

// Adds the parents that are only named, and puts each queue before its children. Throws for a ring.
void arrange(Draft& draft);
// Brings the amounts within allot's rules, with a note for each change. REQUIRES: it is arranged.
void reconcile(Draft& draft);
// Leaves each queue only the quota that it never lends. The rest is open to all, so a job borrows
// without being preemptible.
void make_firm(Draft& draft);

// Throws InputError if allot would not take it.
Json configuration_of(const Draft& draft, const Wishes& wishes);
std::string yaml_of(const Json& configuration);

}  // namespace allot::importers
