#include "accounts/prospects.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <numeric>

#include "accounts/report.hpp"
#include "core/inspection.hpp"
#include "spec/amount_words.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

constexpr std::size_t most_named = 10;

// By node, the GPUs that are in service and that the power budgets carry.
std::vector<GpuUnits> usable_gpus(const Grid& grid, const Ledger& ledger) {
  const std::vector<Node>& nodes = ledger.cluster().nodes;
  const std::vector<GpuSet> dark = grid.unpowered(ledger);
  std::vector<GpuUnits> usable(nodes.size());
  for (NodeId node = 0; node < nodes.size(); ++node) {
    const GpuSet closed = ledger.out_of_service(node) | (dark.empty() ? GpuSet() : dark[node]);
    for (std::size_t gpu = 0; gpu < nodes[node].gpus.size(); ++gpu) {
      if (nodes[node].gpus[gpu].offered && !closed[gpu]) usable[node] += units_per_gpu;
    }
  }
  return usable;
}

GpuUnits sum_on(const std::vector<GpuUnits>& usable, const std::vector<NodeId>& nodes) {
  GpuUnits sum;
  for (const NodeId node : nodes) sum += usable[node];
  return sum;
}

// The power that those nodes had may carry more GPUs on the others.
GpuUnits left_without(const State& state, const std::vector<GpuUnits>& usable,
                      const std::vector<NodeId>& lost) {
  if (!state.grid.any()) return state.tree()[whole_cluster].limit.gpus() - sum_on(usable, lost);
  Ledger ledger = state.ledger;
  for (const NodeId node : lost) ledger.set_in_service({node}, false);
  const std::vector<GpuUnits> then = usable_gpus(state.grid, ledger);
  return std::accumulate(then.begin(), then.end(), GpuUnits{});
}

GpuUnits all_quotas(const QueueTree& tree) {
  GpuUnits sum;
  for (const QueueId top : tree[whole_cluster].children) sum += tree[top].stated.gpus();
  return sum;
}

Json excess(const char* kind, const Json& name, GpuUnits asked, GpuUnits there,
            const std::string& message) {
  return {{"kind", kind},
          {"name", name},
          {"asked", gpus_to_json(asked)},
          {"available", gpus_to_json(there)},
          {"message", message}};
}

void add_crowded_queues(const State& state, Json& list) {
  std::vector<QueueReport> queues = queue_reports(state, state.now);
  const auto lack = [](const QueueReport& one) { return one.use + one.waiting - one.share; };
  std::erase_if(queues, [&](const QueueReport& one) {
    return !one.waiting.any() || !lack(one).any() || !one.parent.empty();
  });
  std::ranges::stable_sort(queues, std::greater{}, lack);
  queues.resize(std::min(queues.size(), most_named));
  for (const QueueReport& queue : queues) {
    const GpuUnits wanted = queue.use + queue.waiting;
    list.push_back(excess("queue", queue.name, wanted, queue.share,
                          fmt::format("queue {} wants {}, and its share is {}", queue.name,
                                      amount_of(wanted), amount_of(queue.share))));
  }
}

// Shares divide a GPU's memory, but each job may use all of its compute.
void add_shared_gpus(const State& state, Json& list) {
  std::map<Target, std::int64_t> tenants;
  for (const JobId id : placed_jobs(state)) {
    for (const Replica& replica : state.ledger.placement(id)) {
      if (replica.gpus.size() == 1 && !replica.slice) ++tenants[{replica.node, replica.gpus[0]}];
    }
  }
  std::erase_if(tenants, [](const auto& entry) { return entry.second < 2; });
  std::int64_t shares = 0;
  for (const auto& [gpu, count] : tenants) shares += count;
  if (shares == 0) return;
  list.push_back(excess("shares", nullptr, units_per_gpu * shares,
                        units_per_gpu * std::ssize(tenants),
                        fmt::format("{} take turns at the compute of {}", count_of(shares, "share"),
                                    count_of(std::ssize(tenants), "GPU"))));
}

void add_budgets(const State& state, Json& list) {
  for (const BudgetReport& report : state.grid.reports()) {
    const Budget& budget = report.budget;
    if (std::max(report.peak, report.draw) <= budget.usable) continue;
    list.push_back(
        {{"kind", "power"},
         {"name", budget.name},
         {"asked", report.peak.value},
         {"available", budget.usable.value},
         {"message",
          fmt::format("the power budget {} allows {}, and its nodes could draw {}; {} count now{}",
                      budget.name, format_power(budget.usable), format_power(report.peak),
                      format_power(report.draw), report.measured ? ", as measured" : "")}});
  }
}

Json oversubscribed(const State& state) {
  Json list = Json::array();
  const GpuUnits quotas = all_quotas(state.tree());
  const GpuUnits capacity = state.tree()[whole_cluster].limit.gpus();
  if (quotas > capacity) {
    list.push_back(
        excess("quotas", nullptr, quotas, capacity,
               fmt::format("quotas add up to {}, and the capacity is {}, so each has shrunk",
                           amount_of(quotas), amount_of(capacity))));
  }
  add_crowded_queues(state, list);
  add_shared_gpus(state, list);
  add_budgets(state, list);
  return list;
}

Json headroom_without(const State& state, const char* kind, const std::string& name,
                      GpuUnits left) {
  const GpuUnits lost = state.tree()[whole_cluster].limit.gpus() - left;
  const GpuUnits use = state.shares.present().use(whole_cluster).gpus();
  const GpuUnits firm = state.shares.firm().use(whole_cluster).gpus();
  const GpuUnits quotas = all_quotas(state.tree());
  std::string message =
      fmt::format("without {} {}, {} would be left: ", kind, name, amount_of(left)) +
      (left >= use ? fmt::format("{} to spare", amount_of(left - use))
                   : fmt::format("{} short of what is in use", amount_of(use - left)));
  if (firm > left && firm < use)
    message += fmt::format(", and {} short for the firm jobs alone", amount_of(firm - left));
  if (quotas > left) message += fmt::format("; the quotas would lack {}", amount_of(quotas - left));
  return {{"kind", kind},
          {"name", name},
          {"lost", gpus_to_json(lost)},
          {"left", gpus_to_json(left)},
          {"in_use", gpus_to_json(use)},
          {"firm", gpus_to_json(firm)},
          {"spare", gpus_to_json(left - use)},
          {"quotas", gpus_to_json(quotas)},
          {"message", message}};
}

Json headroom(const State& state) {
  const std::vector<GpuUnits> usable = usable_gpus(state.grid, state.ledger);
  std::map<std::string, std::vector<NodeId>> nodes;
  std::map<std::string, std::vector<NodeId>> racks;
  for (NodeId id = 0; id < usable.size(); ++id) {
    const Node& node = state.cluster().nodes[id];
    nodes[node.name] = {id};
    if (const std::string rack = rack_of(node); !rack.empty()) racks[rack].push_back(id);
  }
  const auto size_of = [&](const auto& group) { return sum_on(usable, group.second); };
  Json list = Json::array();
  for (const auto& [kind, groups] : {std::pair("node", &nodes), std::pair("rack", &racks)}) {
    const auto largest = std::ranges::max_element(*groups, {}, size_of);
    if (largest == groups->end() || !size_of(*largest).any()) continue;
    list.push_back(headroom_without(state, kind, largest->first,
                                    left_without(state, usable, largest->second)));
  }
  return list;
}

// By the names that sheets have.
Figures gpus_by_class(const Accounts& accounts) {
  Figures gpus;
  for (NodeId node = 0; node < accounts.state().cluster().nodes.size(); ++node) {
    for (const Item& item : accounts.items(node)) {
      std::string name = item.cause.empty() ? item.name : item.name + ":" + item.cause;
      if (name == "free" && accounts.anyone_waits())
        name = std::string("stranded:") + to_string(accounts.cause_on(node));
      gpus[name] += item.gpus.real() / units_per_gpu.real();
    }
  }
  return gpus;
}

}  // namespace

Json gpus_to_json(GpuUnits gpus) {
  return thousandths_to_json(std::llround(gpus.real() / in_units({1}).real()));
}

std::string rack_of(const Node& node) {
  for (const auto& [label, value] : node.labels) {
    if (label == "rack" || label.ends_with("/rack")) return value;
  }
  return "";
}

Json prospects(const Accounts& accounts) {
  const Json classes = capacity_figures(gpus_by_class(accounts));
  return {{"capacity", classes["capacity_gpu_seconds"]},
          {"gpus", classes["gpu_seconds"]},
          {"shortages", shortages(accounts)},
          {"oversubscribed", oversubscribed(accounts.state())},
          {"headroom", headroom(accounts.state())}};
}

}  // namespace allot
