#include <algorithm>
#include <nlohmann/json.hpp>

#include "api/cluster_routes.hpp"
#include "core/inspection.hpp"
#include "kube/driver/leader.hpp"

namespace allot {
namespace {

// Null unless it is a job of allot's that the caller may see.
const kube::Gang* visible_gang(const kube::Scene& scene, const Clearance& sees, JobId job) {
  const kube::Gang* gang = scene.roster.gang(kube::gang_id(job));
  return gang != nullptr && !gang->foreign && sees(gang->space) ? gang : nullptr;
}

// By GPU.
std::vector<Json> holders_on(const kube::Scene& scene, const Clearance& sees, NodeId node) {
  const Cluster& cluster = scene.board().cluster;
  const Ledger& ledger = scene.board().state().ledger;
  std::vector<Json> holders(cluster.nodes[node].gpus.size(), Json::array());
  for (const auto& [job, replicas] : ledger.holders(node)) {
    const kube::Gang* gang = visible_gang(scene, sees, job);
    if (gang == nullptr) continue;
    for (const Replica& replica : ledger.placement(job)) {
      if (replica.node != node) continue;
      for (const std::size_t gpu : replica.gpus) {
        const MilliGpus share = cluster.kind_of(node, gpu).round_up(replica.part);
        holders[gpu].push_back({{"id", gang->id},
                                {"name", gang->spec.name},
                                {"user", gang->space},
                                {"queue", gang->spec.queue},
                                {"share", thousandths_to_json(share.value)}});
      }
    }
  }
  return holders;
}

// Returns whether it is.
bool add_if_out_of_service(kube::Leader& leader, NodeId node, std::size_t gpu, Json& view) {
  const kube::Board& board = leader.scene().board();
  const kube::Sickbay& sickbay = leader.observer().sickbay();
  const auto taint = std::ranges::find_if(board.taints(node), kube::is_outage);
  if (const kube::Sickbay::Fault* fault = sickbay.fault_at({node, gpu})) {
    view.update({{"state", "failed"},
                 {"reason", "the node's GPU " + fault->index + " is faulty: " + fault->reason},
                 {"returns_when", sickbay.check_for(*fault)}});
  } else if (!board.cluster.nodes[node].gpus[gpu].offered) {
    view.update({{"state", "unavailable"}, {"reason", "the node no longer offers it"}});
  } else if (taint != board.taints(node).end()) {
    view.update(
        {{"state", taint->outage()}, {"reason", "the node has the taint " + taint->words()}});
  } else if (!in_service(board.state(), {node, gpu})) {
    view.update({{"state", "drained"}, {"reason", "it is out of service"}});
  } else {
    return false;
  }
  return true;
}

void add_state(kube::Leader& leader, const Clearance& sees, NodeId node, std::size_t gpu,
               Json& view) {
  if (add_if_out_of_service(leader, node, gpu, view)) return;
  const kube::Board& board = leader.scene().board();
  const std::int64_t left = std::max(board.state().ledger.left(node, gpu), GpuPart{}).value /
                            board.cluster.kind_of(node, gpu).thousandth().value;
  view["free"] = thousandths_to_json(left);
  if (left < one_gpu.value) view["state"] = left > 0 ? "shared" : "busy";
  const std::optional<JobId> holder = kept_for(board.state(), {node, gpu});
  if (!holder) return;
  if (left >= one_gpu.value) view["state"] = "held";
  if (const kube::Gang* gang = visible_gang(leader.scene(), sees, *holder))
    view["held_for"] = {{"id", gang->id}, {"name", gang->spec.name}};
}

void add_card(const kube::Observer& observer, NodeId node, std::size_t gpu, Json& view) {
  const telemetry::Card* card = observer.card_of({node, gpu});
  if (card == nullptr) return;
  view["uuid"] = card->uuid;
  view["matched"] = observer.outpost_of(node)->matches.at(gpu).certain;
  view["load"] = telemetry::figure_view(card->reading.load);
  view["throttled"] = telemetry::throttle_causes(card->reading.clock_reasons.value_or(0));
  if (!card->is_cut()) return;
  for (const telemetry::Card::Part& part : card->parts)
    view["mig_slices"].push_back(
        {{"uuid", nullptr}, {"profile", part.profile}, {"start", nullptr}});
}

Json gpu_view(kube::Leader& leader, NodeId node, std::size_t gpu, Json holders) {
  const kube::Board& board = leader.scene().board();
  const Node& machine = board.cluster.nodes[node];
  const GpuKind& kind = board.cluster.kind_of(node, gpu);
  return {{"node", machine.name},
          {"index", gpu},
          {"uuid", text_or_null(board.gpu_uuid(node, gpu))},
          {"model", kind.model},
          {"memory_mib", kind.memory.any() ? Json(kind.memory.value) : Json()},
          {"island", machine.gpus[gpu].island},
          {"numa", machine.gpus[gpu].numa},
          {"state", "free"},
          {"free", 0},
          {"jobs", std::move(holders)},
          {"reason", nullptr},
          {"held_for", nullptr},
          {"reservations", Json::array()},
          {"mig_slices", Json::array()},
          {"load", nullptr},
          {"throttled", Json::array()},
          {"returns_when", nullptr},
          {"outsiders", Json::array()},
          {"telemetry", gpu_reading_view(leader.observer().reading_of(Target{node, gpu}))},
          {"matched", false},
          {"pretend", false},
          {"shadow", leader.scene().options->shadow}};
}

}  // namespace

Response cluster_gpus(kube::Leader& leader, const Clearance& clearance, const Request& request) {
  const std::vector<Node>& nodes = leader.scene().board().cluster.nodes;
  const auto only = request.query.find("node");
  std::string text;
  for (NodeId node = 0; node < nodes.size(); ++node) {
    if (only != request.query.end() && only->second != nodes[node].name) continue;
    std::vector<Json> holders = holders_on(leader.scene(), clearance, node);
    for (std::size_t gpu = 0; gpu < holders.size(); ++gpu) {
      Json view = gpu_view(leader, node, gpu, std::move(holders[gpu]));
      add_state(leader, clearance, node, gpu, view);
      add_card(leader.observer(), node, gpu, view);
      text += (text.empty() ? "" : ",") + dump(view);
    }
  }
  return {200, "[" + text + "]\n"};
}

Response cluster_findings(kube::Leader& leader, const Clearance& clearance,
                          const Request& request) {
  return json_response(leader.observer().findings().view(
      number_in(request, "all") != 0,
      [&](const telemetry::Finding& finding) { return !finding.job || clearance(finding.owner); }));
}

Response cluster_job_telemetry(kube::Leader& leader, JobId job) {
  return json_response({{"now", job_reading_view(leader.observer().reading_of(job))},
                        {"series", leader.observer().series_view(job)},
                        {"pretend", false}});
}

}  // namespace allot
