// `Scheduler::inherit`: claims and holds outlive a change of hardware.

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "core/holding.hpp"
#include "core/scheduler.hpp"
#include "core/sizing/pace.hpp"
#include "core/sizing/squeeze.hpp"

namespace allot {
namespace {

using NodeIds = std::unordered_map<std::string_view, NodeId>;

NodeIds ids_by_name(const Cluster& cluster) {
  NodeIds nodes;
  for (const Node& node : cluster.nodes) nodes.emplace(node.name, nodes.size());
  return nodes;
}

// The same GPUs of the nodes of the same names; empty if a node or a role has gone.
Placement translated(const State& earlier, Placement place, const NodeIds& nodes,
                     const Form& form) {
  for (Replica& replica : place) {
    const auto node = nodes.find(earlier.cluster().nodes[replica.node].name);
    if (node == nodes.end() || replica.role >= form.needs.roles.size()) return {};
    replica.node = node->second;
    replica.host = form.needs.roles[replica.role].host;
  }
  return place;
}

std::optional<Hold> translated(const State& state, const Job& job, const Hold& old,
                               Placement place) {
  if (old.variant == nullptr || place.empty() || !job.ripe) return std::nullopt;
  const auto variant = std::ranges::find(job.form->variants, old.variant->kind, &Variant::kind);
  if (variant == job.form->variants.end()) return std::nullopt;
  Hold hold = old;
  hold.place = std::move(place);
  hold.variant = &*variant;
  hold.charge = state.least_charge(job, *variant);
  hold.rooms.clear();  // they are held again if there is still too little
  hold.unsettled = true;
  for (std::set<JobId>* jobs : {&hold.blockers, &hold.let_on})
    std::erase_if(*jobs, [&](JobId id) { return state.ledger.planned(id).empty(); });
  return hold;
}

Job* waiting_job(State& state, JobId id) {
  const auto found = state.jobs.find(id);
  return found != state.jobs.end() && found->second.stage == Stage::waiting ? &found->second
                                                                            : nullptr;
}

}  // namespace

// The earlier one has followed each run through its changes of size.
void Scheduler::inherit_courses(const State& earlier) {
  for (auto& [id, course] : state_.courses) {
    const Course* old = earlier.find_course(id);
    Job& job = state_.job(id);
    if (old == nullptr || job.stage != Stage::running || !earlier.job(id).has_resources() ||
        old->progress.ready_at() == end_of_time)
      continue;
    leave_stage(job);
    resume_course(state_, job, state_.ledger.placement(id), *old);
    resume_stage(job);
  }
}

void Scheduler::inherit_readings(const State& earlier) {
  if (!state_.grid.any() && earlier.throttled.empty()) return;
  const NodeIds nodes = ids_by_name(state_.cluster());
  const auto same_gpu = [&](NodeId old, std::size_t gpu) -> std::optional<Target> {
    const Node& was = earlier.cluster().nodes[old];
    const auto node = nodes.find(was.name);
    if (node == nodes.end() || state_.cluster().nodes[node->second].gpus.size() != was.gpus.size())
      return std::nullopt;
    return Target{node->second, gpu};
  };
  const auto translate = [&](auto& by_gpu) {
    for (const auto& [old, fact] : std::exchange(by_gpu, {})) {
      if (const auto target = same_gpu(old.node, old.gpu.value_or(0))) by_gpu[*target] = fact;
    }
  };
  PowerNews news = earlier.grid.heard();
  translate(news.gpus);
  translate(news.limits);
  hear(news, state_.now);
  for (const auto& [node, gpus] : earlier.throttled) {
    if (const auto target = same_gpu(node, 0)) state_.throttled[target->node] = gpus;
  }
}

void Scheduler::inherit(const State& earlier) {
  const NodeIds nodes = ids_by_name(state_.cluster());
  const auto still_suits = [&](const Job& job, const Placement& old) {
    const Placement place = translated(earlier, old, nodes, *job.form);
    return place.empty() || checker_.misfit(job.form->needs, place) ? Placement{} : place;
  };
  inherit_readings(earlier);
  inherit_courses(earlier);
  for (const auto& [id, old] : earlier.pledges) {
    Job* job = waiting_job(state_, id);
    if (job == nullptr || !job->steered || old.size >= state_.course(id).sizes.size()) continue;
    Pledge pledge = old;
    pledge.place = still_suits(want_of(state_, *job, old.size).job, old.place);
    pledge.charge = state_.charge_of(pledge.place);
    Plan told;
    if (!pledge.place.empty()) keep_pledge(*job, std::move(pledge), told);
  }
  for (const JobId id : earlier.claims) {
    Job* job = waiting_job(state_, id);
    Placement place = job ? still_suits(*job, earlier.ledger.planned(id)) : Placement{};
    if (place.empty()) continue;
    leave_stage(*job);
    job->from_hold = earlier.job(id).from_hold;
    begin_waiting(*job, Stage::claiming, std::move(place));
  }
  for (const Hold& old : earlier.holds.all) {
    Job* job = waiting_job(state_, old.job);
    std::optional<Hold> hold =
        job ? translated(state_, *job, old, still_suits(*job, old.place)) : std::nullopt;
    if (!hold) continue;
    const Job& before = earlier.job(old.job);
    job->lapses = before.lapses;
    picker_.remove(state_, *job);
    establish(state_, std::move(*hold));
    picker_.add(state_, *job);
    state_.timers.set(*job, Alarm::hold_limit,
                      before.alarms[static_cast<std::size_t>(Alarm::hold_limit)]);
  }
  for (const JobId id : earlier.holds.stubborn) {
    if (!state_.ledger.planned(id).empty()) state_.holds.stubborn.insert(id);
  }
  state_.changes.everything = true;
}

}  // namespace allot
