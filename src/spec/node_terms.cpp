#include "spec/node_terms.hpp"

#include <algorithm>

#include "spec/calendar.hpp"
#include "spec/readers.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot {

const std::vector<std::string>& node_term_keys() {
  static const auto keys = split("owner available timezone gpu_power base_power", " ");
  return keys;
}

bool is_node_term(const std::string& key) { return std::ranges::count(node_term_keys(), key) > 0; }

NodeTerms read_node_terms(const Value& entry) {
  NodeTerms terms;
  if (const Value* owner = entry.find("owner")) terms.owner = read_name(*owner);
  if (const Value* available = entry.find("available"))
    terms.available = read_timetable(*available);
  if (const Value* zone = entry.find("timezone")) {
    terms.timezone = read_time_zone(*zone);
    if (terms.available.empty()) zone->fail("has no effect without available");
  }
  if (const Value* power = entry.find("gpu_power")) {
    terms.gpu_power = read_power(*power);
    if (!terms.gpu_power.any()) power->fail("must be above zero");
  }
  if (const Value* power = entry.find("base_power")) terms.base_power = read_power(*power);
  return terms;
}

std::map<NodeId, Ownership> compile_owners(const TermsByNode& terms, const Cluster& cluster,
                                           const std::string& zone, Millis origin) {
  std::map<NodeId, Ownership> owned;
  for (NodeId node = 0; node < cluster.nodes.size() && !terms.empty(); ++node) {
    const auto found = terms.find(cluster.nodes[node].name);
    if (found == terms.end()) continue;
    const NodeTerms& its = found->second;
    Ownership ownership{
        its.owner, hours_in(its.available, its.timezone.empty() ? zone : its.timezone, origin)};
    if (!its.owner.empty() || ownership.hours) owned.emplace(node, std::move(ownership));
  }
  return owned;
}

bool is_owner(const std::string& owner, const Person& person) {
  return !owner.empty() && People{{owner}, {owner}}.include(person);
}

void check_owner(const std::string& node, const std::string& owner, const Person& person) {
  if (person.admin || is_owner(owner, person)) return;
  throw Forbidden(owner.empty()
                      ? "only administrators may do that, and " + person.name + " is not one"
                      : "only administrators and the owner of " + node + ", " + printable(owner) +
                            ", may do that, and " + person.name + " is neither");
}

}  // namespace allot
