#pragma once

#include <algorithm>
#include <map>
#include <set>
#include <vector>

#include "core/form.hpp"
#include "core/tally.hpp"

namespace allot {

// What is kept for a job that has waited long: a place, room in the queues, or both.
struct Hold {
  // The room under one queue's limit, or the room there that is lent or is open to firm jobs.
  struct Room {
    Bar::Kind kind;
    QueueId queue;

    bool operator==(const Room&) const = default;
  };

  JobId job = 0;
  Time since;
  Charge charge;
  std::vector<Room> rooms;

  Placement place;
  const Variant* variant = nullptr;
  std::set<JobId> blockers;   // must end, or be evicted by some other rule, before it can start
  std::set<JobId> let_on;     // came after it. The preemptible ones are its guests
  Time start = end_of_time;   // when the blockers will be gone, if that is known
  bool behind_elder = false;  // a job that is older than the hold still blocks it
  bool imminent = false;      // the holder has only to take it, so nobody else is let on
  bool stuck = false;         // it seemed so, but the holder found no way to
  bool unsettled = false;     // the place has become worse, and another may be better
  GpuUnits most_lacking;      // by any one of its replicas
};

struct Holds {
  std::vector<Hold> all;  // the oldest first
  std::map<NodeId, JobId> by_node;
  std::set<JobId> stubborn;   // a hold lapsed behind each, so nobody holds behind them
  std::uint64_t version = 1;  // changes when a job that could not hold may be able to
  std::uint64_t moves = 0;    // changes with any place

  const Hold* of(JobId job) const {
    const auto found = std::ranges::find(all, job, &Hold::job);
    return found == all.end() ? nullptr : &*found;
  }
  Hold* of(JobId job) {
    const auto found = std::ranges::find(all, job, &Hold::job);
    return found == all.end() ? nullptr : &*found;
  }
  const Hold* on(NodeId node) const {
    const auto found = by_node.find(node);
    return found == by_node.end() ? nullptr : of(found->second);
  }
  Hold* on(NodeId node) {
    const auto found = by_node.find(node);
    return found == by_node.end() ? nullptr : of(found->second);
  }
  // Whether any replica is on a node that this one of them holds.
  bool has_node_of(const Hold& hold, const Placement& placement) const {
    return std::ranges::any_of(placement, [&](const Replica& at) { return on(at.node) == &hold; });
  }
};

}  // namespace allot
