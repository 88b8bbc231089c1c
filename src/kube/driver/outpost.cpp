#include "kube/driver/outpost.hpp"

#include <algorithm>
#include <set>

namespace allot::kube {
namespace {

using telemetry::Card;
using telemetry::Stake;

// A pod has a card, or some of it.
struct Lodging {
  const Member* member = nullptr;
  std::size_t card = 0;
  const Card::Part* part = nullptr;  // null if the exporter does not say which instance
  std::optional<std::size_t> gpu;
  double gpus = 1;      // as quotas count it
  double fraction = 1;  // of the card
  bool shared = false;  // so the part's figures are not the pod's alone
};

class Matcher {
 public:
  Matcher(const Scene& scene, NodeId node, const std::vector<Card>& cards)
      : scene_(&scene), node_(node), cards_(&cards) {
    for (std::size_t gpu = 0; gpu < machine().gpus.size(); ++gpu) {
      if (scene.board().gpu_key(node, gpu).empty()) ++plugin_gpus_;
    }
    for (const Card& card : cards) parts_ += card.parts.size();
  }

  // Returns whether those are all that the pod has.
  bool add_lodgings(const Member& member, std::vector<Lodging>& lodgings) const {
    const std::size_t first = lodgings.size();
    const std::vector<Lodging> labelled = by_label(member);
    std::size_t expected = member.gpus.size();
    for (const auto& [name, amount] : member.pod->size)
      expected += sevenths_of(name) > 0 ? static_cast<std::size_t>(amount) : 0;
    if (!member.pod->claims.empty()) {
      expected += add_claimed(member, labelled, lodgings);
    } else if (labelled.empty() && expected == plugin_gpus_ && expected == cards_->size()) {
      // It has the whole node, so no label is needed.
      for (std::size_t card = 0; card < cards_->size(); ++card)
        lodgings.push_back({&member, card, whole_of(card)});
    } else {
      lodgings.insert(lodgings.end(), labelled.begin(), labelled.end());
    }
    for (std::size_t at = 0; at < member.gpus.size() && first + at < lodgings.size(); ++at) {
      Lodging& lodging = lodgings[first + at];
      lodging.gpu = member.gpus[at];
      lodging.gpus = 1;
      // A time-sliced GPU is offered several times over.
      lodging.shared = lodging.shared || is_time_sliced();
    }
    return lodgings.size() - first >= expected;
  }

  std::map<std::size_t, Outpost::Match> matches(const std::vector<Lodging>& lodgings) const {
    std::map<std::size_t, Outpost::Match> found;
    std::set<std::size_t> left;
    for (std::size_t card = 0; card < cards_->size(); ++card) left.insert(card);
    const auto match = [&](std::optional<std::size_t> gpu, std::optional<std::size_t> card) {
      if (gpu && card && !found.contains(*gpu) && left.erase(*card) > 0)
        found[*gpu] = {*card, true};
    };
    for (std::size_t gpu = plugin_gpus_; gpu < machine().gpus.size(); ++gpu)
      match(gpu, card_at(gpu));
    for (const Lodging& lodging : lodgings) match(lodging.gpu, lodging.card);
    // A device plugin's other GPUs get what is left: the free ones those that no pod is named on.
    for (const bool free : {true, false}) {
      for (std::size_t gpu = 0; gpu < plugin_gpus_ && !left.empty(); ++gpu) {
        if (found.contains(gpu) || scene_->board().state().ledger.left(node_, gpu).any() != free)
          continue;
        const auto card = std::ranges::min_element(left, {}, [&](std::size_t one) {
          return std::ranges::all_of((*cards_)[one].parts, &std::set<std::string>::empty,
                                     &Card::Part::pods) != free;
        });
        found[gpu] = {*card, plugin_gpus_ == 1 && cards_->size() == 1};
        left.erase(card);
      }
    }
    return found;
  }

 private:
  const Node& machine() const { return scene_->board().cluster.nodes[node_]; }

  bool is_time_sliced() const {
    const std::string& replicas = value_of(machine().labels, "nvidia.com/gpu.replicas");
    return replicas.empty() ? plugin_gpus_ >= 2 * parts_ : replicas != "1" && replicas != "0";
  }

  const Card::Part* whole_of(std::size_t card) const {
    const std::vector<Card::Part>& parts = (*cards_)[card].parts;
    return parts.size() == 1 ? parts.data() : nullptr;
  }

  std::optional<std::size_t> card_at(std::size_t gpu) const {
    const auto card = std::ranges::find(*cards_, scene_->board().gpu_uuid(node_, gpu), &Card::uuid);
    if (card == cards_->end()) return std::nullopt;
    return card - cards_->begin();
  }

  std::vector<Lodging> by_label(const Member& member) const {
    const std::string name = member.pod->meta.full_name();
    std::vector<Lodging> lodgings;
    for (std::size_t card = 0; card < cards_->size(); ++card) {
      for (const Card::Part& part : (*cards_)[card].parts) {
        if (!part.pods.contains(name)) continue;
        lodgings.push_back(
            {&member, card, &part, {}, part.fraction, part.fraction, part.pods.size() > 1});
      }
    }
    return lodgings;
  }

  // Returns how many GPUs its claims draw on.
  std::size_t add_claimed(const Member& member, const std::vector<Lodging>& labelled,
                          std::vector<Lodging>& lodgings) const {
    const Claims& claims = scene_->world.claims;
    std::size_t draws = 0;
    for (const std::string& name : member.pod->claims) {
      const Claims::Held* held = claims.find(member.pod->meta.space + "/" + name);
      if (held == nullptr || held->allocation() == nullptr) continue;
      for (const auto& [key, part] : claims.inventory.draws_of(*held->allocation())) {
        ++draws;
        const std::optional<Target> target = scene_->board().gpu_with(key);
        if (!target || target->node != node_) continue;
        std::optional<Lodging> lodging = claimed(member, target->gpu.value_or(0), part, labelled);
        if (!lodging) continue;
        // A claim that pods share counts once.
        if (held->bearer != member.uid()) lodging->gpus = lodging->fraction = 0;
        lodgings.push_back(*lodging);
      }
    }
    return draws;
  }

  std::optional<Lodging> claimed(const Member& member, std::size_t gpu, MilliGpus part,
                                 const std::vector<Lodging>& labelled) const {
    const std::optional<std::size_t> card = card_at(gpu);
    if (!card) return std::nullopt;
    const double share = part.real() / one_gpu.real();
    Lodging lodging{&member, *card, whole_of(*card), gpu, share, share, part < one_gpu};
    if (!(*cards_)[*card].is_cut()) return lodging;
    const bool one_instance = std::ranges::count(labelled, *card, &Lodging::card) == 1;
    lodging.part =
        one_instance ? std::ranges::find(labelled, *card, &Lodging::card)->part : nullptr;
    lodging.shared = false;
    return lodging;
  }

  const Scene* scene_;
  NodeId node_;
  const std::vector<Card>* cards_;
  std::size_t plugin_gpus_ = 0;  // they come first
  std::size_t parts_ = 0;
};

// How much of a card's compute pods have, other schedulers' included.
double taken_of(const Card& card, std::size_t index, const std::vector<Lodging>& lodgings) {
  double ours = 0;
  for (const Lodging& lodging : lodgings) ours += lodging.card == index ? lodging.fraction : 0;
  double named = 0;
  for (const Card::Part& part : card.parts)
    named += card.is_cut() && !part.pods.empty() ? part.fraction : 0;
  return std::max(ours, named);
}

telemetry::Reading part_of_power(telemetry::Reading reading, double part) {
  if (reading.power_watts) *reading.power_watts *= part;
  if (reading.power_limit_watts) *reading.power_limit_watts *= part;
  return reading;
}

Stake stake_of(const Lodging& lodging, const Card& card, double power_part, Time at) {
  Stake stake{lodging.member->node, lodging.gpu, lodging.gpus,
              part_of_power(card.reading, power_part)};
  stake.seen_at = at;
  const bool own = lodging.part != nullptr && !lodging.shared;
  stake.reading.memory_used_mib = own ? lodging.part->memory_used_mib : std::nullopt;
  stake.reading.load = own ? lodging.part->load : std::nullopt;
  if (own) stake.active = lodging.part->active;
  // Where nobody works, the pod does not.
  const auto rests = [](const Card::Part& part) { return part.active == false; };
  if (!own && (lodging.part ? rests(*lodging.part) : std::ranges::all_of(card.parts, rests))) {
    stake.reading.load = 0;
    stake.active = false;
  }
  return stake;
}

// As the accounts name it.
const std::string& model_of(const Cluster& cluster, NodeId node, const Outpost& outpost,
                            std::size_t card) {
  for (const auto& [gpu, match] : outpost.matches) {
    if (match.card == card) return cluster.kind_of(node, gpu).model;
  }
  return outpost.cards[card].model;
}

}  // namespace

std::vector<const Member*> gpu_pods_on(const Scene& scene, NodeId node) {
  const std::string& name = scene.board().cluster.nodes[node].name;
  std::set<JobId> ids;
  for (const auto& [job, replicas] : scene.board().state().ledger.holders(node))
    ids.insert(gang_id(job));
  std::vector<const Member*> members;
  for (const JobId id : ids) {
    const Gang* gang = scene.roster.gang(id);
    if (gang == nullptr || gang->foreign) continue;
    for (const Member* member : gang->members) {
      if (member->node == name && member->pod->node == name && member->pod->wants_gpus())
        members.push_back(member);
    }
  }
  return members;
}

void Outpost::update(const Scene& scene, NodeId node, std::vector<Card> told, Time at,
                     const Monitoring& settings, telemetry::Meter& meter) {
  const Cluster& cluster = scene.board().cluster;
  const std::string& name = cluster.nodes[node].name;
  const Millis lasted = at - seen_at <= settings.stale_after() ? at - seen_at : Millis{};
  seen_at = at;
  cards = std::move(told);
  stakes.clear();
  const Matcher matcher(scene, node, cards);
  std::vector<Lodging> lodgings;
  for (const Member* member : gpu_pods_on(scene, node)) {
    std::vector<Stake>& own = stakes[member->uid()];
    // A stake of which nothing is known keeps the others from passing for all that it has.
    if (!matcher.add_lodgings(*member, lodgings)) own.push_back({name});
  }
  matches = matcher.matches(lodgings);

  std::erase_if(draws, [&](const auto& draw) {
    return std::ranges::count(cards, draw.first, &Card::uuid) == 0;
  });
  for (std::size_t index = 0; index < cards.size(); ++index) {
    const Card& card = cards[index];
    if (const telemetry::Figure watts = card.reading.power_watts)
      draws[card.uuid].add(*watts, lasted, at, settings.sustain);
    const std::string& model = model_of(cluster, node, *this, index);
    const double taken = taken_of(card, index, lodgings);
    double power_left = 1;
    for (const Lodging& lodging : lodgings) {
      if (lodging.card != index) continue;
      const double power_part = taken > 0 ? lodging.fraction / taken : 0;
      power_left -= power_part;
      const Gang& gang = *lodging.member->gang;
      const Stake& stake =
          stakes[lodging.member->uid()].emplace_back(stake_of(lodging, card, power_part, at));
      meter.add({name, model, gang.space, gang.spec.queue}, stake.share, stake.reading, lasted);
    }
    if (power_left > 1e-9)
      meter.add({name, model}, 0, part_of_power(card.reading, power_left), lasted);
  }
}

}  // namespace allot::kube
