#include "spec/power.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "spec/limits.hpp"
#include "spec/models.hpp"
#include "spec/readers.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

BudgetMeter read_meter(const Value& entry) {
  entry.check_keys({"url", "metric", "labels"});
  const Value* url = stated(entry, "url");
  const Value* metric = stated(entry, "metric");
  if (url == nullptr || metric == nullptr) entry.fail("needs `url` and `metric`");
  BudgetMeter meter{std::string(trim(url->as_text())), read_name(*metric)};
  if (!meter.url.starts_with("http://") && !meter.url.starts_with("https://"))
    url->fail("is not a URL, such as http://pdu-a:9100/metrics");
  if (lower(meter.metric).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_:") !=
      std::string::npos)
    metric->fail("is not the bare name of a metric; its labels go under `labels`");
  if (const Value* labels = stated(entry, "labels")) meter.labels = read_labels(*labels);
  return meter;
}

// "10%" of `whole`, or "2kW".
Watts read_headroom(const Value& value, Watts whole) {
  Value number = value;
  number.text = trim(value.as_text());
  if (!number.text.ends_with('%')) return read_power(value);
  number.text.pop_back();
  const double percent = read_number(number);
  if (percent < 0 || percent > 100) value.fail("is not between 0% and 100%");
  return {std::llround(whole.real() * percent / 100)};
}

std::string default_name(const BudgetConfig& budget) {
  std::vector<std::string> parts = budget.nodes;
  for (const auto& [label, value] : budget.selector)
    parts.push_back(fmt::format("{}={}", label, value));
  return parts.empty() ? "all" : join(parts, ",");
}

BudgetConfig read_budget(const Value& entry) {
  constexpr std::int64_t most_feeds = 16;
  entry.check_keys({"name", "selector", "nodes", "budget", "feeds", "headroom", "meter"});
  const Value* amount = stated(entry, "budget");
  if (amount == nullptr) entry.fail("needs `budget`, such as 20kW");
  BudgetConfig budget{.entry = entry, .stated = read_power(*amount)};
  if (!budget.stated.any()) amount->fail("must be above zero");
  if (const Value* selector = stated(entry, "selector")) budget.selector = read_labels(*selector);
  if (const Value* nodes = entry.find("nodes")) {
    budget.nodes = read_names(*nodes);
    if (budget.nodes.empty()) nodes->fail("names no node; leave it out to cover them all");
  }
  const Value* name = stated(entry, "name");
  budget.name = name ? read_name(*name) : default_name(budget);
  budget.usable = budget.stated;
  if (const Value* given = stated(entry, "feeds")) {
    const std::int64_t feeds = read_integer(*given, 1, most_feeds);
    if (feeds > 1) budget.usable.value = budget.stated.value * (feeds - 1) / feeds;
  }
  if (const Value* headroom = stated(entry, "headroom")) {
    budget.usable -= read_headroom(*headroom, budget.usable);
    if (!budget.usable.any()) headroom->fail("leaves nothing of the budget");
  }
  if (const Value* meter = stated(entry, "meter")) budget.meter = read_meter(*meter);
  return budget;
}

// Finds the nodes of budgets.
class Coverage {
 public:
  explicit Coverage(const Cluster& cluster) : cluster_(&cluster) {
    for (NodeId id = 0; id < cluster.nodes.size(); ++id) ids_[cluster.nodes[id].name] = id;
  }

  bool has(const std::string& name) const { return ids_.contains(name); }

  // In order.
  std::vector<NodeId> of(const BudgetConfig& budget) const {
    std::vector<NodeId> nodes;
    const auto consider = [&](NodeId id) {
      if (std::ranges::includes(cluster_->nodes[id].labels, budget.selector)) nodes.push_back(id);
    };
    for (NodeId id = 0; budget.nodes.empty() && id < cluster_->nodes.size(); ++id) consider(id);
    for (const std::string& name : budget.nodes) {
      if (has(name)) consider(ids_.at(name));
    }
    std::ranges::sort(nodes);
    return nodes;
  }

 private:
  const Cluster* cluster_;
  std::map<std::string_view, NodeId> ids_;
};

// A limit is zero where it is unknown.
NodePower power_of(const Node& node, const TermsByNode& terms, const Cluster& cluster) {
  const auto found = terms.find(node.name);
  const Watts stated = found == terms.end() ? Watts{} : found->second.gpu_power;
  NodePower power{found == terms.end() ? Watts{} : found->second.base_power};
  std::map<KindId, Watts> known;
  for (const Gpu& gpu : node.gpus) {
    if (!known.contains(gpu.kind)) known[gpu.kind] = known_power(cluster.kinds[gpu.kind].model);
    power.limits.push_back(stated.any() ? stated : known[gpu.kind]);
  }
  return power;
}

// What is wrong with the budget on this hardware; empty if nothing.
std::string fault_of(const BudgetConfig& budget, const Coverage& coverage, const TermsByNode& terms,
                     const Cluster& cluster) {
  for (const std::string& name : budget.nodes) {
    if (!coverage.has(name)) return fmt::format("names {}, which is not a node", in_quotes(name));
  }
  const std::vector<NodeId> covered = coverage.of(budget);
  for (const NodeId id : covered) {
    const Node& node = cluster.nodes[id];
    const NodePower power = power_of(node, terms, cluster);
    for (std::size_t gpu = 0; gpu < node.gpus.size(); ++gpu) {
      if (power.limits[gpu].any() || !node.gpus[gpu].offered) continue;
      return fmt::format(
          "covers node {}, and the power of its {} is not known; state gpu_power for that node",
          node.name, in_quotes(cluster.kinds[node.gpus[gpu].kind].model));
    }
  }
  return covered.empty() ? "covers no node" : "";
}

void check_coverage(const std::vector<BudgetConfig>& budgets, const Coverage& coverage) {
  constexpr std::size_t most = 1'000'000;
  std::size_t count = 0;
  for (const BudgetConfig& budget : budgets) {
    count += coverage.of(budget).size();
    if (count <= most) continue;
    throw InputError(fmt::format("{}power: the budgets' nodes add up to more than the limit of {}",
                                 budget.entry.origin.prefix(), most));
  }
}

}  // namespace

std::vector<BudgetConfig> read_budgets(const Value& document) {
  std::vector<BudgetConfig> budgets;
  const Value* list = document.find("power");
  if (list == nullptr) return budgets;
  std::set<std::string> names;
  for (const Value& entry : list->as_list()) {
    if (budgets.size() == limits::budgets)
      entry.fail(fmt::format("is past the limit of {} budgets", limits::budgets));
    const std::string& name = budgets.emplace_back(read_budget(entry)).name;
    if (!names.insert(name).second)
      entry.fail("is a second budget called " + in_quotes(name) + "; give each its own `name`");
  }
  return budgets;
}

void compile_budgets(const std::vector<BudgetConfig>& budgets, const TermsByNode& terms,
                     const Cluster& cluster, bool hardware_varies, Rules& rules) {
  rules.budgets.clear();
  rules.power.clear();
  if (budgets.empty()) return;
  const Coverage coverage(cluster);
  if (!hardware_varies) check_coverage(budgets, coverage);
  for (const BudgetConfig& budget : budgets) {
    const std::string fault = hardware_varies ? "" : fault_of(budget, coverage, terms, cluster);
    if (!fault.empty()) {
      throw InputError(fmt::format("{}power: the budget {} {}", budget.entry.origin.prefix(),
                                   in_quotes(budget.name), fault));
    }
    Budget& compiled =
        rules.budgets.emplace_back(Budget{budget.name, {}, budget.stated, budget.usable});
    compiled.nodes = coverage.of(budget);
    for (const NodeId id : compiled.nodes) {
      const Node& node = cluster.nodes[id];
      if (rules.power.contains(id)) continue;
      NodePower& power = rules.power[id] = power_of(node, terms, cluster);
      for (std::size_t gpu = 0; gpu < node.gpus.size(); ++gpu) {
        if (node.gpus[gpu].offered && !power.limits[gpu].any())
          power.limits[gpu] = highest_known_power();
      }
    }
  }
}

std::vector<std::string> budget_warnings(const std::vector<BudgetConfig>& budgets,
                                         const TermsByNode& terms, const Cluster& cluster) {
  std::vector<std::string> lines;
  const Coverage coverage(cluster);
  for (const BudgetConfig& budget : budgets) {
    if (const std::string fault = fault_of(budget, coverage, terms, cluster); !fault.empty())
      lines.push_back(fmt::format("the power budget {} {}", in_quotes(budget.name), fault));
  }
  return lines;
}

}  // namespace allot
