#include "accounts/overview.hpp"

#include <nlohmann/json.hpp>

#include "accounts/prospects.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

void add_held_parts(const State& state, NodeId node, const std::function<Occupant(JobId)>& occupant,
                    Json& gpus) {
  const Cluster& cluster = state.cluster();
  for (const auto& [job, count] : state.ledger.holders(node)) {
    const Occupant who = occupant(job);
    for (const Replica& replica : state.ledger.placement(job)) {
      if (replica.node != node) continue;
      for (const std::size_t gpu : replica.gpus) {
        Json part{{"class", to_string(who.use)},
                  {"gpus", gpus_to_json(units_on_each(cluster, replica))}};
        if (who.id) part["job"] = *who.id;
        if (replica.slice)
          part["mig"] = cluster.kind_of(node, gpu).mig[replica.slice->profile].name;
        gpus[gpu].push_back(std::move(part));
      }
    }
  }
}

void add_unused_parts(const Accounts& accounts, NodeId node, Json& gpus) {
  const auto add = [&](std::size_t gpu, const char* name, GpuUnits amount, const Json& cause) {
    if (!amount.any()) return;
    Json& part = gpus[gpu].emplace_back(Json{{"class", name}, {"gpus", gpus_to_json(amount)}});
    if (!cause.is_null()) part["cause"] = cause;
  };
  for (const auto& [gpu, unused] : accounts.unused_by_gpu(node)) {
    if (unused.unavailable.any())
      add(gpu, "unavailable", unused.unavailable, accounts.why_closed({node, gpu}));
    add(gpu, "held", unused.held, nullptr);
    if (accounts.anyone_waits()) {
      add(gpu, "stranded", unused.loose, to_string(accounts.cause_on(node)));
    } else {
      add(gpu, "free", unused.loose, nullptr);
    }
  }
}

}  // namespace

Json node_map(const Accounts& accounts, const Tariff& tariff,
              const std::function<Occupant(JobId)>& occupant) {
  const Cluster& cluster = accounts.state().cluster();
  Json nodes = Json::array();
  for (NodeId id = 0; id < cluster.nodes.size(); ++id) {
    const Node& node = cluster.nodes[id];
    if (node.gpus.empty()) continue;
    Json gpus(node.gpus.size(), Json::array());
    add_held_parts(accounts.state(), id, occupant, gpus);
    add_unused_parts(accounts, id, gpus);
    Json closed = Json::array();
    for (std::size_t gpu = 0; gpu < node.gpus.size(); ++gpu) {
      const bool open = !accounts.state().ledger.out_of_service(id)[gpu];
      closed.push_back(open ? Json() : Json(accounts.why_closed({id, gpu})));
    }
    std::vector<std::string> models;
    for (const Gpu& gpu : node.gpus) {
      const std::string& model = cluster.kinds[gpu.kind].model;
      if (std::ranges::count(models, model) == 0) models.push_back(model);
    }
    const auto owner = tariff.owners.find(node.name);
    nodes.push_back({{"name", node.name},
                     {"models", models},
                     {"rack", text_or_null(rack_of(node))},
                     {"owner", owner == tariff.owners.end() ? Json() : Json(owner->second)},
                     {"gpus", std::move(gpus)},
                     {"closed", std::move(closed)}});
  }
  return nodes;
}

Json job_line(JobId id, const JobSpec& spec, const char* state, Millis age) {
  std::string size = spec.mig;
  if (spec.gpu_memory.any()) size = approximate_size(spec.gpu_memory);
  if (size.empty()) size = format_thousandths(spec.gpus.value);
  if (spec.replicas > 1) size = std::to_string(spec.replicas) + " × " + size;
  if (!spec.roles.empty()) size = count_of(spec.total_replicas(), "replica");
  return {
      {"id", id},       {"name", spec.name}, {"user", spec.user},          {"queue", spec.queue},
      {"state", state}, {"size", size},      {"seconds", age.value / 1000}};
}

}  // namespace allot
