#pragma once

#include <functional>
#include <map>
#include <memory>

#include "kube/driver/census.hpp"

namespace allot::kube {

// Filters that follow the census, for as long as a waiting job keeps the gauge.
struct Gauge {
  std::vector<FilterId> filters;
  std::function<std::vector<std::vector<bool>>()> measure;
  bool required = true;
  std::uint64_t version = 0;
};

// Compiles what a pod says about nodes and their pods to the core's filters.
class NodeRules {
 public:
  using Gauges = std::vector<std::shared_ptr<Gauge>>;

  NodeRules(Board& board, Census& census) : board_(&board), census_(&census) {}

  // Its selector, node affinity and tolerations.
  void add_fixed(const Pod& pod, Shape& shape);
  void add_limit(const std::string& cause, const NodeSelector& nodes, Shape& shape);
  // Its required relations, and those of others that are about it.
  void add_relations(const Pod& pod, Shape& shape, Gauges& gauges);
  void add_preferences(const Pod& pod, Shape& shape, Gauges& gauges);
  // The nodes that those relations allow at this moment.
  std::vector<bool> allowed_now(const Pod& pod);

  // Brings the gauges up to date. Returns whether any is in use.
  bool refresh();

 private:
  struct Fixed {
    std::vector<FilterId> by_affinity;
    std::vector<FilterId> by_taints;
    std::vector<int> scores;  // by node; empty if it likes all alike
    std::size_t serial = 0;
  };

  const Fixed& fixed(const Whereabouts& where);
  void add_taint_filter(const Whereabouts& where, Fixed& made);
  std::vector<int> scores_of(const Whereabouts& where) const;
  std::vector<bool> eligible(const Pod& pod, const Relation& relation);
  std::shared_ptr<Gauge> gauge(const std::string& key, const std::string& reason,
                               std::size_t filters, const std::function<Gauge()>& make);
  bool update(Gauge& gauge);

  Board* board_;
  Census* census_;
  std::map<Whereabouts, Fixed> fixed_;
  std::map<Relation, std::size_t> serials_;
  std::map<std::string, std::weak_ptr<Gauge>> gauges_;
};

}  // namespace allot::kube
