#include "kube/driver/arrangement.hpp"

#include <algorithm>
#include <numeric>

#include "core/seating.hpp"
#include "kube/driver/trial.hpp"

namespace allot::kube {
namespace {

constexpr std::size_t most_starts = 16;

enum class Reach { free, preemptible, all };

class Arranger {
 public:
  Arranger(Scene& scene, const std::vector<Draft>& drafts, const std::vector<PartitionId>& within,
           Reach reach)
      : scene_(&scene), drafts_(&drafts), within_(&within) {
    const State& state = scene.board().state();
    for (NodeId node = 0; node < state.cluster().nodes.size(); ++node)
      stocks_.push_back(stock_of(state, node, reach));
    wishes_.all_leaving = reach != Reach::free;
    // The fullest first, which keeps whole nodes free.
    order_.resize(stocks_.size());
    std::iota(order_.begin(), order_.end(), 0);
    std::ranges::stable_sort(order_, {}, [&](NodeId node) {
      const GpuUnits free = state.ledger.unseated(node);
      return reach == Reach::free ? free.value : -free.value;
    });
  }

  // By draft, its node.
  std::optional<std::vector<NodeId>> search(const std::string& model,
                                            const std::vector<PartitionId>& keys) {
    const Cluster& cluster = scene_->board().cluster;
    fits_.clear();
    for (const Draft& draft : *drafts_) fits_.push_back(Fit(cluster, draft.shape).only(model));
    std::set<std::vector<int>> tried;
    for (const NodeId start : order_) {
      const auto takes = [&](const Fit& fit) {
        return fit.allows(start) && fit.slots(start, stocks_[start]) > 0;
      };
      if (std::ranges::none_of(fits_, takes)) continue;
      std::vector<int> domains{keys.empty() ? static_cast<int>(start) : 0};
      for (const PartitionId id : keys) domains.push_back(cluster.partitions[id].domains[start]);
      if (!tried.insert(domains).second) continue;
      if (auto nodes = from(start)) return nodes;
      if (tried.size() == most_starts) break;
    }
    return std::nullopt;
  }

 private:
  static Stock stock_of(const State& state, NodeId node, Reach reach) {
    if (reach == Reach::free) return state.ledger.free(node);
    Stock stock = state.ledger.planned_stock(node);
    for (const Ledger::Seat& seat : state.ledger.seats(node)) {
      const bool ours = seat.job % id_span < first_foreign_id;
      if (seat.badge.evictable || (reach == Reach::all && ours))
        stock.give(state.cluster(), state.ledger.planned(seat.job)[seat.replica]);
    }
    stock.restrict_to(state.ledger.open(node), {});
    return stock;
  }

  bool is_within(NodeId node, NodeId start) const {
    return std::ranges::all_of(*within_, [&](PartitionId id) {
      const std::vector<int>& domains = scene_->board().cluster.partitions[id].domains;
      return domains[node] >= 0 && domains[node] == domains[start];
    });
  }

  std::optional<std::vector<NodeId>> from(NodeId start) {
    Trial trial(*scene_);
    std::map<NodeId, Stock> used;
    std::vector<NodeId> nodes(drafts_->size());
    std::vector<NodeId> order{start};
    order.insert(order.end(), order_.begin(), order_.end());
    const auto is_seated = [&](std::size_t index) {
      const Member& member = *(*drafts_)[index].member;
      const Fit& fit = fits_[index];
      const std::vector<bool> allowed = scene_->table->nodes.allowed_now(*member.pod);
      for (const NodeId node : order) {
        const Stock& stock = used.contains(node) ? used[node] : stocks_[node];
        if (!allowed[node] || !fit.allows(node) || !is_within(node, start) ||
            fit.slots(node, stock) == 0)
          continue;
        if (trial.seat(member, node, wishes_)) continue;
        Placement seats;
        Seater(nullptr).seat(fit, node, 1, used.try_emplace(node, stock).first->second, seats);
        nodes[index] = node;
        return true;
      }
      return false;
    };
    // The largest first. One that needs a mate beside it gets its turn once that is seated.
    std::vector<std::size_t> waiting(drafts_->size());
    std::iota(waiting.begin(), waiting.end(), 0);
    std::ranges::stable_sort(waiting, std::greater{},
                             [&](std::size_t index) { return fits_[index].demand(); });
    while (std::erase_if(waiting, is_seated) > 0) continue;
    return waiting.empty() ? std::optional(nodes) : std::nullopt;
  }

  Scene* scene_;
  const std::vector<Draft>* drafts_;
  const std::vector<PartitionId>* within_;
  std::vector<Stock> stocks_;
  std::vector<NodeId> order_;
  std::vector<Fit> fits_;
  Inventory::Wishes wishes_;
};

std::vector<PartitionId> keys_of(Scene& scene, const std::vector<Draft>& drafts,
                                 const std::vector<PartitionId>& within) {
  std::set<PartitionId> keys(within.begin(), within.end());
  for (const Draft& draft : drafts) {
    std::vector<Relation> relations = scene.table->census.repelling(*draft.member->pod);
    relations.insert(relations.end(), draft.member->pod->relations.begin(),
                     draft.member->pod->relations.end());
    for (const Relation& relation : relations) {
      if (relation.weight == 0) keys.insert(scene.board().compiler.partition(relation.key));
    }
  }
  return {keys.begin(), keys.end()};
}

void pin(Board& board, Shape& shape, NodeId node, const std::vector<PartitionId>& keys) {
  const std::vector<Partition>& partitions = board.cluster.partitions;
  std::string key = keys.empty() ? "pin " + std::to_string(node) : "pin";
  for (const PartitionId id : keys)
    key += " " + std::to_string(id) + "=" + std::to_string(partitions[id].domains[node]);
  const auto is_as_good = [&](NodeId other) {
    return keys.empty() ? other == node : std::ranges::all_of(keys, [&](PartitionId id) {
      return partitions[id].domains[other] == partitions[id].domains[node];
    });
  };
  shape.node_filters.push_back(
      board.node_filter(key, "its pods' rules about each other", is_as_good));
}

}  // namespace

bool arrange(Scene& scene, std::vector<Draft>& drafts, const std::vector<PartitionId>& within,
             bool exactly) {
  const std::vector<PartitionId> keys =
      exactly ? std::vector<PartitionId>() : keys_of(scene, drafts, within);
  const Shape& largest = std::ranges::max_element(drafts, {}, [](const Draft& draft) {
                           return draft.shape.gpus;
                         })->shape;
  const std::vector<std::string> models = Fit(scene.board().cluster, largest).models();
  for (const Reach reach : {Reach::free, Reach::preemptible, Reach::all}) {
    Arranger arranger(scene, drafts, within, reach);
    for (const std::string& model : models) {
      const std::optional<std::vector<NodeId>> nodes = arranger.search(model, keys);
      if (!nodes) continue;
      for (std::size_t index = 0; index < drafts.size(); ++index)
        pin(scene.board(), drafts[index].shape, (*nodes)[index], keys);
      return true;
    }
  }
  return false;
}

}  // namespace allot::kube
