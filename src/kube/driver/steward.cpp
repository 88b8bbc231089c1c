#include "kube/driver/steward.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/tenure.hpp"
#include "journal/event.hpp"
#include "kube/driver/calls.hpp"
#include "spec/units.hpp"

namespace allot::kube {
namespace {

constexpr const char* absences_key = "absences";
constexpr Millis retry_time{1000};

}  // namespace

void Steward::begin() {
  withdrawn_.clear();
  scene_->world.machines.for_each([&](const Machine& machine) {
    const std::optional<NodeId> node = scene_->board().node_id(machine.name);
    if (!node || !machine.withdrawal) return;
    withdrawn_[*node] = *machine.withdrawal;
    scene_->scheduler().set_withdrawn(*node, true, scene_->now);
  });
  unjournalled_ = true;
}

void Steward::record(const char* event, NodeId node, const Withdrawal* withdrawal) {
  Store& store = scene_->history.store();
  const Time t = scene_->history.journal_time(scene_->now);
  Json json = hardware_event(t, event, scene_->board().cluster, {node});
  json.update({{"time", format_date_time(scene_->now)}, {"actor", "allot"}});
  if (withdrawal != nullptr && !withdrawal->actor.empty()) json["actor"] = withdrawal->actor;
  if (withdrawal != nullptr && !withdrawal->reason.empty()) json["reason"] = withdrawal->reason;
  if (scene_->options->shadow) json["shadow"] = true;
  store.append(t, json);
}

// Each new scheduler closes the nodes again, so they are compared with what the journal has.
void Steward::follow(const Plan& plan) {
  if (plan.shifts.empty() && !unjournalled_) return;
  if (scene_->board().state().next_shift <= scene_->now) return;  // it has yet to look at the hours
  unjournalled_ = false;
  using Names = std::set<std::string>;
  try {
    Store& store = scene_->history.store();
    const Json kept = Json::parse(store.state(absences_key).value_or("{}"));
    Names closed = kept.value("closed", Names());
    Names withdrawn = kept.value("withdrawn", Names());
    const auto changes = [](Names& names, const std::string& name, bool is_in) {
      return is_in ? names.insert(name).second : names.erase(name) > 0;
    };
    const Cluster& cluster = scene_->board().cluster;
    bool any = false;
    for (NodeId node = 0; node < cluster.nodes.size(); ++node) {
      const Tenure* known = tenure_of(scene_->board().state(), node);
      const Tenure tenure = known != nullptr ? *known : Tenure{};
      if (changes(closed, cluster.nodes[node].name, tenure.closed)) {
        record(tenure.closed ? "close" : "open", node, nullptr);
        any = true;
      }
      if (!changes(withdrawn, cluster.nodes[node].name, tenure.withdrawn)) continue;
      if (tenure.withdrawn) {
        record("withdraw", node, &withdrawn_.at(node));
      } else {
        record("resume", node, nullptr);
      }
      any = true;
    }
    if (!any) return;
    store.put_state(absences_key, dump({{"closed", closed}, {"withdrawn", withdrawn}}));
    scene_->history.commit(*scene_);
  } catch (const std::runtime_error& error) {
    // The cluster is the truth, so this costs history and nothing else.
    scene_->options->note(std::string("the journal cannot be written: ") + error.what());
  }
}

std::set<Gang*> Steward::gangs_on(NodeId node) const {
  std::set<Gang*> gangs;
  for (const auto& [job, replicas] : scene_->board().state().ledger.holders(node)) {
    Gang* gang = scene_->roster.gang(gang_id(job));
    if (gang != nullptr && !gang->foreign) gangs.insert(gang);
  }
  return gangs;
}

void Steward::clear_out() {
  std::erase_if(hurried_,
                [&](const auto& entry) { return scene_->roster.member(entry.first) == nullptr; });
  for (const auto& [node, withdrawal] : withdrawn_) {
    const std::string& name = scene_->board().cluster.nodes[node].name;
    for (Gang* gang : gangs_on(node)) {
      const std::vector<Member*> staying = gang->those(&Member::staying);
      // A disruption budget shields it for a while, and then it is tried again.
      if (std::ranges::count(staying, name, &Member::node) > 0 &&
          gang->shielded_until <= scene_->now)
        evictor_->evict({{gang, staying, "withdraw"}});
      for (const Member* member : gang->members) {
        if (member->node == name && member->pod->meta.deleting) hurry(*member, withdrawal.by);
      }
    }
  }
}

void Steward::hurry(const Member& member, Time by) {
  const auto told = hurried_.find(member.uid());
  if (scene_->options->shadow || (told != hurried_.end() && told->second <= by)) return;
  hurried_[member.uid()] = by;
  if (by - scene_->now >= member.pod->grace) return;
  // With none at all, the pod would be gone from the cluster while its processes still ran.
  const std::int64_t seconds = std::max<std::int64_t>((by - scene_->now).value / 1000, 1);
  scene_->client.send(
      calls::evict_within(*member.pod, seconds), [this, uid = member.uid()](const Reply& reply) {
        if (reply.ok() || reply.status == 404) return;
        scene_->at(scene_->clock() + retry_time, [this, uid] { hurried_.erase(uid); });
      });
}

}  // namespace allot::kube
