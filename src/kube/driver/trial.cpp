#include "kube/driver/trial.hpp"

#include <algorithm>
#include <numeric>

#include "core/gate.hpp"

namespace allot::kube {
namespace {

Inventory::Wishes wishes_for(const Scene& scene, const JobRequest& request,
                             const Placement& placement, const Replica& replica) {
  const Board& board = scene.board();
  const State& state = board.state();
  // A claim may get more than was reckoned, as far as its queue allows.
  const Leeway leeway = leeway_of(state, state.job(request.id).queue, request.priority);
  const GpuUnits spare = std::clamp(request.preemptible ? leeway.preemptible : leeway.firm, {},
                                    units_per_gpu * 1'000'000);
  Inventory::Wishes wishes{.most = request.needs.roles[replica.role].gpus +
                                   MilliGpus{in_thousandths(spare).value / std::ssize(placement)}};
  const Stock& planned = state.ledger.planned_stock(replica.node);
  for (std::size_t gpu = 0; gpu < planned.gpus.size(); ++gpu) {
    if (std::ranges::count(replica.gpus, gpu) > 0) {
      wishes.preferred.insert(board.gpu_key(replica.node, gpu));
    } else if (planned.gpus[gpu].left < state.ledger.left(replica.node, gpu) &&
               state.job(request.id).has_resources()) {
      wishes.barred.insert(board.gpu_key(replica.node, gpu));  // it is kept for another job
    }
  }
  return wishes;
}

}  // namespace

std::vector<Member*> cast_for(const Application& application, const Placement& placement) {
  std::vector<std::size_t> used(application.cast.size());
  std::vector<Member*> cast;
  cast.reserve(placement.size());
  for (const Replica& replica : placement)
    cast.push_back(application.cast[replica.role].at(used[replica.role]++));
  return cast;
}

std::string volume_rival(const Scene& scene, const Member& member,
                         const std::function<bool(const Member*)>& is_there) {
  for (const std::string& name : member.pod->volume_claims) {
    const std::string full_name = member.pod->meta.space + "/" + name;
    const VolumeClaim* claim = scene.world.storage.claim(full_name);
    if (claim == nullptr || std::ranges::count(claim->terms.access_modes, "ReadWriteOncePod") == 0)
      continue;
    for (const Member* other : scene.roster.mounters(full_name)) {
      if (other != &member && is_there(other))
        return "its PersistentVolumeClaim " + name + " is ReadWriteOncePod, and pod " +
               other->pod->meta.name + " has it";
    }
  }
  return "";
}

Trial::~Trial() {
  if (kept_) return;
  for (const auto& [member, node] : seated_) scene_->table->census.drop(member->uid());
  for (Claims::Held* held : assumed_) scene_->world.claims.forget_assumed(*held);
}

std::string Trial::volume_conflict(const Member& member) const {
  return volume_rival(*scene_, member, [&](const Member* other) {
    return other->placed() ||
           std::ranges::any_of(seated_, [&](const auto& seat) { return seat.first == other; });
  });
}

std::optional<Trial::Misfit> Trial::seat(const Member& member, NodeId node,
                                         const Inventory::Wishes& wishes) {
  if (const std::string why = volume_conflict(member); !why.empty()) return Misfit{why, node};
  const Node& there = scene_->board().cluster.nodes[node];
  Claims& claims = scene_->world.claims;
  std::vector<Claims::Held*> open;
  DeviceRules::Specs specs;
  for (const std::string& name : member.pod->claims) {
    Claims::Held* held = claims.find(member.pod->meta.space + "/" + name);
    if (held == nullptr) return Misfit{"its claim " + name + " has gone", node};
    if (held->allocation() == nullptr) {
      open.push_back(held);
      specs.push_back(held->claim.spec.get());
    } else if (!held->allocation()->nodes.matches(there.name, there.labels)) {
      return Misfit{"its claim " + name + " has devices on another node", node, {}, true};
    }
  }
  if (!open.empty()) {
    Inventory::Outcome outcome =
        claims.inventory.allocate({there.name, there.labels}, specs, wishes);
    if (!outcome.refusal.empty()) {
      const auto is_here = [&](const auto& seat) { return seat.second == node; };
      return Misfit{outcome.refusal, node, specs, std::ranges::any_of(seated_, is_here)};
    }
    for (std::size_t index = 0; index < open.size(); ++index)
      claims.assume(*open[index], std::move(outcome.allocations[index]));
    assumed_.insert(assumed_.end(), open.begin(), open.end());
  }
  scene_->table->census.put(member.pod, node);
  seated_.emplace_back(&member, node);
  return std::nullopt;
}

std::optional<Trial::Misfit> Trial::seat_all(const Application& application,
                                             const Placement& placement,
                                             const std::set<std::string>& leaving) {
  const std::vector<Member*> cast = cast_for(application, placement);
  std::vector<std::size_t> waiting(cast.size());
  std::iota(waiting.begin(), waiting.end(), 0);
  std::optional<Misfit> misfit;
  const auto is_seated = [&](std::size_t index) {
    const Replica& replica = placement[index];
    const Member& member = *cast[index];
    if (misfit || !scene_->table->nodes.allowed_now(*member.pod)[replica.node]) return false;
    Inventory::Wishes wishes;
    if (!member.pod->claims.empty())
      wishes = wishes_for(*scene_, application.request, placement, replica);
    wishes.leaving = leaving;
    misfit = seat(member, replica.node, wishes);
    if (misfit) misfit->role = replica.role;
    return !misfit;
  };
  while (std::erase_if(waiting, is_seated) > 0) continue;
  if (misfit || waiting.empty()) return misfit;
  return Misfit{"the rules about other pods keep it from the nodes that have room",
                placement[waiting[0]].node,
                {},
                waiting.size() < cast.size()};
}

}  // namespace allot::kube
