#include <algorithm>

#include "core/inspection.hpp"
#include "core/refusal.hpp"

namespace allot {
namespace {

Resource resource_of(Dimension dimension) {
  if (dimension == cpus_dimension) return Resource::cpus;
  return dimension == memory_dimension ? Resource::memory : Resource::gpus;
}

// From the unit of quotas to that of refusals.
std::int64_t shown(Dimension dimension, std::int64_t amount) {
  return resource_of(dimension) == Resource::gpus ? in_thousandths({amount}).value : amount;
}

std::int64_t amount_in(const Charge& charge, Dimension dimension) {
  return Usage{}.with(charge)[dimension];
}

const Tally& tally_for(const State& state, Bar::Kind kind) {
  return kind == Bar::Kind::firm ? state.shares.firm() : state.shares.planned();
}

// The unused floors of the queues that stand beside the job's, up to the one whose room is short.
std::vector<QueueShortfall::Floor> floors_around(const State& state, QueueId leaf, const Bar& bar) {
  std::vector<QueueShortfall::Floor> floors;
  if (bar.kind == Bar::Kind::limit) return floors;
  const QueueTree& tree = state.tree();
  const Tally& tally = tally_for(state, bar.kind);
  for (QueueId own = leaf; own != bar.queue && own != whole_cluster; own = tree[own].parent) {
    for (const QueueId other : tree[tree[own].parent].children) {
      const std::int64_t unused =
          tally.claim(tree, other)[bar.dimension] - tally.use(other)[bar.dimension];
      if (other != own && unused > 0)
        floors.push_back({tree[other].name, shown(bar.dimension, unused)});
    }
  }
  return floors;
}

// Whether the room would be larger without the job. What lies within another queue's floor is kept
// for that queue in any case.
bool takes_room(const State& state, const Job& other, QueueId leaf, const Bar& bar) {
  if (!state.tree().contains(bar.queue, other.queue)) return false;
  if (bar.kind == Bar::Kind::firm && other.preemptible) return false;
  if (bar.kind == Bar::Kind::limit || other.queue == leaf) return true;
  const Tally& tally = tally_for(state, bar.kind);
  const Usage& floor = tally.floor_of(state.tree()[other.queue]);
  const Usage& use = tally.use(other.queue);
  // A floor for one model does not cover a job on another.
  const bool off_model = bar.kind == Bar::Kind::firm && bar.dimension == all_gpus &&
                         state.tree().borrowed(other.queue, use).any();
  return off_model || use[bar.dimension] > floor[bar.dimension];
}

std::vector<Holder> users_of_room(const State& state, const Job& job, const Bar& bar) {
  std::vector<Holder> holders;
  for (const JobId id : placed_jobs(state)) {
    const Job& other = state.job(id);
    if (id == job.id || !takes_room(state, other, job.queue, bar)) continue;
    const bool kept = !other.has_resources();
    const std::int64_t amount =
        amount_in(kept ? other.account.planned : other.account.present, bar.dimension);
    if (amount > 0)
      holders.push_back({id, resource_of(bar.dimension), shown(bar.dimension, amount), kept});
  }
  return holders;
}

// Cuts the charge down to each barrier in turn. Nothing if one leaves no room at all.
std::optional<Charge> most_allowed(const State& state, const Job& job, Charge charge) {
  while (const std::optional<Barrier> found = barrier(state, job, charge)) {
    const Resource resource = resource_of(found->bar.dimension);
    std::int64_t* amount = &charge.gpus.value;
    if (resource == Resource::cpus) amount = &charge.cpus.value;
    if (resource == Resource::memory) amount = &charge.memory.value;
    if (found->bar.excess <= 0 || found->bar.excess >= *amount) return std::nullopt;
    *amount -= found->bar.excess;
  }
  return charge;
}

QueueShortfall spell_out(const State& state, const Job& job, const Charge& charge,
                         const Barrier& found) {
  const Bar& bar = found.bar;
  const std::int64_t need = amount_in(charge, bar.dimension);
  QueueShortfall room{.kind = bar.kind,
                      .queue = state.tree()[bar.queue].name,
                      .lack = {resource_of(bar.dimension), shown(bar.dimension, need),
                               shown(bar.dimension, std::max<std::int64_t>(0, need - bar.excess))},
                      .limit = shown(bar.dimension, state.tree()[bar.queue].limit[bar.dimension]),
                      .floors = floors_around(state, job.queue, bar),
                      .holders = users_of_room(state, job, bar),
                      .held_by = found.holder,
                      .passing = found.passing,
                      .asked = charge,
                      .allowed = most_allowed(state, job, charge)};
  if (bar.dimension >= first_named_model)
    room.model = state.rules.models[bar.dimension - first_named_model].reason;
  return room;
}

}  // namespace

std::optional<QueueShortfall> explain_barrier(const State& state, const Job& job,
                                              const Models& models) {
  Job borrower = job;
  borrower.preemptible = true;
  bool borrower_passes = false;
  std::optional<std::pair<Charge, Barrier>> nearest;
  for (const Variant* model : models) {
    const Charge charge = state.least_charge(job, *model);
    const std::optional<Barrier> found = barrier(state, job, charge);
    if (!found) return std::nullopt;
    borrower_passes |= !barrier(state, borrower, charge);
    if (!nearest || found->bar.excess < nearest->second.bar.excess) nearest = {charge, *found};
  }
  if (!nearest) return std::nullopt;
  QueueShortfall room = spell_out(state, job, nearest->first, nearest->second);
  room.passes_if_preemptible = borrower_passes;
  return room;
}

}  // namespace allot
