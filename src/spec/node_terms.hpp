#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/rules.hpp"
#include "spec/people.hpp"
#include "spec/timetable.hpp"

namespace allot {

// What a `nodes` entry says of a node that no driver can discover.
struct NodeTerms {
  std::string owner;
  Timetable available;   // empty if it always is
  std::string timezone;  // empty if none is stated
  Watts gpu_power;       // zero if none is stated
  Watts base_power;

  bool operator==(const NodeTerms&) const = default;
};

using TermsByNode = std::map<std::string, NodeTerms>;

const std::vector<std::string>& node_term_keys();
bool is_node_term(const std::string& key);
NodeTerms read_node_terms(const Value& entry);

// `zone` is for nodes that state none, and `origin` is the driver's, since 1970.
std::map<NodeId, Ownership> compile_owners(const TermsByNode& terms, const Cluster& cluster,
                                           const std::string& zone, Millis origin);

// Whether the person has that name or number, or is in such a group.
bool is_owner(const std::string& owner, const Person& person);
// Throws Forbidden unless they own the node, or are an administrator.
void check_owner(const std::string& node, const std::string& owner, const Person& person);

// How long jobs have to leave a node that is withdrawn, unless its owner says otherwise.
inline constexpr Millis default_withdrawal_grace{300'000};

}  // namespace allot
