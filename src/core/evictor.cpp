#include "core/evictor.hpp"

#include <algorithm>

#include "core/warrant.hpp"

namespace allot {
namespace {

// Passing over a job that is too large to take costs this much less than looking at a node.
constexpr std::size_t skips_per_node = 16;

// Lists the nodes where a job's victims are, the likeliest first.
class Scout {
 public:
  Scout(const State& state, const Job& job)
      : state_(&state), job_(&job), list_(state.cluster(), *job.form) {}

  const std::vector<NodeId>& nodes() const { return list_.nodes(); }
  std::size_t work() const { return list_.size() + skips_ / skips_per_node; }
  bool complete() const { return complete_; }
  bool found_victims() const { return found_victims_; }
  void add(NodeId node) { list_.add(node); }

  void add_guests() {
    const Hold* hold = state_->holds.of(job_->id);
    if (hold == nullptr || hold->let_on.empty()) return;
    list_.add(hold->place);
    found_victims_ = true;
  }

  void add_own(std::size_t more) {
    if (job_->restraint != Restraint::none) return;
    begin(more);
    for (const Evictable& other : state_->members[job_->queue].evictable) {
      if (!goes_before(job_->priority, job_->spent, other) || !add_victim(other)) return;
    }
  }

  void add_others(const Warrant& warrant, const Donors& donors, std::size_t more) {
    std::vector<std::tuple<GpuUnits, QueueId, GpuUnits>> queues;
    for (const QueueId leaf : warrant.reaches_quotas() ? donors.over_quota : donors.over_share) {
      ++skips_;
      if (leaf == job_->queue) continue;
      const std::optional<GpuUnits> most = warrant.most_from(leaf);
      if (!most || *most < state_->members[leaf].least_losses.begin()->first) continue;
      const QueueId side = state_->tree().split(job_->queue, leaf).second;
      queues.emplace_back(state_->shares.share(side) - state_->shares.use(side).gpus(), leaf,
                          *most);
    }
    std::ranges::sort(queues);
    begin(more);
    for (const auto& [deficit, leaf, most] : queues) {
      for (const Evictable& other : state_->members[leaf].evictable) {
        ++skips_;
        if (other.least_loss <= most ? !add_victim(other) : is_done()) return;
      }
    }
  }

  // Where a replica needs no victim, or only those that are leaving already.
  void add_room(const Variant& variant, std::size_t more, bool barred) {
    const Form& form = *job_->form;
    const Ledger& ledger = state_->ledger;
    begin(more);
    for (const NodeId node : ledger.emptying()) {
      skips_ += skips_per_node / 4;
      if (is_done()) break;
      if (ledger.unseated(node) >= form.replica_floor) list_.add(node);
    }
    if (form.least == 1 && !barred) return;
    for (const Fit& fit : variant.fits) {
      const std::vector<NodeId> roomy = ledger.nodes_with_room(fit, more);
      // In no domain but its own does one more node with room make a difference.
      complete_ &= roomy.size() < more || !form.within;
      for (const NodeId node : roomy) list_.add(node);
    }
  }

 private:
  void begin(std::size_t more) { most_work_ = work() + more; }

  bool is_done() {
    if (found_victims_ && list_.size() == state_->cluster().nodes.size()) return true;
    const bool tired = state_->cluster().nodes.size() > small_cluster && work() >= most_work_;
    complete_ &= !tired;
    return tired;
  }

  bool add_victim(const Evictable& other) {
    found_victims_ = true;
    if (is_done()) return false;
    list_.add(other.node);
    if (other.gang) list_.add(state_->ledger.planned(other.job));
    return true;
  }

  const State* state_;
  const Job* job_;
  NodeList list_;
  std::size_t skips_ = 0;
  std::size_t most_work_ = 0;
  bool complete_ = true;
  bool found_victims_ = false;
};

}  // namespace

void Donors::survey(const State& state) {
  over_quota.clear();
  over_share.clear();
  surplus = {};
  surpluses.assign(state.members.size(), {});
  const QueueTree& tree = state.tree();
  for (QueueId leaf = 1; leaf < state.members.size(); ++leaf) {
    const std::map<GpuUnits, int>& losses = state.members[leaf].least_losses;
    if (losses.empty()) continue;
    bool borrows = tree.intricate();
    GpuUnits most;
    for (QueueId queue = leaf; queue != whole_cluster; queue = tree[queue].parent) {
      const GpuUnits use = state.shares.use(queue).gpus();
      borrows |= use > tree[queue].quota.gpus();
      most = std::max(most, use - state.shares.share(queue));
    }
    const bool gives = most.any() && most >= losses.begin()->first;
    if (gives) {
      over_share.push_back(leaf);
      surplus += surpluses[leaf] = most;
    }
    if (gives || borrows) over_quota.push_back(leaf);
  }
}

struct Evictor::Found {
  Result result;
  Harm harm;
};

bool Evictor::may_evict_at_home() const {
  const std::set<Evictable>& own = state_->members[job_->queue].evictable;
  return job_->restraint == Restraint::none && !own.empty() &&
         goes_before(job_->priority, job_->spent, *own.begin());
}

bool Evictor::has_hopes_of(std::span<const NodeId> nodes) const {
  const Access access(*state_, *job_, Access::Manner::passing);
  return std::ranges::any_of(job_->form->variants, [&](const Variant& variant) {
    Warrant warrant(*state_, *job_, state_->least_charge(*job_, variant), false);
    const Clearing clearing{state_, &access, &warrant, &variant};
    return std::ranges::any_of(nodes, [&](NodeId node) { return clearing.is_promising(node); });
  });
}

void Evictor::consider(const Variant& variant, bool credit, std::span<const NodeId> nodes,
                       Found& best) const {
  const Charge charge = state_->least_charge(*job_, variant);
  const auto is_held = [&](NodeId node) {
    // Power is held on other nodes than the holder's, too.
    return state_->grid.any() ? !state_->holds.by_node.empty()
                              : state_->holds.by_node.contains(node);
  };
  for (const Access::Manner manner : {Access::Manner::polite, Access::Manner::passing}) {
    const Access access(*state_, *job_, manner);
    Warrant warrant(*state_, *job_, charge, credit);
    const Supply supply(*state_, access, false);
    std::optional<Cleared> cleared =
        Clearing{state_, &access, &warrant, &variant, false, &supply}.solve(nodes);
    std::optional<std::vector<Victim>> victims = cleared ? warrant.verdict(*cleared) : std::nullopt;
    if (cleared && victims) {
      if (best.result.claim && best.harm <= cleared->harm) return;
      best.harm = cleared->harm;
      best.result.claim = {Action::Kind::claim, job_->id, charge, std::move(cleared->placement),
                           std::move(*victims)};
      return;
    }
    if ((!job_->preemptible && !job_->time_limit) || std::ranges::none_of(nodes, is_held)) return;
  }
}

void Evictor::search_on(const Variant& variant, bool credit, std::span<const NodeId> first,
                        bool deep, Found& best) const {
  const Charge charge = state_->least_charge(*job_, variant);
  const std::optional<Barrier> blocked = planned_barrier(*state_, *job_, charge);
  if (blocked && blocked->bar.kind == Bar::Kind::firm) return;
  const Warrant warrant(*state_, *job_, charge, credit);
  for (std::size_t look = first_look(state_->cluster(), *job_->form);; look *= 4) {
    Scout scout(*state_, *job_);
    for (const NodeId node : first) scout.add(node);
    scout.add_guests();
    scout.add_others(warrant, *donors_, look);
    scout.add_own(look);
    if (scout.found_victims()) {
      scout.add_room(variant, look, blocked || state_->grid.any());
      consider(variant, credit, scout.nodes(), best);
    }
    best.result.work += scout.work();
    if (scout.complete() || best.result.claim) return;
    if (deep) continue;
    best.result.complete = false;
    return;
  }
}

// The search for a gang of unlike parts is greedy, and may miss the very place that it holds.
std::optional<Action> Evictor::take_held_place() const {
  const Hold* hold = state_->holds.of(job_->id);
  if (hold == nullptr || !hold->imminent) return std::nullopt;
  const Ledger& ledger = state_->ledger;
  Cleared cleared{hold->place};
  std::map<NodeId, Stock> spares;
  for (const Replica& replica : hold->place)
    spares.try_emplace(replica.node, spare_beside(*state_, *hold, replica.node));
  for (const JobId guest : hold->let_on) {
    if (!is_guest(*hold, state_->job(guest))) continue;
    const Placement& has = ledger.planned(guest);
    for (std::size_t index = 0; index < has.size(); ++index) {
      const auto spare = spares.find(has[index].node);
      if (spare == spares.end()) continue;
      if (spare->second.covers(state_->cluster(), has[index])) {
        spare->second.take(state_->cluster(), has[index]);
      } else {
        cleared.taken[guest].push_back(index);
      }
    }
  }
  Supply supply(*state_, Access(*state_, *job_, Access::Manner::polite), false);
  for (const auto& [guest, replicas] : cleared.taken) {
    for (const std::size_t index : replicas) supply.lift(guest, ledger.planned(guest)[index]);
  }
  if (supply.overload(hold->place)) return std::nullopt;
  std::optional<std::vector<Victim>> victims =
      Warrant(*state_, *job_, hold->charge, false).verdict(cleared);
  if (!victims) return std::nullopt;
  return Action{Action::Kind::claim, job_->id, hold->charge, hold->place, std::move(*victims)};
}

Evictor::Result Evictor::search_only(std::span<const NodeId> nodes) const {
  Found best{{.work = nodes.size(), .complete = false}};
  for (const Variant& variant : job_->form->variants) consider(variant, false, nodes, best);
  return std::move(best.result);
}

Evictor::Result Evictor::search(std::span<const NodeId> first, bool deep) const {
  Found best;
  for (const Variant& variant : job_->form->variants) search_on(variant, false, first, deep, best);
  if (!best.result.claim && job_->form->has_roles() && !state_->tree().withholds())
    best.result.claim = take_held_place();
  // Victims in its own queue may be what keeps that within its quota or share.
  const Shares& shares = state_->shares;
  const GpuUnits due =
      std::max(shares.share(job_->queue), state_->tree()[job_->queue].quota.gpus());
  const bool needs_credit = shares.use(job_->queue).gpus() + job_->form->gpus > due;
  if (!best.result.claim && needs_credit && job_->form->gpus <= due && may_evict_at_home() &&
      !donors_->over_quota.empty() && state_->cluster().nodes.size() <= small_cluster) {
    for (const Variant& variant : job_->form->variants) search_on(variant, true, first, deep, best);
  }
  return std::move(best.result);
}

}  // namespace allot
