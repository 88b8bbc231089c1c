#pragma once

#include <map>
#include <memory>
#include <unordered_map>

#include "kube/driver/board.hpp"

namespace allot::kube {

// Which pods are on which nodes, for the rules that are about other pods: affinity, anti-affinity
// and spread. A set of pods is counted from the first time that it is asked about.
class Census {
 public:
  Census(Board& board, const World& world) : board_(&board), world_(&world) {}

  void put(const std::shared_ptr<const Pod>& pod, NodeId node);
  void drop(const std::string& uid);

  bool includes(const PodSet& set, const Pod& pod) const;
  // By node, how many of the relation's pods are in its domain; -1 if it is in none. Only the pods
  // on `eligible` nodes count, if that is given.
  std::vector<int> in_domains(const Relation& relation, const std::vector<bool>* eligible);
  // The nodes where a pod may go by one of its own required relations.
  std::vector<bool> allowed(const Relation& relation, bool includes_itself,
                            const std::vector<bool>& eligible);
  // The required anti-affinities of placed pods that keep this one away, and where each lets it go.
  std::vector<Relation> repelling(const Pod& pod) const;
  std::vector<bool> allowed_despite(const Relation& repeller);

  // Changes whenever an answer may.
  std::uint64_t version() const { return version_; }
  bool reads_namespace_labels() const;
  std::size_t sets() const { return counts_.size() + repellers_.size(); }

 private:
  struct Entry {
    std::shared_ptr<const Pod> pod;
    NodeId node = 0;
  };
  // By node.
  struct Counts {
    std::vector<int> all;
    std::vector<int> staying;
  };

  void count(const Entry& entry, int sign);
  const Counts& counts_of(const PodSet& set);
  std::vector<int> sum_by_domain(const std::string& key, const std::vector<int>& by_node,
                                 const std::vector<bool>* eligible);

  Board* board_;
  const World* world_;
  std::unordered_map<std::string, Entry> placed_;
  std::map<PodSet, Counts> counts_;
  std::map<Relation, std::vector<int>> repellers_;
  std::uint64_t version_ = 1;
};

}  // namespace allot::kube
