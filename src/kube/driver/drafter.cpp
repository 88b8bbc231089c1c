#include "kube/driver/drafter.hpp"

#include <algorithm>

#include "core/gate.hpp"
#include "kube/driver/trial.hpp"

namespace allot::kube {
namespace {

constexpr std::size_t most_consumers = 256;  // of one claim, by the API

void append(std::vector<FilterId>& filters, const std::vector<FilterId>& more) {
  filters.insert(filters.end(), more.begin(), more.end());
}

}  // namespace

Drafter::Drafter(Scene& scene, Gang& gang) : scene_(&scene), gang_(&gang) {
  const JobSpec& spec = gang.spec;
  common_ = scene.board().compiler.needs({.models = spec.models,
                                          .prefer_models = spec.prefer_models,
                                          .min_gpu_memory = spec.min_gpu_memory,
                                          .selector = spec.selector,
                                          .within = spec.within,
                                          .prefer_within = spec.prefer_within});
  const auto running = std::ranges::find_if(gang.members, &Member::staying);
  if (running != gang.members.end()) keep_to_own_part(**running);
}

// Pods that join a gang go to its domain, and get its model of GPU.
void Drafter::keep_to_own_part(const Member& running) {
  Board& board = scene_->board();
  Shape& shape = common_.roles[0];
  const std::optional<NodeId> node = board.node_id(running.node);
  if (!node) return;
  for (const std::string& key : gang_->spec.within) {
    const Requirement same{key, "In", {value_of(board.cluster.nodes[*node].labels, key)}};
    scene_->table->nodes.add_limit("its gang's domain", {{{.labels = {same}}}}, shape);
  }
  const Placement& has = board.state().ledger.placement(gang_->id);
  const auto with_gpus =
      std::ranges::find_if(has, [](const Replica& one) { return !one.gpus.empty(); });
  if (with_gpus == has.end()) return;
  const std::string model = board.cluster.kind_of(with_gpus->node, with_gpus->gpus[0]).model;
  shape.kind_filters.push_back(
      board.kind_filter("model " + model, "its gang's model " + model,
                        [&](KindId kind) { return board.cluster.kinds[kind].model == model; }));
}

Hindrance Drafter::add_volumes(const Member& member, Shape& shape) {
  const Storage::Reach reach = scene_->world.storage.reach_of(*member.pod, scene_->kept_volumes);
  if (!reach.problem.empty()) return {reasons::volumes, reach.problem};
  const std::string rival =
      volume_rival(*scene_, member, [](const Member* other) { return other->placed(); });
  if (!rival.empty()) return {reasons::volumes, rival};
  for (const auto& [cause, nodes] : reach.limits)
    scene_->table->nodes.add_limit(cause, nodes, shape);
  return {};
}

GpuUnits Drafter::means() const {
  const State& state = scene_->board().state();
  const std::optional<QueueId> queue = state.tree().find(gang_->spec.queue);
  const Leeway leeway = queue ? leeway_of(state, *queue, gang_->spec.priority) : Leeway{};
  return gang_->spec.preemptible ? leeway.preemptible : leeway.firm;
}

// A claim's GPUs pass to its next pod when the first ends, and by then nothing can refuse that.
bool Drafter::may_join(const Claims::Held& held) const {
  const Member* bearer = scene_->roster.member(held.bearer);
  if (bearer == nullptr || bearer->gang == nullptr || held.allocation() == nullptr) return true;
  const JobSpec& theirs = bearer->gang->spec;
  if (theirs.queue == gang_->spec.queue && (gang_->spec.preemptible || !theirs.preemptible))
    return true;
  MilliGpus gpus;
  for (const GpuDraw& draw : scene_->world.claims.inventory.draws_of(*held.allocation()))
    gpus += draw.part;
  return in_units(gpus) <= means();
}

Hindrance Drafter::add_claims(const Pod& pod, Shape& shape) {
  DeviceRules::Specs specs;
  for (const std::string& name : pod.claims) {
    if (name.empty())
      return {reasons::claims, "a ResourceClaim has yet to be made from its template"};
    const Claims::Held* held = scene_->world.claims.find(pod.meta.space + "/" + name);
    const auto problem = [&](const char* what) {
      return Hindrance{reasons::claims, "its ResourceClaim " + name + what};
    };
    if (held == nullptr) return problem(" does not exist");
    if (held->claim.meta.deleting) return problem(" is being deleted");
    if (held->spent) return problem(" has yet to be released by its last pod");
    if (held->bearer.empty() && held->in_flux()) return problem(" is being given back");
    const std::vector<Claim::Consumer>& consumers = held->claim.reserved_for;
    if (consumers.size() >= most_consumers &&
        std::ranges::count(consumers, pod.meta.uid, &Claim::Consumer::uid) == 0)
      return problem(" has as many pods as a claim can");
    if (const Allocation* allocation = held->allocation()) {
      if (!may_join(*held)) {
        gang_->fickle = true;
        return {reasons::quota,
                "its ResourceClaim " + name +
                    " would come to count for its job, and its queue has no room for that"};
      }
      scene_->table->nodes.add_limit("the devices of its claim", allocation->nodes, shape);
    } else if (counted_claims_.insert(name).second) {
      specs.push_back(held->claim.spec.get());
    } else {
      shares_a_claim_ = true;
    }
  }
  return specs.empty() ? Hindrance{} : add_devices(specs, shape);
}

Hindrance Drafter::add_devices(const DeviceRules::Specs& specs, Shape& shape) {
  const DeviceRules::Compiled& compiled = scene_->table->devices.compile(specs);
  scene_->stale |= scene_->board().outgrown();
  if (compiled.fault.any()) return compiled.fault;
  shape.node_filters.push_back(compiled.nodes);
  const auto with = [&](const DeviceRules::Choice& choice) {
    Shape chosen = shape;
    chosen.gpus = choice.gpus;
    chosen.stacks = choice.gpus.any() && choice.gpus < one_gpu;
    if (choice.selected)
      chosen.host.counters.add(*choice.selected, choice.gpus.value / one_gpu.value);
    if (choice.kinds) chosen.kind_filters.push_back(*choice.kinds);
    return chosen;
  };
  // The first alternative that it could have now; else it waits, or evicts, for the smallest.
  const auto could_start = [&](const DeviceRules::Choice& choice) {
    const State& state = scene_->board().state();
    const Shape chosen = with(choice);
    return in_units(choice.gpus) <= means() &&
           !state.ledger.nodes_with_room(Fit(state.cluster(), chosen), 1).empty();
  };
  auto choice = compiled.choices.begin();
  if (compiled.choices.size() > 1) {
    gang_->fickle = true;
    choice = std::ranges::find_if(compiled.choices, could_start);
    if (choice == compiled.choices.end())
      choice = std::ranges::min_element(compiled.choices, {}, &DeviceRules::Choice::gpus);
  }
  shape = with(*choice);
  return {};
}

Hindrance Drafter::add_gpus(const Pod& pod, Shape& shape) {
  Board& board = scene_->board();
  const auto [resource, count] = plugin_gpus(pod);
  const auto ways = std::ranges::count_if(
      pod.size, [](const auto& amount) { return is_gpu_resource(amount.first); });
  if (ways + (shape.gpus.any() ? 1 : 0) > 1)
    return {reasons::unsupported,
            "asking for GPUs by " + resource + " and in another way at once is not supported"};
  if (count > 0) {
    shape.gpus = one_gpu * count;
    shape.kind_filters.push_back(board.kind_filter(
        resource, "its request for " + resource, [&, &name = resource](KindId kind) {
          return board.cluster.kinds[kind].offered_as == name;
        }));
  }
  if (shape.gpus.any()) {
    append(shape.kind_filters, common_.roles[0].kind_filters);
    shape.preferred_kinds = common_.roles[0].preferred_kinds;
  } else if (loose_units(shape.host).any() &&
             (gang_->keys.contains("models") || gang_->keys.contains("min_gpu_memory"))) {
    return {reasons::unsupported,
            "allot.dev/models and allot.dev/min-gpu-memory are not supported beside "
            "nvidia.com/mig-*; use a nodeSelector"};
  }
  return {};
}

Hindrance Drafter::draft(Member& member, Shape& shape) {
  const Pod& pod = *member.pod;
  if (!pod.unsupported.empty())
    return {reasons::unsupported, pod.unsupported + " is not supported"};
  scene_->stale |= scene_->board().wants_closed_node(pod);
  shape = {.host = scene_->board().host_of(pod), .node_filters = common_.roles[0].node_filters};
  scene_->table->nodes.add_fixed(pod, shape);
  Hindrance hindrance = add_volumes(member, shape);
  if (!hindrance.any()) hindrance = add_claims(pod, shape);
  return hindrance.any() ? hindrance : add_gpus(pod, shape);
}

}  // namespace allot::kube
