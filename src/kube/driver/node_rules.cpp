#include "kube/driver/node_rules.hpp"

#include <algorithm>
#include <set>

#include "spec/amount_words.hpp"

namespace allot::kube {
namespace {

using Nodes = std::vector<bool>;

// A preference is met as well as any of this many best scores allows.
constexpr std::size_t tiers = 3;
constexpr int taint_penalty = 300;

void narrow(Nodes& nodes, const Nodes& other) {
  for (NodeId node = 0; node < nodes.size(); ++node) nodes[node] = nodes[node] && other[node];
}

// Those of the best score, those of the best two, and so on.
std::vector<Nodes> best_of(const std::vector<int>& scores, const Nodes& among) {
  std::set<int, std::greater<>> best;
  for (NodeId node = 0; node < scores.size(); ++node) {
    if (among[node]) best.insert(scores[node]);
  }
  std::vector<Nodes> sets(tiers, Nodes(scores.size(), true));
  auto least = best.begin();
  for (std::size_t tier = 0; tier < std::min(tiers, best.size()); ++tier, ++least) {
    for (NodeId node = 0; node < scores.size(); ++node) sets[tier][node] = scores[node] >= *least;
  }
  return sets;
}

}  // namespace

void NodeRules::add_limit(const std::string& cause, const NodeSelector& nodes, Shape& shape) {
  if (nodes.terms.empty()) return;
  const std::string reason = cause + " " + nodes.words();
  const std::vector<Node>& all = board_->cluster.nodes;
  shape.node_filters.push_back(board_->node_filter(reason, reason, [&](NodeId node) {
    return nodes.matches(all[node].name, all[node].labels);
  }));
}

void NodeRules::add_taint_filter(const Whereabouts& where, Fixed& made) {
  std::set<std::string> barring;
  Nodes allowed(board_->cluster.nodes.size(), true);
  for (NodeId node = 0; node < allowed.size(); ++node) {
    // The core itself keeps jobs off a node that is out of service, and says so.
    const bool closed = !board_->state().ledger.open(node);
    for (const Taint& taint : board_->taints(node)) {
      if (!taint.bars() || tolerates(where.tolerations, taint) || (closed && is_outage(taint)))
        continue;
      barring.insert(taint.words());
      allowed[node] = false;
    }
  }
  if (barring.empty()) return;
  std::string key = "taints";
  for (const std::string& taint : barring) key += " " + taint;
  const std::string reason =
      "its tolerations, which lack the taint " + first_few({barring.begin(), barring.end()});
  made.by_taints.push_back(
      board_->node_filter(key, reason, [&](NodeId node) { return allowed[node]; }));
}

std::vector<int> NodeRules::scores_of(const Whereabouts& where) const {
  const std::vector<Node>& nodes = board_->cluster.nodes;
  std::vector<int> scores(nodes.size());
  for (NodeId node = 0; node < nodes.size(); ++node) {
    for (const auto& [weight, term] : where.preferences)
      scores[node] += term.matches(nodes[node].name, nodes[node].labels) ? weight : 0;
    for (const Taint& taint : board_->taints(node)) {
      if (taint.effect == "PreferNoSchedule" && !tolerates(where.tolerations, taint))
        scores[node] -= taint_penalty;
    }
  }
  if (std::ranges::adjacent_find(scores, std::not_equal_to{}) == scores.end()) scores.clear();
  return scores;
}

const NodeRules::Fixed& NodeRules::fixed(const Whereabouts& where) {
  if (const auto known = fixed_.find(where); known != fixed_.end()) return known->second;
  Shape limits;
  for (const auto& [key, value] : where.selector)
    add_limit("nodeSelector", {{{.labels = {{key, "In", {value}}}}}}, limits);
  add_limit("node affinity", where.affinity, limits);
  Fixed made{limits.node_filters, {}, scores_of(where), fixed_.size()};
  add_taint_filter(where, made);
  return fixed_.emplace(where, std::move(made)).first->second;
}

void NodeRules::add_fixed(const Pod& pod, Shape& shape) {
  const Fixed& own = fixed(pod.where);
  for (const auto* filters : {&own.by_affinity, &own.by_taints})
    shape.node_filters.insert(shape.node_filters.end(), filters->begin(), filters->end());
}

// The nodes whose domains a spread compares.
Nodes NodeRules::eligible(const Pod& pod, const Relation& relation) {
  const std::vector<Node>& all = board_->cluster.nodes;
  Nodes nodes(all.size(), true);
  if (relation.kind != Relation::Kind::spread) return nodes;
  if (relation.honours_affinity) {
    for (const FilterId id : fixed(pod.where).by_affinity)
      narrow(nodes, board_->cluster.filters[id].allowed);
  }
  for (const Relation& other : pod.relations) {
    if (other.kind != Relation::Kind::spread || other.weight != relation.weight) continue;
    const PartitionId id = board_->compiler.partition(other.key);
    for (NodeId node = 0; node < all.size(); ++node)
      nodes[node] = nodes[node] && board_->cluster.partitions[id].domains[node] >= 0;
  }
  for (NodeId node = 0; relation.honours_taints && node < all.size(); ++node) {
    for (const Taint& taint : board_->taints(node))
      nodes[node] = nodes[node] && (!taint.bars() || tolerates(pod.where.tolerations, taint));
  }
  return nodes;
}

std::shared_ptr<Gauge> NodeRules::gauge(const std::string& key, const std::string& reason,
                                        std::size_t filters, const std::function<Gauge()>& make) {
  if (std::shared_ptr<Gauge> known = gauges_[key].lock()) return known;
  auto made = std::make_shared<Gauge>(make());
  for (std::size_t index = 0; index < filters; ++index)
    made->filters.push_back(board_->node_filter(key + " " + std::to_string(index), reason,
                                                [](NodeId) { return true; }));
  if (update(*made)) board_->scheduler().filters_changed();
  gauges_[key] = made;
  return made;
}

void NodeRules::add_relations(const Pod& pod, Shape& shape, Gauges& gauges) {
  const auto serial = [&](const Relation& relation) {
    return std::to_string(serials_.try_emplace(relation, serials_.size()).first->second);
  };
  // A spread depends on where the pod may go, and on the keys of its other spreads.
  std::string context = " at " + std::to_string(fixed(pod.where).serial);
  for (const Relation& relation : pod.relations) context += " " + serial(relation);
  for (const Relation& relation : pod.relations) {
    if (relation.weight != 0) continue;
    const bool itself = census_->includes(relation.pods, pod);
    const std::string key = (itself ? "own " : "relation ") + serial(relation) + context;
    gauges.push_back(gauge(key, relation.words(), 1, [&] {
      return Gauge{.measure = [this, relation, itself, among = eligible(pod, relation)] {
        return std::vector<Nodes>{census_->allowed(relation, itself, among)};
      }};
    }));
    shape.node_filters.push_back(gauges.back()->filters[0]);
  }
  for (const Relation& relation : census_->repelling(pod)) {
    gauges.push_back(
        gauge("repeller " + serial(relation), "other pods' " + relation.words(), 1, [&] {
          return Gauge{.measure = [this, relation] {
            return std::vector<Nodes>{census_->allowed_despite(relation)};
          }};
        }));
    shape.node_filters.push_back(gauges.back()->filters[0]);
  }
}

void NodeRules::add_preferences(const Pod& pod, Shape& shape, Gauges& gauges) {
  const Fixed& own = fixed(pod.where);
  std::vector<Relation> wishes = pod.relations;
  std::erase_if(wishes, [](const Relation& relation) { return relation.weight == 0; });
  if (wishes.empty() && own.scores.empty()) return;
  std::string key = "wishes at " + std::to_string(own.serial);
  for (const Relation& wish : wishes)
    key += " " + std::to_string(serials_.try_emplace(wish, serials_.size()).first->second);
  const auto measure = [this, wishes, &own] {
    Nodes among(board_->cluster.nodes.size(), true);
    for (const auto* filters : {&own.by_affinity, &own.by_taints}) {
      for (const FilterId id : *filters) narrow(among, board_->cluster.filters[id].allowed);
    }
    std::vector<int> scores = own.scores;
    scores.resize(among.size());
    for (const Relation& wish : wishes) {
      const int weight = wish.kind == Relation::Kind::near ? wish.weight : -wish.weight;
      const std::vector<int> counts = census_->in_domains(wish, nullptr);
      for (NodeId node = 0; node < scores.size(); ++node)
        scores[node] += weight * std::max(counts[node], 0);
    }
    return best_of(scores, among);
  };
  std::shared_ptr<Gauge> made = gauge(key, "its preferences", tiers,
                                      [&] { return Gauge{.measure = measure, .required = false}; });
  shape.preferred_nodes = made->filters;
  if (!wishes.empty()) gauges.push_back(std::move(made));
}

Nodes NodeRules::allowed_now(const Pod& pod) {
  Nodes nodes(board_->cluster.nodes.size(), true);
  for (const Relation& relation : pod.relations) {
    if (relation.weight == 0)
      narrow(nodes, census_->allowed(relation, census_->includes(relation.pods, pod),
                                     eligible(pod, relation)));
  }
  for (const Relation& relation : census_->repelling(pod))
    narrow(nodes, census_->allowed_despite(relation));
  return nodes;
}

// Returns whether what is required has changed.
bool NodeRules::update(Gauge& gauge) {
  if (std::exchange(gauge.version, census_->version()) == census_->version()) return false;
  std::vector<Nodes> measured = gauge.measure();
  bool changed = false;
  for (std::size_t index = 0; index < measured.size(); ++index) {
    Nodes& allowed = board_->cluster.filters[gauge.filters[index]].allowed;
    changed |= allowed != measured[index];
    allowed = std::move(measured[index]);
  }
  return changed && gauge.required;
}

bool NodeRules::refresh() {
  std::erase_if(gauges_, [](const auto& entry) { return entry.second.expired(); });
  bool changed = false;
  for (const auto& [key, gauge] : gauges_) changed |= update(*gauge.lock());
  if (changed) board_->scheduler().filters_changed();
  return !gauges_.empty();
}

}  // namespace allot::kube
