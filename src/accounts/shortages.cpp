#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "accounts/prospects.hpp"
#include "spec/amount_words.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

constexpr std::size_t most_remedies = 10;

// What a node lacks for waiting jobs that its free GPUs would take.
struct Remedy {
  HostResources lack;
  GpuUnits frees;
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
Remedy remedy_for(const State& state, NodeId node, const Form& form, int jobs) {
  const Room& room = state.ledger.room(node);
  if (form.has_roles() || !form.fits[0].allows(node)) return {};
  Remedy best;
  for (const Variant& variant : form.variants) {
    const Fit& fit = variant.fits[0];
    const int copies = std::min(fit.gpu_slots(room) / form.least, jobs);
    if (!variant.kind || variant.gpus * copies <= best.frees) continue;
    HostResources need;
    need.add(fit.shape().host, std::int64_t{copies} * form.least);
    if (room.host.covers(need) || !room.host.counters.covers(need.counters)) continue;
    best = {{std::max(need.cpus - room.host.cpus, {}), std::max(need.memory - room.host.memory, {}),
             std::max(need.disk - room.host.disk, {})},
            variant.gpus * copies};
  }
  return best;
}

Remedy best_remedy(const State& state, NodeId node, const std::map<FormId, int>& waiting) {
  Remedy best;
  for (const auto& [form, jobs] : waiting) {
    const Remedy remedy = remedy_for(state, node, state.forms[form], jobs);
    if (remedy.frees > best.frees || (remedy.frees == best.frees && remedy.lack < best.lack))
      best = remedy;
  }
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

const char* what_strands(Stranding cause) {
  return std::array{"the queues of the jobs that wait may not have more",
                    "a power budget has too little left",
                    "too few CPUs are left there",
                    "too little memory is left there",
                    "too little disk is left there",
                    "the jobs that wait need more together",
                    "the jobs that wait need another model, label or place"}
      .at(static_cast<std::size_t>(cause));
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
  const std::map<FormId, int> waiting = waiting_jobs(accounts.backlog());
  std::map<Stranding, std::pair<GpuUnits, std::vector<std::string>>> rest;
  for (const NodeId node : stranded) {
    const std::string& name = state.cluster().nodes[node].name;
    const Stranding cause = accounts.cause_on(node);
    const bool curable = cause >= Stranding::cpus && cause <= Stranding::disk;
    const Remedy remedy =
        curable && list.size() < most_remedies ? best_remedy(state, node, waiting) : Remedy{};
    if (remedy.frees.any()) {
      list.push_back(remedy_view(name, cause, remedy));
    } else {
      rest[cause].first += accounts.unused_on(node).loose;
      rest[cause].second.push_back(name);
    }
  }
  for (const auto& [cause, where] : rest) {
    list.push_back({{"cause", to_string(cause)},
                    {"nodes", where.second},
                    {"gpus", gpus_to_json(where.first)},
                    {"short", nullptr},
                    {"message", fmt::format("{} free on {}, but {}", amount_of(where.first),
                                            first_few(where.second), what_strands(cause))}});
  }
  return list;
}

}  // namespace allot
