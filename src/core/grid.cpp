#include "core/grid.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <tuple>

namespace allot {

void Grid::make_outlets(const Cluster& cluster) {
  for (NodeId node = outlets_.size(); node < cluster.nodes.size(); ++node)
    outlets_.push_back({std::vector<Socket>(cluster.nodes[node].gpus.size())});
}

void Grid::configure(const Rules& rules, const Ledger& ledger, Time now) {
  if (rules.budgets.empty() && !any()) return;
  make_outlets(ledger.cluster());
  for (const auto& [node, power] : rules.power) {
    Outlet& outlet = outlets_[node];
    for (std::size_t gpu = 0; gpu < outlet.gpus.size(); ++gpu) {
      outlet.gpus[gpu].stated = power.limits[gpu];
      if (outlet.budgets.empty()) outlet.gpus[gpu].lit_at = now;  // it has not been followed
    }
    count_users(ledger, node);
  }
  for (Outlet& outlet : outlets_) outlet.budgets.clear();
  const PowerNews known = heard();
  circuits_.clear();
  for (const Budget& budget : rules.budgets) {
    Circuit& circuit = circuits_.emplace_back(Circuit{budget});
    if (const auto meter = known.meters.find(budget.name); meter != known.meters.end())
      circuit.meter = meter->second;
    for (const NodeId node : budget.nodes) {
      circuit.base += rules.power.at(node).base;
      outlets_[node].budgets.push_back(circuits_.size() - 1);
    }
  }
  recount_all();
}

void Grid::light(const Replica& replica, Time at) {
  if (budgets_on(replica.node).empty()) return;
  count(replica.node, -1);
  for (const std::size_t gpu : replica.gpus) {
    Socket& socket = outlets_[replica.node].gpus[gpu];
    socket.lit_at = socket.users[present] > 0 ? std::max(socket.lit_at, at) : at;
  }
  count(replica.node, +1);
}

void Grid::follow(const Ledger& ledger, NodeId node) {
  if (budgets_on(node).empty()) return;
  count(node, -1);
  count_users(ledger, node);
  count(node, +1);
  ++version_;
}

void Grid::count_users(const Ledger& ledger, NodeId node) {
  std::vector<Socket>& gpus = outlets_[node].gpus;
  for (Socket& socket : gpus) {
    socket.users = {};
    socket.incoming = false;
  }
  std::set<std::pair<JobId, std::size_t>> there;
  for (const auto& [job, replicas] : ledger.holders(node)) {
    for (const Replica& replica : ledger.placement(job)) {
      if (replica.node != node) continue;
      for (const std::size_t gpu : replica.gpus) {
        ++gpus[gpu].users[present];
        there.emplace(job, gpu);
      }
    }
  }
  for (const Ledger::Seat& seat : ledger.seats(node)) {
    for (const std::size_t gpu : ledger.planned(seat.job)[seat.replica].gpus) {
      ++gpus[gpu].users[planned];
      gpus[gpu].incoming |= !there.contains({seat.job, gpu});
    }
  }
}

Watts Grid::weight(BudgetId id, NodeId node, std::size_t gpu, Book book) const {
  const Socket& socket = outlets_[node].gpus[gpu];
  if (socket.users.at(book) == 0) return {};
  if (book == planned && socket.incoming) return socket.limit();
  const Circuit& circuit = circuits_[id];
  if (!circuit.meter || circuit.meter->since <= socket.lit_at) return socket.draw();
  return {std::llround(socket.draw().real() * circuit.scale)};
}

void Grid::count(NodeId node, int sign) {
  for (const BudgetId id : budgets_on(node)) {
    for (std::size_t gpu = 0; gpu < outlets_[node].gpus.size(); ++gpu) {
      for (const Book book : {present, planned})
        circuits_[id].draw.at(book) += weight(id, node, gpu, book) * sign;
    }
  }
}

// A meter cannot tell whose draw it shows. Less than the GPUs count for is shared out among those
// that it has seen at work, and more is someone else's.
void Grid::recount(BudgetId id) {
  Circuit& circuit = circuits_[id];
  Watts fixed = circuit.base;
  circuit.scale = 1;
  if (const std::optional<PowerReading> meter = circuit.meter) {
    Watts all;
    Watts seen;
    for (const NodeId node : circuit.budget.nodes) {
      for (const Socket& socket : outlets_[node].gpus) {
        if (socket.users[present] == 0) continue;
        all += socket.draw();
        if (meter->since > socket.lit_at) seen += socket.draw();
      }
    }
    fixed = std::max(std::min(circuit.base, meter->draw), meter->draw - all);
    if (seen.any()) circuit.scale = std::min((meter->draw - fixed).real() / seen.real(), 1.0);
  }
  circuit.draw = {fixed, fixed};
  for (const NodeId node : circuit.budget.nodes) {
    for (std::size_t gpu = 0; gpu < outlets_[node].gpus.size(); ++gpu) {
      for (const Book book : {present, planned})
        circuit.draw.at(book) += weight(id, node, gpu, book);
    }
  }
  ++version_;
}

void Grid::recount_all() {
  for (BudgetId id = 0; id < circuits_.size(); ++id) recount(id);
  ++version_;
}

void Grid::hear(const PowerNews& news, const Ledger& ledger) {
  make_outlets(ledger.cluster());
  const auto note = [&](std::optional<PowerReading>& kept,
                        const std::optional<PowerReading>& reading) {
    kept = reading;
    if (reading) next_expiry_ = std::min(next_expiry_, reading->until);
  };
  std::set<BudgetId> changed;
  const auto socket_of = [&](const Target& target) -> Socket& {
    changed.insert(budgets_on(target.node).begin(), budgets_on(target.node).end());
    return outlets_[target.node].gpus.at(target.gpu.value_or(0));
  };
  for (const auto& [target, watts] : news.limits) socket_of(target).reported = watts;
  for (const auto& [target, reading] : news.gpus) note(socket_of(target).reading, reading);
  for (BudgetId id = 0; id < circuits_.size(); ++id) {
    const auto meter = news.meters.find(budget(id).name);
    if (meter != news.meters.end()) note(circuits_[id].meter, meter->second);
    if (meter != news.meters.end() || changed.contains(id)) recount(id);
  }
}

PowerNews Grid::heard() const {
  PowerNews news;
  for (NodeId node = 0; node < outlets_.size(); ++node) {
    for (std::size_t gpu = 0; gpu < outlets_[node].gpus.size(); ++gpu) {
      const Socket& socket = outlets_[node].gpus[gpu];
      if (socket.reading) news.gpus[{node, gpu}] = socket.reading;
      if (socket.reported.any()) news.limits[{node, gpu}] = socket.reported;
    }
  }
  for (const Circuit& circuit : circuits_) {
    if (circuit.meter) news.meters[circuit.budget.name] = circuit.meter;
  }
  return news;
}

bool Grid::expire(const Ledger& ledger, Time now) {
  if (now < next_expiry_) return false;
  next_expiry_ = end_of_time;
  const auto keep_stale = [&](auto& readings) {
    std::erase_if(readings, [&](const auto& entry) {
      const Time until = entry.second.value_or(PowerReading{}).until;
      if (until > now) next_expiry_ = std::min(next_expiry_, until);
      return until > now;
    });
    for (auto& [of, reading] : readings) reading.reset();
  };
  PowerNews stale = heard();
  stale.limits.clear();
  keep_stale(stale.gpus);
  keep_stale(stale.meters);
  hear(stale, ledger);
  return !stale.gpus.empty() || !stale.meters.empty();
}

bool Grid::is_measured(BudgetId id) const {
  return circuits_[id].meter || std::ranges::any_of(budget(id).nodes, [&](NodeId node) {
           return std::ranges::any_of(outlets_[node].gpus, [](const Socket& socket) {
             return socket.users[present] > 0 && socket.is_measured();
           });
         });
}

std::vector<BudgetReport> Grid::reports() const {
  std::vector<BudgetReport> all;
  for (BudgetId id = 0; id < circuits_.size(); ++id) {
    const Circuit& circuit = circuits_[id];
    BudgetReport& report =
        all.emplace_back(BudgetReport{circuit.budget, circuit.draw[present], is_measured(id),
                                      circuit.meter.has_value(), circuit.base});
    for (const NodeId node : circuit.budget.nodes) {
      for (const Socket& socket : outlets_[node].gpus) report.peak += socket.limit();
    }
  }
  return all;
}

std::vector<GpuSet> Grid::unpowered(const Ledger& ledger) const {
  if (!any()) return {};
  std::vector<std::tuple<double, NodeId, std::size_t>> turns;
  for (NodeId node = 0; node < outlets_.size(); ++node) {
    const std::vector<Gpu>& gpus = ledger.cluster().nodes[node].gpus;
    for (std::size_t gpu = 0; gpu < gpus.size() && !budgets_on(node).empty(); ++gpu) {
      if (gpus[gpu].offered && !ledger.out_of_service(node)[gpu])
        turns.emplace_back(static_cast<double>(gpu) / static_cast<double>(gpus.size()), node, gpu);
    }
  }
  std::ranges::sort(turns);
  std::vector<Watts> left;
  left.reserve(circuits_.size());
  for (const Circuit& circuit : circuits_) left.push_back(circuit.budget.usable - circuit.base);
  std::vector<GpuSet> dark(outlets_.size());
  for (const auto& [turn, node, gpu] : turns) {
    const Watts need = limit(node, gpu);
    if (std::ranges::any_of(budgets_on(node), [&](BudgetId id) { return left[id] < need; })) {
      dark[node].set(gpu);
      continue;
    }
    for (const BudgetId id : budgets_on(node)) left[id] -= need;
  }
  return dark;
}

}  // namespace allot
