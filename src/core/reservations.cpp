#include "core/reservations.hpp"

#include <algorithm>

namespace allot {
namespace {

// Calls `visit(job, replica)` for each replica on the node.
template <class Visit>
void for_each_replica(const State& state, NodeId node, Visit visit) {
  for (const Ledger::Seat& seat : state.ledger.seats(node))
    visit(state.job(seat.job), state.ledger.planned(seat.job)[seat.replica]);
}

bool overstays(const State& state, const Job& job, const Reserved& reserved) {
  return !state.tree().contains(reserved.queue, job.queue) &&
         job.ends_by(state.now) > reserved.reservation.from;
}

// Calls `visit(job)` for each job of another queue that would still be on the reserved GPUs.
template <class Visit>
void for_each_intruder(const State& state, const Reserved& reserved, Visit visit) {
  for (const auto& there : reserved.gpus) {
    for_each_replica(state, there.first, [&](const Job& job, const Replica& replica) {
      if (overstays(state, job, reserved) && uses_any(replica, there.second)) visit(job);
    });
  }
}

GpuSet unavailable_on(const State& state, const Reserved& reserved, NodeId node) {
  GpuSet gpus = state.ledger.out_of_service(node);
  const Reservation& own = reserved.reservation;
  for (const Reserved& other : state.reservations) {
    const auto there = other.gpus.find(node);
    const Reservation& theirs = other.reservation;
    if (there != other.gpus.end() && theirs.id != own.id && theirs.from < own.until &&
        own.from < theirs.until) {
      gpus |= there->second;
    }
  }
  return gpus;
}

struct Tenancy {
  GpuSet blocked;
  std::vector<GpuUnits> occupied;  // by jobs of this size
  GpuSet ours;
};

Tenancy tenancy_of(const State& state, const Reserved& reserved, NodeId node) {
  Tenancy found{.occupied = std::vector<GpuUnits>(state.cluster().nodes[node].gpus.size())};
  for_each_replica(state, node, [&](const Job& job, const Replica& replica) {
    for (const std::size_t gpu : replica.gpus) {
      if (overstays(state, job, reserved)) {
        found.occupied[gpu] += job.account.planned.gpus;
        if (!job.preemptible) found.blocked.set(gpu);
      }
      if (state.tree().contains(reserved.queue, job.queue)) found.ours.set(gpu);
    }
  });
  return found;
}

// The GPUs that could be set aside, the best first: those with no firm job in the way, those that
// are set aside already, and those on which the least must be evicted.
std::vector<Target> choices(const State& state, const Reserved& reserved) {
  const Cluster& cluster = state.cluster();
  std::vector<std::tuple<bool, bool, GpuUnits, bool, Target>> ranked;
  for (NodeId node = 0; node < cluster.nodes.size(); ++node) {
    const GpuSet unavailable = unavailable_on(state, reserved, node);
    const auto kept = reserved.gpus.find(node);
    const auto [blocked, occupied, ours] = tenancy_of(state, reserved, node);
    for (std::size_t index = 0; index < cluster.nodes[node].gpus.size(); ++index) {
      const Gpu& gpu = cluster.nodes[node].gpus[index];
      const auto passes = [&](FilterId id) { return cluster.filters[id].allowed[gpu.kind]; };
      if (!gpu.offered || unavailable[index] ||
          !std::ranges::all_of(reserved.reservation.kind_filters, passes)) {
        continue;
      }
      ranked.emplace_back(blocked[index], kept == reserved.gpus.end() || !kept->second[index],
                          occupied[index], !ours[index], Target{node, index});
    }
  }
  std::ranges::sort(ranked);
  std::vector<Target> targets;
  for (const auto& each : ranked) {
    if (std::ssize(targets) < reserved.reservation.gpus) targets.push_back(std::get<Target>(each));
  }
  return targets;
}

void set_aside(State& state, Reserved& reserved, const std::vector<Target>& targets) {
  std::map<NodeId, GpuSet> gpus;
  for (const Target& target : targets) gpus[target.node].set(target.gpu.value_or(0));
  state.changes.everything |= gpus != reserved.gpus;
  reserved.gpus = std::move(gpus);
}

Time must_leave_at(const Job& job, const Reserved& reserved) {
  return reserved.reservation.from - job.stop_grace;
}

}  // namespace

int add_reservation(State& state, const Reservation& reservation, bool insist) {
  Reserved reserved{reservation, state.shares.queue(reservation.queue)};
  state.members.resize(state.tree().size());
  const std::vector<Target> targets = choices(state, reserved);
  if (insist || std::ssize(targets) == reservation.gpus) {
    set_aside(state, reserved, targets);
    state.reservations.push_back(std::move(reserved));
  }
  return static_cast<int>(targets.size());
}

void remove_reservation(State& state, ReservationId id) {
  std::erase_if(state.reservations, [&](const Reserved& one) { return one.reservation.id == id; });
  state.changes.everything = true;
  ++state.holds.version;
}

void review_reservations(State& state) {
  std::vector<ReservationId> over;
  for (const Reserved& reserved : state.reservations) {
    if (reserved.reservation.until <= state.now) over.push_back(reserved.reservation.id);
  }
  for (const ReservationId id : over) remove_reservation(state, id);
  for (Reserved& reserved : state.reservations) {
    bool blocked = false;
    for_each_intruder(state, reserved, [&](const Job& job) { blocked |= !job.preemptible; });
    if (state.changes.everything || (blocked && !state.changes.nodes.empty()))
      set_aside(state, reserved, choices(state, reserved));
  }
}

std::map<JobId, ReservationId> due_to_leave(const State& state) {
  std::map<JobId, ReservationId> due;
  for (const Reserved& reserved : state.reservations) {
    for_each_intruder(state, reserved, [&](const Job& job) {
      if (job.preemptible && job.stage == Stage::running &&
          must_leave_at(job, reserved) <= state.now) {
        due.emplace(job.id, reserved.reservation.id);
      }
    });
  }
  return due;
}

Time next_reservation_change(const State& state) {
  Time next = end_of_time;
  const auto consider = [&](Time at) {
    if (at > state.now) next = std::min(next, at);
  };
  for (const Reserved& reserved : state.reservations) {
    consider(reserved.reservation.from);
    consider(reserved.reservation.until);
    for_each_intruder(state, reserved, [&](const Job& job) {
      if (job.preemptible) consider(must_leave_at(job, reserved));
    });
  }
  return next;
}

}  // namespace allot
