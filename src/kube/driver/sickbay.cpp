#include "kube/driver/sickbay.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "spec/text.hpp"
#include "spec/units.hpp"
#include "telemetry/xids.hpp"

namespace allot::kube {
namespace {

using telemetry::Card;

constexpr const char* health_key = "gpu_health";

std::vector<std::string> symptoms_of(const Card& card, const XidResponses& responses) {
  std::vector<std::string> symptoms;
  for (const int xid : card.xids.value_or(std::set<int>{})) {
    if (response_to(xid, responses) == XidResponse::fault) symptoms.push_back(describe_xid(xid));
  }
  if (card.remap_failed == true) symptoms.emplace_back("a memory row could not be remapped");
  if (const double errors = card.uncorrected_errors.value_or(0); errors > 0)
    symptoms.push_back(count_of(static_cast<long long>(errors), "uncorrected ECC error"));
  return symptoms;
}

// The exporter has only the last Xid, and a harmless one often follows a fatal one. Until there has
// been any, some exporters have no row for it.
bool shows_cure(const Card& card, const Sickbay::Fault& fault) {
  const bool answers = card.reading.temperature_celsius || card.reading.power_watts;
  const bool only_xid = !fault.remap_failed && !fault.uncorrected;
  return answers && (!only_xid || card.xids.value_or(std::set<int>{}).empty()) &&
         (!fault.remap_failed || card.remap_failed.has_value()) &&
         (!fault.uncorrected || card.uncorrected_errors.has_value());
}

bool is_pardoned(const Node& node) { return value_of(node.labels, pardon_label) == "true"; }

}  // namespace

Sickbay::Sickbay(Scene& scene, PodEvictor& evictor, const Monitoring& settings,
                 telemetry::Casebook& casebook)
    : scene_(&scene), evictor_(&evictor), settings_(&settings), casebook_(&casebook) {
  for (const Json& stored : scene.history.kept(health_key)) {
    faults_[stored.at("uuid")] = {stored.at("node"), stored.at("index"), stored.at("reason"),
                                  stored.at("remap_failed"), stored.at("uncorrected")};
  }
}

void Sickbay::examine(NodeId node, const Outpost& outpost) {
  const Node& machine = scene_->board().cluster.nodes[node];
  if (!settings_->dcgm || is_pardoned(machine)) return;
  const Monitoring::Dcgm& dcgm = *settings_->dcgm;
  for (const Card& card : outpost.cards) {
    const std::vector<std::string> symptoms = symptoms_of(card, dcgm.xids);
    if (!symptoms.empty()) admit(node, card, symptoms);
  }
  std::map<std::string, std::string> cured;
  for (auto& [uuid, fault] : faults_) {
    if (fault.node != machine.name) continue;
    const auto card = std::ranges::find(outpost.cards, uuid, &Card::uuid);
    const bool listed = card != outpost.cards.end();
    const bool well = listed ? symptoms_of(*card, dcgm.xids).empty() && shows_cure(*card, fault)
                             : std::ranges::count(outpost.cards, fault.index, &Card::index) > 0;
    const Time since = fault.well_since.value_or(outpost.seen_at);
    fault.well_since = well ? std::optional(since) : std::nullopt;
    if (well && outpost.seen_at - since >= dcgm.recheck)
      cured[uuid] = listed ? "its exporter shows no fault any more" : "it has been replaced";
  }
  for (const auto& [uuid, because] : cured) discharge(uuid, because);
}

void Sickbay::admit(NodeId node, const Card& card, const std::vector<std::string>& symptoms) {
  const std::string& name = scene_->board().cluster.nodes[node].name;
  const auto [entry, added] = faults_.try_emplace(card.uuid, Fault{name, card.index, symptoms[0]});
  Fault& fault = entry->second;
  const Fault before = fault;
  fault.remap_failed = fault.remap_failed || card.remap_failed == true;
  fault.uncorrected = fault.uncorrected || card.uncorrected_errors > 0.0;
  if (added || fault.remap_failed != before.remap_failed || fault.uncorrected != before.uncorrected)
    save();
  if (!added) return;
  scene_->stale = true;
  locate();
  record("fail", card.uuid, fault, fault.reason);
  telemetry::Finding finding{
      .subject = card.uuid,
      .message = fmt::format("GPU {} of {} is faulty: {}", card.index, name, fault.reason),
      .node = name,
      .gpu = index_of(card.uuid, name),
      .evidence = {"Its exporter reports: " + join(symptoms, "; ") + ".",
                   fmt::format("It is the {} {}.", card.model, card.uuid)},
      .closes_when = check_for(fault)};
  if (!finding.gpu) {
    finding.evidence.emplace_back(
        "The kubelet chooses which GPU a pod gets, so none of this node's is given out.");
  }
  for (const Member* member : gpu_pods_on(*scene_, node)) {
    const auto has_pod = [&](const Card::Part& part) {
      return part.pods.contains(member->pod->meta.full_name());
    };
    if (std::ranges::any_of(card.parts, has_pod))
      evictor_->warn(*member->gang, "gpu_fault", "GpuFault", finding.message);
  }
  casebook_->raise(std::move(finding), scene_->now);
}

void Sickbay::discharge(const std::string& uuid, const std::string& because) {
  record("resume", uuid, faults_.at(uuid), because);
  casebook_->close({FindingKind::faulty_gpu, uuid}, because, scene_->now);
  faults_.erase(uuid);
  scene_->stale = true;
  locate();
  save();
}

void Sickbay::review() {
  const Board& board = scene_->board();
  for (const auto& [uuid, fault] : std::map(faults_)) {
    const std::optional<NodeId> node = board.node_id(fault.node);
    if (!node) {
      discharge(uuid, "its node has gone");
    } else if (is_pardoned(board.cluster.nodes[*node])) {
      discharge(uuid, std::string("its node has the label ") + pardon_label);
    } else if (!settings_->dcgm) {
      discharge(uuid, "telemetry.dcgm is no longer configured");
    }
  }
}

void Sickbay::apply() {
  Board& board = scene_->board();
  if (std::exchange(board.knows_faults, true)) return;
  locate();
  for (const auto& [target, uuid] : out_)
    board.scheduler().set_in_service(target, false, scene_->now);
}

// The allocator must know before the next table is made, which remembers where claims fit.
void Sickbay::locate() {
  const Board& board = scene_->board();
  out_.clear();
  std::set<std::string> keys;
  for (const auto& [uuid, fault] : faults_) {
    const std::optional<NodeId> node = board.node_id(fault.node);
    if (!node) continue;
    const Node& machine = board.cluster.nodes[*node];
    const std::optional<std::size_t> own = index_of(uuid, fault.node);
    for (std::size_t gpu = 0; gpu < machine.gpus.size(); ++gpu) {
      if (own && own != gpu) continue;
      out_.emplace(Target{*node, gpu}, uuid);
      keys.insert(board.gpu_key(*node, gpu));
    }
    // A device plugin's MIG slices are only counted, so nothing less than the node keeps pods off.
    if (!own && loose_units(machine.capacity).any()) out_.emplace(Target{*node}, uuid);
  }
  keys.erase("");
  scene_->world.claims.inventory.withhold(std::move(keys));
}

const Sickbay::Fault* Sickbay::fault_at(const Target& gpu) const {
  const auto blamed = out_.find(gpu);
  const auto fault = blamed == out_.end() ? faults_.end() : faults_.find(blamed->second);
  return fault == faults_.end() ? nullptr : &fault->second;
}

std::string Sickbay::check_for(const Fault& fault) const {
  const Millis recheck = settings_->dcgm ? settings_->dcgm->recheck : Millis{};
  return fmt::format(
      "its exporter has shown it for {} with no Xid, uncorrected ECC error or failed remap "
      "(restart "
      "the exporter once the GPU is reset), or {} has the label {}=true",
      format_duration(recheck), fault.node, pardon_label);
}

std::optional<std::size_t> Sickbay::index_of(const std::string& uuid,
                                             const std::string& node) const {
  const Board& board = scene_->board();
  const std::optional<NodeId> id = board.node_id(node);
  if (!id) return std::nullopt;
  for (std::size_t gpu = 0; gpu < board.cluster.nodes[*id].gpus.size(); ++gpu) {
    if (board.gpu_uuid(*id, gpu) == uuid) return gpu;
  }
  return std::nullopt;
}

void Sickbay::record(const char* event, const std::string& uuid, const Fault& fault,
                     const std::string& reason) {
  Json fields{{"event", event}, {"node", fault.node}};
  if (const std::optional<std::size_t> gpu = index_of(uuid, fault.node)) fields["gpu"] = *gpu;
  fields.update({{"uuid", uuid}, {"reason", reason}});
  scene_->history.record_plain(std::move(fields), scene_->now);
}

void Sickbay::save() {
  Json all = Json::array();
  for (const auto& [uuid, fault] : faults_) {
    all.push_back({{"uuid", uuid},
                   {"node", fault.node},
                   {"index", fault.index},
                   {"reason", fault.reason},
                   {"remap_failed", fault.remap_failed},
                   {"uncorrected", fault.uncorrected}});
  }
  scene_->history.keep(health_key, all);
}

}  // namespace allot::kube
