#include "kube/driver/census.hpp"

#include <algorithm>
#include <climits>
#include <set>

namespace allot::kube {

void Census::put(const std::shared_ptr<const Pod>& pod, NodeId node) {
  Entry& entry = placed_[pod->meta.uid];
  const bool same = entry.pod && entry.node == node &&
                    entry.pod->meta.deleting == pod->meta.deleting &&
                    (entry.pod == pod || entry.pod->meta.labels == pod->meta.labels);
  if (entry.pod && !same) count(entry, -1);
  entry = {pod, node};
  if (!same) count(entry, +1);
}

void Census::drop(const std::string& uid) {
  if (const auto entry = placed_.extract(uid)) count(entry.mapped(), -1);
}

void Census::count(const Entry& entry, int sign) {
  for (auto& [set, counts] : counts_) {
    if (!includes(set, *entry.pod)) continue;
    counts.all[entry.node] += sign;
    if (!entry.pod->meta.deleting) counts.staying[entry.node] += sign;
    ++version_;
  }
  for (const Relation& relation : entry.pod->relations) {
    if (relation.kind != Relation::Kind::apart || relation.weight != 0) continue;
    repellers_.try_emplace(relation, board_->cluster.nodes.size()).first->second[entry.node] +=
        sign;
    ++version_;
  }
}

bool Census::includes(const PodSet& set, const Pod& pod) const {
  if (!set.labels.matches(pod.meta.labels)) return false;
  if (std::ranges::count(set.spaces, pod.meta.space) > 0) return true;
  const Labels* labels = world_->spaces.find(pod.meta.space);
  return set.space_labels.matches(labels ? *labels : Labels{});
}

const Census::Counts& Census::counts_of(const PodSet& set) {
  const auto [known, added] = counts_.try_emplace(set);
  Counts& counts = known->second;
  if (!added) return counts;
  counts.all.resize(board_->cluster.nodes.size());
  counts.staying = counts.all;
  for (const auto& [uid, entry] : placed_) {
    if (!includes(set, *entry.pod)) continue;
    ++counts.all[entry.node];
    if (!entry.pod->meta.deleting) ++counts.staying[entry.node];
  }
  return counts;
}

std::vector<int> Census::sum_by_domain(const std::string& key, const std::vector<int>& by_node,
                                       const std::vector<bool>* eligible) {
  const PartitionId id = board_->compiler.partition(key);
  const Partition& partition = board_->cluster.partitions[id];
  std::vector<int> sums(partition.values.size());
  for (NodeId node = 0; node < by_node.size(); ++node) {
    if (partition.domains[node] >= 0 && (eligible == nullptr || (*eligible)[node]))
      sums[static_cast<std::size_t>(partition.domains[node])] += by_node[node];
  }
  std::vector<int> found = partition.domains;
  for (int& entry : found) {
    if (entry >= 0) entry = sums[static_cast<std::size_t>(entry)];
  }
  return found;
}

std::vector<int> Census::in_domains(const Relation& relation, const std::vector<bool>* eligible) {
  const Counts& counts = counts_of(relation.pods);
  return sum_by_domain(relation.key,
                       relation.kind == Relation::Kind::spread ? counts.staying : counts.all,
                       eligible);
}

std::vector<bool> Census::allowed(const Relation& relation, bool includes_itself,
                                  const std::vector<bool>& eligible) {
  const bool spread = relation.kind == Relation::Kind::spread;
  const std::vector<int> counts = in_domains(relation, spread ? &eligible : nullptr);
  int least = -1;
  int most = 0;
  if (relation.kind == Relation::Kind::near) {
    // The first of pods that are drawn to each other may go anywhere.
    const bool first =
        includes_itself && std::ranges::all_of(counts, [](int count) { return count <= 0; });
    least = first ? 0 : 1;
    most = INT_MAX;
  } else if (spread) {
    const PartitionId id = board_->compiler.partition(relation.key);
    std::set<int> domains;
    int emptiest = INT_MAX / 2;
    for (NodeId node = 0; node < counts.size(); ++node) {
      if (!eligible[node] || counts[node] < 0) continue;
      if (std::ssize(domains) < relation.min_domains)
        domains.insert(board_->cluster.partitions[id].domains[node]);
      emptiest = std::min(emptiest, counts[node]);
    }
    least = 0;
    most = (std::ssize(domains) < relation.min_domains ? 0 : emptiest) +
           std::min(relation.max_skew, INT_MAX / 2) - (includes_itself ? 1 : 0);
  }
  std::vector<bool> passes(counts.size());
  for (NodeId node = 0; node < counts.size(); ++node)
    passes[node] = least <= counts[node] && counts[node] <= most;
  return passes;
}

std::vector<Relation> Census::repelling(const Pod& pod) const {
  std::vector<Relation> found;
  for (const auto& [relation, counts] : repellers_) {
    if (includes(relation.pods, pod)) found.push_back(relation);
  }
  return found;
}

std::vector<bool> Census::allowed_despite(const Relation& repeller) {
  std::vector<bool> passes;
  for (const int count : sum_by_domain(repeller.key, repellers_.at(repeller), nullptr))
    passes.push_back(count <= 0);
  return passes;
}

bool Census::reads_namespace_labels() const {
  const auto reads = [](const PodSet& set) { return !set.space_labels.requirements.empty(); };
  return std::ranges::any_of(counts_, [&](const auto& entry) { return reads(entry.first); }) ||
         std::ranges::any_of(repellers_,
                             [&](const auto& entry) { return reads(entry.first.pods); });
}

}  // namespace allot::kube
