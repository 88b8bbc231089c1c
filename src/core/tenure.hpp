#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/action.hpp"
#include "core/state.hpp"

namespace allot {

// Nodes that are only lent: their hours, and their owners' withdrawals.

// Takes the owners and hours from the rules. Withdrawals stay.
void configure_tenures(State& state);
void set_withdrawn(State& state, NodeId node, bool withdrawn);
// Closes and opens the nodes whose time has come, and returns them.
std::vector<NodeId> follow_hours(State& state);

// Null if the node has no owner and no hours, and is not withdrawn.
const Tenure* tenure_of(const State& state, NodeId node);
// Whether it is outside its hours, or withdrawn.
bool is_away(const State& state, NodeId node);
// When the node's present hours end; `end_of_time` if it has none, or is outside them.
Time closing_of(const State& state, NodeId node);

// Whether it may be evicted at closing time. A promise does not prevent that.
bool leaves_when_told(const State& state, const Job& job);
// For how long a node must stay open if the job is to start there now.
Millis stay_of(const State& state, const Job& job);
// Whether the job would be gone by closing time. `ends` is when a promise would have it finish.
bool ends_in_time(const State& state, const Job& job, NodeId node, std::optional<Time> ends = {});

// The jobs that must be told now to leave a node, each with that node.
std::vector<std::pair<Victim, NodeId>> due_to_go_home(const State& state);
// When a node next closes or opens, a job must leave one, or a hold on one is of no more use.
Time next_hours_change(const State& state);

}  // namespace allot
