#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "accounts/prospects.hpp"
#include "core/tenure.hpp"
#include "spec/amount_words.hpp"
#include "spec/limits.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

constexpr std::size_t most_remedies = 10;

// What a node lacks for waiting jobs that its free GPUs would take.
struct Remedy {
  HostResources lack;
  GpuUnits frees;
  FormId form = 0;
  int jobs = 0;
};

// How many jobs that the queues would let start have each form.
std::map<FormId, int> waiting_jobs(const Backlog& backlog) {
  std::map<FormId, int> counts;
  for (const Lane& lane : backlog.lanes()) {
    for (const Line& line : lane.lines) {
      if (!line.memory.barred && !line.traits.claiming)
        counts[line.traits.form] += static_cast<int>(line.jobs.size());
    }
  }
  return counts;
}

// Only a job that would then fit whole on this node counts, so the remedy is sure to start it.
Remedy remedy_for(const State& state, NodeId node, FormId id, int jobs) {
  const Form& form = state.forms[id];
  const Room& room = state.ledger.room(node);
  if (form.has_roles() || !form.fits[0].allows(node) || jobs == 0) return {};
  Shape together = form.needs.roles[0];
  together.replicas = static_cast<int>(std::min(std::int64_t{jobs} * form.least, limits::replicas));
  Remedy best;
  for (const Variant& variant : form.variants) {
    if (!variant.kind) continue;
    const Fit fit = Fit(state.cluster(), together).only(state.cluster().kinds[*variant.kind].model);
    int copies = fit.gpu_slots(room) / form.least;
    // A budget is known to carry one, if that is not the cause.
    if (state.rules.power.contains(node)) copies = std::min(copies, 1);
    if (variant.gpus * copies <= best.frees) continue;
    HostResources need;
    need.add(together.host, std::int64_t{copies} * form.least);
    // These only repeat the memory and the disk, more exactly.
    for (const CounterId bytes : {memory_bytes, disk_bytes})
      need.counters.add(bytes, -need.counters[bytes]);
    if (room.host.covers(need) || !room.host.counters.covers(need.counters)) continue;
    best = {{std::max(need.cpus - room.host.cpus, {}), std::max(need.memory - room.host.memory, {}),
             std::max(need.disk - room.host.disk, {})},
            variant.gpus * copies,
            id,
            copies};
  }
  return best;
}

// It takes its jobs from those that wait, so that no two remedies are for the same.
Remedy best_remedy(const State& state, NodeId node, std::map<FormId, int>& waiting) {
  Remedy best;
  // Whether a job would end within an owner's hours is no part of its form.
  if (const Tenure* tenure = tenure_of(state, node); tenure != nullptr && tenure->hours)
    return best;
  for (const auto& [form, jobs] : waiting) {
    const Remedy remedy = remedy_for(state, node, form, jobs);
    if (remedy.frees > best.frees || (remedy.frees == best.frees && remedy.lack < best.lack))
      best = remedy;
  }
  if (best.jobs > 0) waiting[best.form] -= best.jobs;
  return best;
}

Json remedy_view(const std::string& node, Stranding cause, const Remedy& remedy) {
  const HostResources& lack = remedy.lack;
  std::vector<std::string> parts;
  if (lack.cpus.any()) parts.push_back(amount_of(Resource::cpus, lack.cpus.value));
  if (lack.memory.any()) parts.push_back(amount_of(Resource::memory, lack.memory.value));
  if (lack.disk.any()) parts.push_back(amount_of(Resource::disk, lack.disk.value));
  return {{"cause", to_string(cause)},
          {"nodes", {node}},
          {"gpus", gpus_to_json(remedy.frees)},
          {"short",
           {{"cpus", thousandths_to_json(lack.cpus.value)},
            {"memory_mib", lack.memory.value},
            {"disk_mib", lack.disk.value}}},
          {"message", fmt::format("{} more on {} would free {}", join(parts, " and "), node,
                                  amount_of(remedy.frees))}};
}

// " (a, b)". A queue that is not configured has a user's name, and is left out.
std::string barred_queues(const Accounts& accounts) {
  std::vector<std::string> names;
  const std::vector<Lane>& lanes = accounts.backlog().lanes();
  for (QueueId id = 0; id < lanes.size(); ++id) {
    const Queue& queue = accounts.state().tree()[id];
    if (queue.configured &&
        std::ranges::any_of(lanes[id].lines, [](const Line& line) { return line.memory.barred; }))
      names.push_back(queue.name);
  }
  return names.empty() ? "" : " (" + first_few(names) + ")";
}

std::string tightest_budget(const Grid& grid, NodeId node) {
  const auto spare = [&](BudgetId id) {
    return std::min(grid.spare(id, Grid::present), grid.spare(id, Grid::planned));
  };
  const BudgetId id = std::ranges::min(grid.budgets_on(node), {}, spare);
  return fmt::format("the power budget {} has only {} left", grid.budget(id).name,
                     format_power(std::max(spare(id), {})));
}

std::string what_strands(const Accounts& accounts, NodeId node, const std::string& queues) {
  switch (const Stranding cause = accounts.cause_on(node)) {
    case Stranding::quota:
      return "the queues of the jobs that wait" + queues + " may not have more";
    case Stranding::power:
      return tightest_budget(accounts.state().grid, node);
    case Stranding::fragmentation:
      return "the jobs that wait need more together";
    case Stranding::placement:
      return "the jobs that wait need another model or label, or longer hours";
    default:
      return cause == Stranding::cpus
                 ? "too few CPUs are left there"
                 : fmt::format("too little {} is left there", to_string(cause));
  }
}

}  // namespace

Json shortages(const Accounts& accounts) {
  Json list = Json::array();
  if (!accounts.anyone_waits()) return list;
  const State& state = accounts.state();
  std::vector<NodeId> stranded;
  for (NodeId node = 0; node < state.cluster().nodes.size(); ++node) {
    if (accounts.unused_on(node).loose.any()) stranded.push_back(node);
  }
  std::ranges::stable_sort(stranded, std::greater{},
                           [&](NodeId node) { return accounts.unused_on(node).loose; });
  std::map<FormId, int> waiting = waiting_jobs(accounts.backlog());
  const std::string queues = barred_queues(accounts);
  std::map<std::pair<Stranding, std::string>, std::pair<GpuUnits, std::vector<std::string>>> rest;
  for (const NodeId node : stranded) {
    const std::string& name = state.cluster().nodes[node].name;
    const Stranding cause = accounts.cause_on(node);
    const bool curable = cause >= Stranding::cpus && cause <= Stranding::disk;
    const Remedy remedy =
        curable && list.size() < most_remedies ? best_remedy(state, node, waiting) : Remedy{};
    if (remedy.frees.any()) {
      list.push_back(remedy_view(name, cause, remedy));
    } else {
      auto& [gpus, names] = rest[{cause, what_strands(accounts, node, queues)}];
      gpus += accounts.unused_on(node).loose;
      names.push_back(name);
    }
  }
  for (const auto& [why, where] : rest) {
    list.push_back({{"cause", to_string(why.first)},
                    {"nodes", where.second},
                    {"gpus", gpus_to_json(where.first)},
                    {"short", nullptr},
                    {"message", fmt::format("{} free on {}, but {}", amount_of(where.first),
                                            first_few(where.second), why.second)}});
  }
  return list;
}

}  // namespace allot
