#include "core/queue_tree.hpp"

#include <algorithm>

namespace allot {
namespace {

Usage usage_of(const Allowance& allowance, std::int64_t unstated) {
  Usage usage;
  usage.amounts.fill(unstated);
  if (allowance.gpus) usage[all_gpus] = in_units(*allowance.gpus).value;
  if (allowance.cpus) usage[cpus_dimension] = allowance.cpus->value;
  if (allowance.memory) usage[memory_dimension] = allowance.memory->value;
  for (const auto& [model, gpus] : allowance.models)
    usage[first_named_model + model] = in_units(gpus).value;
  return usage;
}

Queue plain_queue(std::string name) {
  return {.name = std::move(name),
          .depth = 1,
          .lend = usage_of({}, unlimited),
          .limit = usage_of({}, unlimited)};
}

// `amount`, shrunk as far as `wanted` must be to fit in `capacity`.
std::int64_t shrunk(std::int64_t amount, std::int64_t wanted, std::int64_t capacity) {
  if (wanted <= capacity) return amount;
  return static_cast<std::int64_t>(static_cast<long double>(amount) * capacity / wanted);
}

}  // namespace

void QueueTree::configure(const Rules& rules, std::size_t kinds) {
  dimensions_ = first_named_model + rules.models.size();
  models_.assign(kinds, other_models);
  for (std::size_t model = 0; model < rules.models.size(); ++model) {
    for (KindId kind = 0; kind < kinds; ++kind) {
      if (rules.models[model].allowed[kind]) models_[kind] = first_named_model + model;
    }
  }
  for (Queue& queue : queues_) queue = plain_queue(queue.name);
  intricate_ = !rules.models.empty();
  for (const QueueRules& stated : rules.queues) {
    const QueueId parent = stated.parent.empty() ? whole_cluster : named(stated.parent);
    Queue& queue = queues_[named(stated.name)];
    queue.parent = parent;
    queue.depth = parent == whole_cluster ? 1 : queues_[parent].depth + 1;
    queue.configured = true;
    queue.weight = stated.weight;
    queue.foreign = stated.foreign;
    queue.turn = stated.turn;
    queue.stated = usage_of(stated.quota, 0);
    queue.lend = usage_of(stated.lend, unlimited);
    queue.limit = usage_of(stated.limit, unlimited);
    queue.limited = queues_[parent].limited || queue.limit != usage_of({}, unlimited);
    for (const Allowance* allowance : {&stated.quota, &stated.limit, &stated.lend})
      intricate_ |= allowance->cpus || allowance->memory;
  }
  queues_[whole_cluster].depth = 0;
  queues_[whole_cluster].children.clear();
  for (QueueId id = 1; id < size(); ++id) queues_[queues_[id].parent].children.push_back(id);
  sum_quotas(whole_cluster);
  has_quotas_ = queues_[whole_cluster].stated != Usage{};
}

void QueueTree::sum_quotas(QueueId id) {
  Usage sum;
  for (const QueueId child : queues_[id].children) {
    sum_quotas(child);
    for (Dimension each = 0; each < dimensions_; ++each) sum[each] += queues_[child].stated[each];
  }
  Usage& stated = queues_[id].stated;
  for (Dimension each = 0; each < dimensions_; ++each)
    stated[each] = std::max(stated[each], sum[each]);
  stated[all_gpus] = std::max(stated[all_gpus], named_in(stated));
}

void QueueTree::set_capacity(const Usage& capacity) {
  queues_[whole_cluster].limit = capacity;
  const Usage all = queues_[whole_cluster].stated;
  withholds_ = false;
  // The root comes first. Quotas for any model share what the named ones leave.
  for (Queue& queue : queues_) {
    for (Dimension each = 1; each < dimensions_; ++each)
      queue.quota[each] = shrunk(queue.stated[each], all[each], capacity[each]);
    queue.quota[all_gpus] =
        named_in(queue.quota) + shrunk(queue.stated[all_gpus] - named_in(queue.stated),
                                       all[all_gpus] - named_in(all),
                                       capacity[all_gpus] - named_in(queues_[whole_cluster].quota));
    for (Dimension each = 0; each < dimensions_; ++each) {
      const std::int64_t of_all = each >= other_models ? queue.lend[all_gpus] : unlimited;
      queue.unlent[each] =
          std::max<std::int64_t>(0, queue.quota[each] - std::min(queue.lend[each], of_all));
    }
    withholds_ |= queue.unlent != Usage{};
  }
}

QueueId QueueTree::named(const std::string& name) {
  const auto [entry, added] = ids_.try_emplace(name, size());
  if (added) {
    queues_.push_back(plain_queue(name));
    queues_[whole_cluster].children.push_back(entry->second);
  }
  return entry->second;
}

std::optional<QueueId> QueueTree::find(const std::string& name) const {
  const auto found = ids_.find(name);
  return found == ids_.end() ? std::nullopt : std::optional(found->second);
}

bool QueueTree::contains(QueueId ancestor, QueueId queue) const {
  while (queues_[queue].depth > queues_[ancestor].depth) queue = queues_[queue].parent;
  return queue == ancestor;
}

std::pair<QueueId, QueueId> QueueTree::split(QueueId one, QueueId other) const {
  while (queues_[one].parent != queues_[other].parent) {
    QueueId& deeper = queues_[one].depth >= queues_[other].depth ? one : other;
    deeper = queues_[deeper].parent;
  }
  return {one, other};
}

bool QueueTree::within_quota(QueueId id, const Usage& use, const Charge& charge) const {
  const Usage& quota = queues_[id].quota;
  bool covered = charge.gpus.any();
  if (covered && !within_named_quota(id, use, charge.model) && borrowed(id, use).any())
    return false;
  // A quota of CPUs or memory binds only where there is one.
  for (const auto& [each, amount] :
       {std::pair{cpus_dimension, charge.cpus.value}, {memory_dimension, charge.memory.value}}) {
    if (quota[each] == 0 || amount == 0) continue;
    if (use[each] > quota[each]) return false;
    covered = true;
  }
  return covered;
}

bool QueueTree::within_named_quota(QueueId id, const Usage& use, Dimension model) const {
  return queues_[id].quota[model] > 0 && use[model] <= queues_[id].quota[model];
}

GpuUnits QueueTree::borrowed(QueueId id, const Usage& use) const {
  const Usage& quota = queues_[id].quota;
  std::int64_t beyond = named_in(quota) - quota[all_gpus];
  for (Dimension each = other_models; each < dimensions_; ++each)
    beyond += std::max<std::int64_t>(0, use[each] - quota[each]);
  return {std::max<std::int64_t>(0, beyond)};
}

std::int64_t QueueTree::named_in(const Usage& usage) const {
  std::int64_t sum = 0;
  for (Dimension each = first_named_model; each < dimensions_; ++each) sum += usage[each];
  return sum;
}

}  // namespace allot
