#include "core/sizing/soundness.hpp"

#include <algorithm>

#include "core/gate.hpp"
#include "core/sizing/pace.hpp"
#include "core/sizing/pledges.hpp"

namespace allot {
namespace {

bool is_more(const Charge& next, const Charge& last) {
  return next.gpus > last.gpus || next.cpus > last.cpus || next.memory > last.memory ||
         (next.gpus.any() && next.model != last.model);
}

bool may_grow(const Sketch& sketch) {
  const State& state = sketch.state();
  return std::ranges::all_of(sketch.changes(), [&](const auto& entry) {
    const Job& job = state.job(entry.first);
    const Charge charge = state.charge_of(entry.second.placement);
    return !is_more(charge, job.account.planned) ||
           (queues_allow(sketch, job, charge) && leaves_pledged_room(state, job, charge));
  });
}

// The replicas that the other placement does not have.
Placement not_in(Placement placement, const Placement& other) {
  std::erase_if(placement,
                [&](const Replica& replica) { return std::ranges::count(other, replica) > 0; });
  return placement;
}

Placement gains_of(const Sketch& sketch) {
  Placement gains;
  for (const auto& [id, change] : sketch.changes()) {
    const Placement more = not_in(change.placement, sketch.state().ledger.planned(id));
    gains.insert(gains.end(), more.begin(), more.end());
  }
  return gains;
}

Supply supply_after_losses(const Sketch& sketch, const Access& access) {
  Supply supply(sketch.state(), access, false);
  for (const auto& [id, change] : sketch.changes()) {
    for (const Replica& replica : not_in(sketch.state().ledger.planned(id), change.placement))
      supply.lift(id, replica);
  }
  return supply;
}

// The gains are judged together, or two jobs could each count on the other to power their GPU.
bool is_powered(const Sketch& sketch) {
  const State& state = sketch.state();
  if (!state.grid.any()) return true;
  const Placement gains = gains_of(sketch);
  return std::ranges::all_of(sketch.changes(), [&](const auto& entry) {
    const Job& job = state.job(entry.first);
    if (not_in(entry.second.placement, state.ledger.planned(job.id)).empty()) return true;
    const Access access(state, job, Access::Manner::passing, binding_end(state, job));
    return !supply_after_losses(sketch, access).overload(gains);
  });
}

bool can_be_ordered(const Sketch& sketch) {
  const State& state = sketch.state();
  std::map<JobId, const Placement*> moves;
  std::vector<JobId> gone;
  for (const JobId id : state.departing) {
    if (!state.job(id).drafted) {
      gone.push_back(id);
    } else if (!sketch.changes().contains(id)) {
      moves[id] = &state.ledger.planned(id);
    }
  }
  for (const auto& [id, change] : sketch.changes()) {
    if (!state.job(id).has_resources()) continue;
    if (change.placement.empty()) {
      gone.push_back(id);
    } else {
      moves[id] = &change.placement;
    }
  }
  const std::size_t count = moves.size();
  return count < 2 || order_of_moves(state, std::move(moves), gone).size() == count;
}

bool keeps_promises(const Sketch& sketch) {
  const State& state = sketch.state();
  const Millis lead = lead_of(sketch);
  const auto is_kept = [&](JobId id) {
    const Job& job = state.job(id);
    return !job.promised || sketch.placement(id) == state.ledger.placement(id) ||
           finish_after_change(state, job, sketch.size(id), lead) <= target_of(state, job);
  };
  bool delays_drafts = false;
  for (const auto& [id, change] : sketch.changes()) {
    const Job& job = state.job(id);
    if (job.size > 0 && !is_kept(id)) return false;
    delays_drafts |= job.drafted && job.has_resources() && lead.any();
  }
  // Other drafts may be waiting for that one's old place.
  return !delays_drafts || std::ranges::all_of(state.drafts, is_kept);
}

bool is_vacant_for_newcomers(const Sketch& sketch) {
  const State& state = sketch.state();
  return std::ranges::all_of(sketch.changes(), [&](const auto& entry) {
    return !state.job(entry.first).has_resources() && state.is_vacant(entry.second.placement);
  });
}

}  // namespace

bool is_gated(const State& state, const Job& job) {
  const QueueTree& tree = state.tree();
  const auto holds_room = [](const Hold& hold) { return !hold.rooms.empty(); };
  return tree[job.queue].limited || tree.withholds() ||
         (tree.has_quotas() && is_firm_in_full(state, job)) ||
         std::ranges::any_of(state.holds.all, holds_room);
}

bool queues_allow(const Sketch& sketch, const Job& job, const Charge& charge) {
  const State& state = sketch.state();
  if (!is_gated(state, job)) return true;
  Sketch without = sketch;
  without.lift(job.id);
  const Sketch::Supposed supposed(without);
  Job asking = job;
  asking.stage = Stage::waiting;
  asking.preemptible = !is_firm_in_full(state, job);
  return !planned_barrier(state, asking, charge);
}

Supply supply_after(const Sketch& sketch, const Access& access) {
  if (!sketch.state().grid.any()) return {sketch.state(), access, false};
  Supply supply = supply_after_losses(sketch, access);
  for (const Replica& replica : gains_of(sketch)) supply.add(replica);
  return supply;
}

Millis lead_of(const Sketch& sketch) {
  const State& state = sketch.state();
  if (is_vacant_for_newcomers(sketch) && state.departing.empty()) return {};
  Millis leaving;
  Millis resizing;
  Millis under_way;
  const auto count_in = [&](const Job& job, bool stops) {
    const Course* course = state.find_course(job.id);
    if (stops || course == nullptr) {
      leaving = std::max(leaving, job.stop_grace);
      return;
    }
    resizing = std::max(resizing, course->resize_delay);
    if (job.stage == Stage::resizing) under_way = std::max(under_way, course->due_by - state.now);
  };
  std::set<NodeId> nodes;
  for (const auto& [id, change] : sketch.changes()) {
    const Job& job = state.job(id);
    if (job.has_resources()) count_in(job, change.placement.empty());
    for (const Replica& replica : change.placement) nodes.insert(replica.node);
  }
  const bool unhindered = is_vacant_for_newcomers(sketch);
  for (const JobId id : state.departing) {
    const Job& job = state.job(id);
    const auto is_near = [&](const Replica& replica) { return nodes.contains(replica.node); };
    // It may need their room in the queues, or their power, wherever they are.
    if (is_gated(state, job) || state.grid.any() ||
        (!unhindered && std::ranges::any_of(state.ledger.placement(id), is_near)))
      count_in(job, job.stage == Stage::leaving);
  }
  return std::max(leaving + resizing, under_way);
}

bool is_sound(const Sketch& sketch) {
  return may_grow(sketch) && is_powered(sketch) && can_be_ordered(sketch) && keeps_promises(sketch);
}

std::vector<JobId> order_of_moves(const State& state, std::map<JobId, const Placement*> moves,
                                  const std::vector<JobId>& gone) {
  std::map<NodeId, Stock> stocks;
  const auto stock_of = [&](NodeId node) -> Stock& {
    return stocks.try_emplace(node, state.ledger.present_stock(node)).first->second;
  };
  const auto give = [&](const Placement& placement) {
    for (const Replica& replica : placement) stock_of(replica.node).give(state.cluster(), replica);
  };
  const auto take = [&](const Placement& placement) {
    for (const Replica& replica : placement) stock_of(replica.node).take(state.cluster(), replica);
  };
  for (const JobId id : gone) give(state.ledger.placement(id));
  // Those that shrink go first, so that no queue passes its limit on the way.
  std::vector<std::pair<GpuUnits, JobId>> left;
  left.reserve(moves.size());
  for (const auto& [id, next] : moves)
    left.emplace_back(state.charge_of(*next).gpus - state.job(id).account.present.gpus, id);
  std::ranges::sort(left);
  std::vector<JobId> order;
  for (auto next = left.begin(); next != left.end();) {
    const JobId id = next->second;
    give(state.ledger.placement(id));
    const bool fits = fits_in(state.cluster(), *moves[id], stock_of);
    take(fits ? *moves[id] : state.ledger.placement(id));
    if (!fits) {
      ++next;
      continue;
    }
    order.push_back(id);
    left.erase(next);
    next = left.begin();
  }
  return order;
}

}  // namespace allot
