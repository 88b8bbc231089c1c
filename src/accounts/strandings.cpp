#include "accounts/strandings.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "core/supply.hpp"
#include "core/tenure.hpp"

namespace allot {
namespace {

Stranding stranding(const State& state, const Form& form, const Fit& fit, bool barred, NodeId node,
                    const Room& room) {
  const auto usable = [&](const Pool& pool) { return fit.part_of(pool.kind).any(); };
  if (fit.shape().gpu_count() == 0 || std::ranges::none_of(room.pools, usable) ||
      !fit.allows(node) || (form.within && form.within->of_node[node] < 0))
    return Stranding::placement;
  const HostResources& need = fit.shape().host;
  const int slots = fit.gpu_slots(room);
  if (barred && slots > 0 && room.host.covers(need)) return Stranding::quota;
  if (lacks_power(state, form, fit, node)) return Stranding::power;
  // A gang is judged by as many replicas as the free GPUs here would take.
  const int replicas = std::max(1, slots);
  if (need.cpus * replicas > room.host.cpus) return Stranding::cpus;
  if (need.memory * replicas > room.host.memory) return Stranding::memory;
  if (need.disk * replicas > room.host.disk) return Stranding::disk;
  const Tenure* tenure = tenure_of(state, node);
  const bool closes = tenure != nullptr && tenure->hours && slots >= form.least;
  return (slots > 0 && form.within) || closes ? Stranding::placement : Stranding::fragmentation;
}

template <class T>
std::vector<T> only_in(const std::vector<T>& these, const std::vector<T>& not_these) {
  std::vector<T> items;
  std::ranges::set_difference(these, not_these, std::back_inserter(items));
  return items;
}

}  // namespace

Strandings::Strandings(const Scheduler& scheduler)
    : scheduler_(&scheduler), nodes_(scheduler.ledger().cluster().nodes.size()) {
  // Power and hours are no part of a room, so a node that has either shares its bin with none.
  const State& state = scheduler.state();
  for (NodeId node = 0; node < nodes_.size(); ++node) {
    if (state.rules.power.contains(node) || state.rules.owned.contains(node))
      nodes_[node].sort = node + 1;
  }
}

void Strandings::set(NodeId node, GpuUnits loose) {
  nodes_[node].loose = loose;
  mark_stale(node);
}

void Strandings::mark_stale(NodeId node) {
  if (!std::exchange(nodes_[node].stale, true)) stale_.push_back(node);
}

std::array<GpuUnits, stranding_count> Strandings::amounts() {
  if (forms_version_ != scheduler_->backlog().forms_version()) {
    forms_version_ = scheduler_->backlog().forms_version();
    any_waits_ = follow_backlog();
  }
  // While nobody waits the bins are left as they are, which costs nothing.
  if (!any_waits_) return {};
  for (const NodeId node : stale_) leave_bin(nodes_[node]);
  if (const Grid& grid = scheduler_->state().grid;
      grid.any() && std::exchange(grid_version_, grid.version()) != grid.version()) {
    for (Bin& bin : bins_) {
      if (bin.key != nullptr && !grid.budgets_on(bin.sample).empty()) judge_afresh(bin);
    }
  }
  for (const NodeId node : stale_) join_bin(node);
  stale_.clear();
  return amounts_;
}

// Returns whether any job waits for GPUs.
bool Strandings::follow_backlog() {
  const Forms& forms = scheduler_->state().forms;
  std::vector<Waiter> waiting;
  for (const auto& [form, count] : scheduler_->backlog().forms()) {
    if (forms[form].gpus.any()) waiting.push_back({form, count.barred > 0});
  }
  if (waiting.empty()) return false;
  const std::vector<Waiter> came = only_in(waiting, waiting_);
  const std::vector<Waiter> went = only_in(waiting_, waiting);
  if (came.empty() && went.empty()) return true;
  waiting_ = std::move(waiting);
  const auto is_gone = [&](const Waiter& one) { return std::ranges::binary_search(went, one); };
  std::erase_if(by_age_, is_gone);
  by_age_.insert(by_age_.end(), came.begin(), came.end());
  for (const Waiter& waiter : came) learn_constraints(forms[waiter.form]);

  // A bin that only stale nodes are in need not be judged.
  for (const NodeId node : stale_) leave_bin(nodes_[node]);
  for (Bin& bin : bins_) {
    if (bin.key == nullptr) continue;
    if (bin.witness && is_gone(*bin.witness)) {
      judge_afresh(bin);
    } else {
      judge(bin, came);
    }
  }
  return true;
}

void Strandings::learn_constraints(const Form& form) {
  const Cluster& cluster = scheduler_->ledger().cluster();
  for (const Shape& role : form.needs.roles) {
    for (const FilterId filter : role.node_filters) {
      if (known_filters_.insert(filter).second)
        split_sorts([&](NodeId node) -> bool { return cluster.filters[filter].allowed[node]; });
    }
  }
  if (form.within && known_domains_.insert(form.within.get()).second)
    split_sorts([&](NodeId node) { return form.within->of_node[node] >= 0; });
}

template <class Test>
void Strandings::split_sorts(Test passes) {
  std::map<std::pair<std::size_t, bool>, std::size_t> sorts;
  for (NodeId node = 0; node < nodes_.size(); ++node) {
    std::size_t& sort = nodes_[node].sort;
    sort = sorts.try_emplace({sort, passes(node)}, sorts.size()).first->second;
    mark_stale(node);
  }
}

void Strandings::leave_bin(NodeEntry& entry) {
  if (!entry.binned.any()) return;
  Bin& bin = bins_[entry.bin];
  bin.loose -= entry.binned;
  amount_for(bin) -= std::exchange(entry.binned, {});
  if (bin.loose.any()) return;
  bin_of_.erase(bin_of_.find(*std::exchange(bin.key, nullptr)));
  unused_bins_.push_back(entry.bin);
}

void Strandings::join_bin(NodeId node) {
  NodeEntry& entry = nodes_[node];
  entry.stale = false;
  if (!entry.loose.any()) return;
  const auto [known, added] =
      bin_of_.try_emplace({entry.sort, scheduler_->ledger().room(node)}, bins_.size());
  if (added) {
    if (unused_bins_.empty()) {
      bins_.emplace_back();
    } else {
      known->second = unused_bins_.back();
      unused_bins_.pop_back();
    }
    judge_afresh(bins_[known->second] = {&known->first, node});
  }
  entry.bin = known->second;
  entry.binned = entry.loose;
  bins_[entry.bin].loose += entry.loose;
  amount_for(bins_[entry.bin]) += entry.loose;
}

void Strandings::judge(Bin& bin, std::span<const Waiter> waiters) {
  amount_for(bin) -= bin.loose;
  const State& state = scheduler_->state();
  const Stranding first = state.grid.any() ? Stranding::power : Stranding::cpus;
  for (const Waiter& waiter : waiters) {
    if (bin.cause <= (waiter.barred ? Stranding::quota : first)) continue;
    const Form& form = state.forms[waiter.form];
    for (const Fit& fit : form.fits) {
      const Stranding cause =
          stranding(state, form, fit, waiter.barred, bin.sample, bin.key->second);
      if (cause >= bin.cause) continue;
      bin.cause = cause;
      bin.witness = waiter;
    }
  }
  amount_for(bin) += bin.loose;
}

void Strandings::judge_afresh(Bin& bin) {
  amount_for(bin) -= bin.loose;
  bin.cause = Stranding::placement;
  bin.witness.reset();
  amount_for(bin) += bin.loose;
  judge(bin, by_age_);
}

}  // namespace allot
