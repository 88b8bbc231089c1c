#include "core/warrant.hpp"

#include <algorithm>
#include <ranges>

#include "core/counts.hpp"

namespace allot {
namespace {

// The time that a job must make up for if it is stopped now.
Millis time_lost(const Job& job, Time now) {
  const Millis run = now - job.since;
  if (job.checkpoint.kind == Checkpoint::Kind::signal) return {};
  if (job.checkpoint.kind == Checkpoint::Kind::none) return run;
  return {run.value % job.checkpoint.period.value};
}

Placement without(const Placement& placement, std::vector<std::size_t> replicas) {
  std::ranges::sort(replicas);
  Placement rest;
  for (std::size_t index = 0; index < placement.size(); ++index) {
    if (!std::ranges::binary_search(replicas, index)) rest.push_back(placement[index]);
  }
  return rest;
}

Charge less(const Charge& all, const Charge& part) {
  return {all.gpus - part.gpus, all.cpus - part.cpus, all.memory - part.memory, all.model};
}

}  // namespace

Warrant::Warrant(const State& state, const Job& job, const Charge& charge, bool credit)
    : state_(&state),
      job_(&job),
      charge_(charge),
      credit_(credit),
      hold_(job.restraint == Restraint::none ? state.holds.of(job.id) : nullptr),
      gated_(state.tree().withholds() || planned_barrier(state, job, charge)),
      powers_(static_cast<std::size_t>(state.tree()[job.queue].depth) + 1) {
  for (QueueId queue = job.queue; queue != whole_cluster; queue = state.tree()[queue].parent) {
    powers_[static_cast<std::size_t>(state.tree()[queue].depth)] =
        power_with(queue, state.shares.use(queue));
  }
}

const Usage& Warrant::use(QueueId queue) const {
  const auto found = losers_.find(queue);
  return found == losers_.end() ? state_->shares.use(queue) : found->second.use;
}

Warrant::Power Warrant::power_with(QueueId ours, const Usage& use) const {
  const Shares& shares = state_->shares;
  const Usage after = use.with(charge_);
  Power power{shares.entitled(ours, job_->queue, after, charge_)};
  if (job_->restraint != Restraint::none || !charge_.gpus.any()) return power;
  power.within_share = after.gpus() <= shares.share(ours);
  power.runs_nothing = !use.gpus().any() && !shares.present().use(ours).gpus().any();
  return power;
}

// `hopeful` supposes that its own side will give up all that it has.
Warrant::Power Warrant::power(QueueId ours, bool hopeful) const {
  if (!credit_) return powers_[static_cast<std::size_t>(state_->tree()[ours].depth)];
  return power_with(ours, hopeful ? Usage{} : use(ours));
}

bool Warrant::reaches_quotas() const {
  return credit_ || std::ranges::any_of(powers_, [](const Power& power) {
           return power.entitled || power.runs_nothing;
         });
}

std::optional<GpuUnits> Warrant::most_from(QueueId leaf) const {
  const auto [ours, theirs] = state_->tree().split(job_->queue, leaf);
  const Power ours_may = power(ours, true);
  if (!ours_may.entitled && !ours_may.within_share && !ours_may.runs_nothing) return std::nullopt;
  const GpuUnits has = state_->shares.use(theirs).gpus();
  const GpuUnits quota = state_->tree()[theirs].quota.gpus();
  if (ours_may.entitled && (has > quota || state_->tree().intricate())) return GpuUnits{unlimited};
  GpuUnits most;
  if (ours_may.within_share) most = has - state_->shares.share(theirs);
  if (ours_may.runs_nothing) most = std::max(most, has - quota);
  return most.any() ? std::optional(most) : std::nullopt;
}

GpuUnits largest_taker(const State& state, QueueId queue, QueueId other, GpuUnits seat) {
  const Shares& shares = state.shares;
  const auto [ours, theirs] = state.tree().split(queue, other);
  const GpuUnits use = shares.use(ours).gpus();
  const GpuUnits has = shares.use(theirs).gpus();
  const GpuUnits borrowed = has - state.tree()[theirs].quota.gpus();
  if (!use.any() && seat <= borrowed) return {unlimited};
  GpuUnits largest{-1};
  if (borrowed.any() || state.tree().intricate())
    largest = std::max(largest, shares.quota_room(ours));
  if (seat <= has - shares.share(theirs)) largest = std::max(largest, shares.share(ours) - use);
  return largest;
}

int Warrant::taken_of(const Job& other) const {
  if (taken_.empty()) return 0;
  const auto found = taken_.find(other.id);
  return found == taken_.end() ? 0 : found->second;
}

// How many replicas it can lose and go on.
int Warrant::spare_of(const Job& other) {
  if (!other.form->elastic()) return 0;
  return std::max(0, other.size - other.form->least);
}

Charge Warrant::loss_of(const Job& other, int replicas) {
  const Charge& all = other.account.planned;
  if (replicas == 0) return {.model = all.model};
  if (replicas > spare_of(other)) return all;
  const std::int64_t size = other.size;
  return {{all.gpus.value / size * replicas},
          {all.cpus.value / size * replicas},
          {all.memory.value / size * replicas},
          all.model};
}

Charge Warrant::further_loss(const Job& other, int replicas) const {
  const int before = taken_of(other);
  return less(loss_of(other, before + replicas), loss_of(other, before));
}

void Warrant::lose(const Job& other, const Charge& loss, int sign) {
  for (QueueId queue = other.queue; queue != whole_cluster; queue = state_->tree()[queue].parent) {
    const auto [entry, added] = losers_.try_emplace(queue);
    Loser& loser = entry->second;
    if (added) loser.use = state_->shares.use(queue);
    loser.use.add(loss, -sign);
    add_count(loser.losses, loss, sign);
  }
  if (gated_) state_->shares.suppose(other.queue, loss, false, -sign);
}

void Warrant::take(const Unit& unit, int sign) {
  if (sign < 0) taken_[unit.job->id] -= unit.count;
  lose(*unit.job, further_loss(*unit.job, unit.count), sign);
  if (sign > 0) taken_[unit.job->id] += unit.count;
}

bool Warrant::is_a_guest(const Job& other) const {
  return hold_ != nullptr && is_guest(*hold_, other);
}

std::optional<Rule> Warrant::rule_at_home(const Job& other) const {
  if (job_->restraint != Restraint::none || other.priority > job_->priority) return std::nullopt;
  if (other.priority < job_->priority) return Rule::priority;
  return !job_->spent && other.yields_its_turn() ? std::optional(Rule::turn) : std::nullopt;
}

// The queue must be over its quota before each loss, and the largest may come last.
bool Warrant::may_reclaim(QueueId ours, QueueId theirs, const Charge& loss) const {
  const Shares& shares = state_->shares;
  if (shares.over_quota(theirs, use(theirs), loss, ours)) return true;
  const auto loser = losers_.find(theirs);
  if (loser == losers_.end() || loser->second.losses.empty()) return false;
  const Charge& largest = loser->second.losses.rbegin()->first;
  const Usage before = use(theirs).with(largest);
  return loss.gpus < largest.gpus && shares.over_quota(theirs, before, loss, ours) &&
         shares.over_quota(theirs, before.with(loss, -1), largest, ours);
}

// `left` is what the other's side uses after the loss.
bool Warrant::is_fair(const Job& other, const Power& power, const Usage& left,
                      const Charge& loss) const {
  if (other.from_hold || !loss.gpus.any()) return false;
  const QueueTree& tree = state_->tree();
  const auto [ours, theirs] = tree.split(job_->queue, other.queue);
  // Below its quota of that model, it would reclaim at once.
  if (left[loss.model] < tree[theirs].quota[loss.model]) return false;
  if (power.within_share && left.gpus() >= state_->shares.share(theirs)) return true;
  if (!power.runs_nothing || left.gpus() < tree[theirs].quota.gpus()) return false;
  const bool weightless = tree[ours].weight == 0 && tree[theirs].weight == 0;
  const auto weight = [&](QueueId id) { return weightless ? 1.0L : tree[id].weight; };
  return left[all_gpus] * weight(ours) >= charge_.gpus.value * weight(theirs);
}

bool Warrant::allows(const Job& other, const Charge& loss, bool hopeful) const {
  if (is_a_guest(other)) return true;
  if (!other.evictable()) return false;
  if (other.queue == job_->queue) return rule_at_home(other).has_value();
  const auto [ours, theirs] = state_->tree().split(job_->queue, other.queue);
  const Power ours_may = power(ours, hopeful);
  if (ours_may.entitled && may_reclaim(ours, theirs, loss)) return true;
  // All that one job loses is one loss.
  if (const int taken = taken_of(other);
      ours_may.entitled && taken > 0 &&
      state_->shares.over_quota(theirs, use(theirs).with(loss_of(other, taken)), loss, ours)) {
    return true;
  }
  return (ours_may.within_share || ours_may.runs_nothing) &&
         is_fair(other, ours_may, use(theirs).with(loss, -1), loss);
}

bool Warrant::rules_out(const Ledger::Seat& seat) const {
  const Ledger::Badge& badge = seat.badge;
  if (hold_ != nullptr && hold_->let_on.contains(seat.job)) return false;
  if (!badge.evictable) return true;
  if (badge.queue == job_->queue) {
    return badge.priority > job_->priority ||
           (badge.priority == job_->priority && (job_->spent || badge.keeps_its_turn));
  }
  const std::optional<GpuUnits> most = most_from(badge.queue);
  return !most || seat.gpus > *most;
}

Judge::Fate Warrant::fate_of(const Job& other) const {
  if (!other.preemptible || other.stage != Stage::running) return Fate::stays;
  if (taken_of(other) == 0 && !allows(other, loss_of(other, 1), true)) return Fate::stays;
  return spare_of(other) > 0 ? Fate::goes_by_replica : Fate::goes_whole;
}

bool Warrant::allows(const Unit& unit) const {
  return stops(*unit.job) || allows(*unit.job, further_loss(*unit.job, unit.count), false);
}

Harm Warrant::harm(const Unit& unit) const {
  const Job& other = *unit.job;
  if (stops(other)) return {};
  const QueueTree& tree = state_->tree();
  const bool stopped = taken_of(other) + unit.count > spare_of(other);
  const bool at_home = other.queue == job_->queue;
  const QueueId side = at_home ? other.queue : tree.split(job_->queue, other.queue).second;
  const GpuUnits surplus = use(side).gpus() - state_->shares.share(side);
  // Under a parent that borrows, those who borrow go before a sibling that does not.
  const bool innocent = side != other.queue && !tree.borrowed(other.queue, use(other.queue)).any();
  const double gpus = further_loss(other, unit.count).gpus.real();
  const Millis lost = other.restart_cost + (stopped ? time_lost(other, state_->now) : Millis{});
  const int standing = is_a_guest(other) ? -1 : static_cast<int>(innocent);
  // Shrinking comes first, but not once it has brought the queue down to its quota.
  const bool cuts_deep =
      !at_home && standing >= 0 && taken_of(other) > 0 && !tree.borrowed(side, use(side)).any();
  return {{cuts_deep ? 2 : static_cast<int>(stopped), standing, -surplus.value, other.priority},
          {lost.real() * std::max(gpus, 1.0), gpus, 1}};
}

bool Warrant::wants_more() const {
  return gated_ && planned_barrier(*state_, *job_, charge_).has_value();
}

bool Warrant::eases(const Job& other) const {
  const std::optional<Barrier> blocked = planned_barrier(*state_, *job_, charge_);
  if (!blocked || blocked->bar.kind == Bar::Kind::firm) return false;
  if (blocked->holder) {
    // One that the held room does not bind would come straight back.
    const Job& holder = state_->job(*blocked->holder);
    if (other.queue == holder.queue && other.priority > holder.priority) return false;
  }
  return state_->tree().contains(blocked->bar.queue, other.queue) &&
         Usage{}.with(other.account.planned)[blocked->bar.dimension] > 0;
}

std::optional<std::vector<Victim>> Warrant::verdict(const Cleared& cleared) {
  struct Case {
    const Job* job;
    Victim victim;
    Charge loss;
    Power power;
    std::optional<Rule> rule;
  };
  std::vector<Case> cases;
  for (const auto& [id, replicas] : cleared.taken) {
    const Job& other = state_->job(id);
    Case& next = cases.emplace_back(Case{&other, {id}});
    if (std::ssize(replicas) <= spare_of(other))
      next.victim.keeps = without(state_->ledger.planned(id), replicas);
    next.loss = less(other.account.planned, state_->charge_of(next.victim.keeps));
    lose(other, next.loss, +1);
  }
  // A plan has its shrinks first.
  std::ranges::stable_sort(cases, {}, [&](const Case& one) {
    return std::tuple(one.victim.keeps.empty(), is_a_guest(*one.job), one.loss.gpus);
  });
  for (Case& one : cases) {
    if (one.job->queue == job_->queue) continue;
    const auto [ours, theirs] = state_->tree().split(job_->queue, one.job->queue);
    one.power = power(ours, false);
    if (is_fair(*one.job, one.power, use(theirs), one.loss)) one.rule = Rule::fair_share;
  }
  for (Case& one : cases | std::views::reverse) {
    lose(*one.job, one.loss, -1);
    if (is_a_guest(*one.job)) {
      one.rule = Rule::hold;
    } else if (one.job->queue == job_->queue) {
      one.rule = rule_at_home(*one.job);
    } else if (one.power.entitled) {
      const auto [ours, theirs] = state_->tree().split(job_->queue, one.job->queue);
      if (state_->shares.over_quota(theirs, use(theirs), one.loss, ours)) one.rule = Rule::reclaim;
    }
  }
  std::vector<Victim> victims;
  for (Case& one : cases) {
    if (!one.rule) return std::nullopt;
    victims.push_back({one.victim.job, *one.rule, std::move(one.victim.keeps)});
  }
  return victims;
}

}  // namespace allot
