#include "core/shares.hpp"

#include <algorithm>
#include <cmath>

namespace allot {

void Shares::configure(const Rules& rules, std::size_t kinds, Time now) {
  for (QueueId queue = 0; queue < history_.size(); ++queue) age(queue, now);
  half_life_ = rules.half_life;
  tree_.configure(rules, kinds);
  history_.resize(tree_.size(), {0, now});
  portions_.assign(tree_.size(), {});
  for (Tally* tally : {&present_, &planned_, &firm_}) tally->refit(tree_, false);
}

void Shares::set_capacity(const Usage& capacity) {
  tree_.set_capacity(capacity);
  for (Tally* tally : {&present_, &planned_, &firm_}) tally->refit(tree_, true);
  divided_ = false;
}

void Shares::set_beyond(const Usage& all, const Usage& firm) {
  for (Tally* tally : {&present_, &planned_}) tally->set_beyond(all);
  firm_.set_beyond(firm);
}

QueueId Shares::queue(const std::string& name) {
  const QueueId id = tree_.named(name);
  history_.resize(tree_.size());
  portions_.resize(tree_.size());
  for (Tally* tally : {&present_, &planned_, &firm_}) tally->extend(tree_);
  return id;
}

void Shares::book(QueueId leaf, const Account& before, const Account& after, Time now) {
  const auto move = [&](Tally& tally, const Charge& from, const Charge& to) {
    if (from == to) return;
    tally.add(tree_, leaf, from, -1);
    tally.add(tree_, leaf, to, +1);
  };

  if (before.present != after.present) {
    for (QueueId queue = leaf; queue != whole_cluster; queue = tree_[queue].parent) age(queue, now);
  }
  move(present_, before.present, after.present);
  move(planned_, before.planned, after.planned);
  move(firm_, before.firm, after.firm);
  if (before.demand != after.demand) add_demand(leaf, after.demand - before.demand);
}

void Shares::suppose(QueueId leaf, const Charge& charge, bool firm, int sign) const {
  planned_.add(tree_, leaf, charge, sign);
  if (firm) firm_.add(tree_, leaf, charge, sign);
}

void Shares::add_demand(QueueId leaf, GpuUnits change) {
  Portion& portion = portions_[leaf];
  // A queue that wants more than it is given, before and after, changes nobody's share. In an
  // overloaded cluster that is nearly every change.
  divided_ &= std::min(portion.demand, portion.demand + change.value) > portion.given;
  portion.demand += change.value;
}

GpuUnits Shares::share(QueueId queue) const {
  if (!divided_) {
    measure(whole_cluster);
    portions_[whole_cluster].given = tree_[whole_cluster].limit[all_gpus];
    divide(whole_cluster);
    divided_ = true;
  }
  return {portions_[queue].share};
}

void Shares::measure(QueueId queue) const {
  Portion& portion = portions_[queue];
  std::int64_t unlent = 0;
  std::int64_t most = portion.demand;
  for (const QueueId child : tree_[queue].children) {
    measure(child);
    unlent += portions_[child].unlent;
    most += portions_[child].most;
  }
  portion.unlent = std::max(unlent, tree_[queue].unlent[all_gpus]);
  portion.most = std::max(portion.unlent, std::min(most, tree_[queue].limit[all_gpus]));
}

void Shares::divide(QueueId queue) const {
  Portion& portion = portions_[queue];
  std::int64_t left = portion.given;
  std::array<std::vector<QueueId>, 2> wanting;  // with a weight, and without
  for (const QueueId child : tree_[queue].children) {
    Portion& part = portions_[child];
    part.given = std::max(part.unlent, std::min(part.most, tree_[child].quota[all_gpus]));
    left -= part.given;
    if (part.given < part.most) wanting.at(tree_[child].weight > 0 ? 0 : 1).push_back(child);
  }
  for (std::vector<QueueId>& queues : wanting)
    left = fill(std::move(queues), std::max<std::int64_t>(left, 0));
  portion.share = std::min(portion.given, portion.demand);
  for (const QueueId child : tree_[queue].children) {
    divide(child);
    portion.share += portions_[child].share;
  }
}

// Divides `left` by weight, giving no queue more than it wants. Returns what nobody wants.
std::int64_t Shares::fill(std::vector<QueueId> wanting, std::int64_t left) const {
  const auto weight = [&](QueueId id) { return std::max<long double>(tree_[id].weight, 1); };
  const auto more = [&](QueueId id) { return portions_[id].most - portions_[id].given; };
  std::ranges::sort(wanting, {}, [&](QueueId id) { return std::pair(more(id) / weight(id), id); });
  long double weights = 0;
  for (const QueueId id : wanting) weights += weight(id);
  auto next = wanting.begin();
  for (; next != wanting.end() && more(*next) * weights <= left * weight(*next); ++next) {
    left -= more(*next);
    weights -= weight(*next);
    portions_[*next].given = portions_[*next].most;
  }
  if (next == wanting.end()) return left;
  for (; next != wanting.end(); ++next)
    portions_[*next].given += static_cast<std::int64_t>(left * weight(*next) / weights);
  return 0;
}

bool Shares::entitled(QueueId queue, QueueId leaf, const Usage& use, const Charge& charge) const {
  if (tree_.within_quota(queue, use, charge)) return true;
  // Firm jobs on GPUs that no quota covers may have taken a parent past its quota. They cannot be
  // evicted, so their siblings' quotas must come back from elsewhere.
  return queue != leaf && charge.gpus.any() && use.gpus() <= firm_.claim(tree_, queue).gpus() &&
         tree_.within_quota(leaf, this->use(leaf).with(charge), charge);
}

GpuUnits Shares::quota_room(QueueId queue) const {
  const Queue& rules = tree_[queue];
  if (tree_.intricate()) return rules.quota.gpus();
  const GpuUnits most =
      rules.children.empty() ? rules.quota.gpus() : firm_.claim(tree_, queue).gpus();
  return most - use(queue).gpus();
}

bool Shares::over_quota(QueueId queue, const Usage& use, const Charge& loss,
                        QueueId claimant) const {
  if (loss.gpus.any() && !tree_.within_named_quota(queue, use, loss.model) &&
      tree_.borrowed(queue, use).any()) {
    return true;
  }
  const auto over = [&](Dimension each) {
    return tree_[claimant].quota[each] > 0 && use[each] > tree_[queue].quota[each];
  };
  return (loss.cpus.any() && over(cpus_dimension)) || (loss.memory.any() && over(memory_dimension));
}

Shares::Standing::Class Shares::class_of(QueueId queue, QueueId leaf, const Charge& charge) const {
  const Usage after = use(queue).with(charge);
  if (entitled(queue, leaf, after, charge)) return Standing::Class::within_quota;
  return after.gpus() <= share(queue) ? Standing::Class::within_share : Standing::Class::beyond;
}

Shares::Standing Shares::standing(QueueId queue, Standing::Class reach, Time now) const {
  const auto weight = static_cast<double>(tree_[queue].weight);
  return {reach, weight == 0,
          (use(queue).gpus().real() + recent(queue, now)) / std::max(weight, 1.0)};
}

GpuUnits Shares::recent_use(QueueId queue, Time now) const {
  return {std::llround(recent(queue, now))};
}

void Shares::restore_recent_use(QueueId queue, GpuUnits recent, Time at) {
  history_[queue] = {recent.real(), at};
}

void Shares::age(QueueId queue, Time now) { history_[queue] = {recent(queue, now), now}; }

double Shares::recent(QueueId queue, Time now) const {
  const History& history = history_[queue];
  const double kept = std::exp2(-(now - history.changed).real() / half_life_.real());
  return history.recent * kept + present_.use(queue).gpus().real() * (1 - kept);
}

}  // namespace allot
