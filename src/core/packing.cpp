// allot's placement policy. A room's cost is the GPU capacity in it that is expected to go to
// waste, less what it is worth keeping, in thousandths of a GPU. A replica goes where that grows
// least. docs/architecture.md explains the terms, and bench/packing.cpp measures a change to them.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/ledger.hpp"
#include "core/mix.hpp"
#include "core/policy.hpp"
#include "core/waste.hpp"

namespace allot {
namespace {

constexpr double stranding_weight = 0.5;
constexpr double straggler_weight = 3;
constexpr double fragmentation_weight = 0.04;
constexpr double scarcity_weight = 0.3;
constexpr double balance_weight = 0.06;
constexpr double empty_node_weight = 0.1;
constexpr double small_cluster_gpus = 8;

// A part of a GPU meets fewer requests before the cluster is full when few whole GPUs are free.
constexpr double lookahead_per_free_gpu = 0.2;
constexpr double least_lookahead = 12;
constexpr double most_lookahead = 45;

// The policy learns again after this many placements, or sooner on a small cluster.
constexpr double longest_interval = 100;
constexpr double gpus_per_placement = 32;

// Whole GPUs that nobody uses, by kind.
std::vector<double> free_by_kind(const Ledger& ledger) {
  std::vector<double> free(ledger.cluster().kinds.size());
  for (const Ledger::Group& group : ledger.groups()) {
    for (const Pool& pool : group.room.pools)
      free[pool.kind] += pool.whole * static_cast<double>(group.nodes.size());
  }
  return free;
}

double sum_of(const std::vector<double>& amounts) {
  return std::accumulate(amounts.begin(), amounts.end(), 0.0);
}

class Packing final : public Policy {
 public:
  explicit Packing(const Cluster& cluster)
      : supply_(free_by_kind(Ledger(cluster))), gpus_(sum_of(supply_)), prices_(supply_.size()) {
    for (const Node& node : cluster.nodes)
      empty_worth_.resize(std::max(empty_worth_.size(), node.gpus.size() + 1));
  }

  std::unique_ptr<Policy> clone() const override { return std::make_unique<Packing>(*this); }

  void observe(ClassId id, const Fit& fit) override { mix_.add(id, fit); }

  void observe_departure() override { ++departures_; }

  bool adapt(const Ledger& ledger) override {
    if (++placements_ < next_lesson_) return false;
    // At first each request says much, so the interval starts at one.
    next_lesson_ =
        placements_ + std::min({longest_interval, gpus_ / gpus_per_placement, placements_});
    learn(mix_.refresh(), ledger);
    return true;
  }

  double cost(const Room& room) const override {
    double free = 0;
    double in_parts = 0;
    double waste = 0;
    double worth = 0;
    for (const Pool& pool : room.pools) {
      MilliGpus parts;
      for (const GpuPart part : pool.parts) {
        const MilliGpus left = pool.in_thousandths(part);
        parts += left;
        waste += waste_[static_cast<std::size_t>(left.value)];
      }
      const double in_pool = (one_gpu * pool.whole + parts).real();
      free += in_pool;
      in_parts += parts.real();
      worth += in_pool * prices_[pool.kind];
      if (pool.whole == pool.size)
        worth += in_pool * empty_worth_[static_cast<std::size_t>(pool.size)];
    }
    // On a small cluster every whole GPU matters more than how well the shares happen to add up.
    const double broken = in_parts * small_cluster_gpus / std::max(gpus_, 1.0);
    return waste + broken + stranding_weight_ * stranded(room.host, free - waste) +
           fragmentation_weight * usability_.unusable(room) - worth;
  }

  Rank rank(double before, const Room& after) const override {
    // Rounded, so that noise in the last digits does not decide ties.
    return {std::llround((cost(after) - before) * 10), after.free_gpus().value};
  }

 private:
  // How much of `gpus` the host has CPUs, memory and disk for, at the mix's ratios.
  double fed(const HostResources& host, double gpus) const {
    if (gpu_per_cpu_ > 0) gpus = std::min(gpus, host.cpus.real() * gpu_per_cpu_);
    if (gpu_per_memory_ > 0) gpus = std::min(gpus, host.memory.real() * gpu_per_memory_);
    if (gpu_per_disk_ > 0) gpus = std::min(gpus, host.disk.real() * gpu_per_disk_);
    return std::max(gpus, 0.0);  // a closed node has less than no CPUs
  }

  // A slight lack is often made up by a frugal job and a large one seldom, so it counts squared.
  double stranded(const HostResources& host, double usable) const {
    const double unfed = usable - fed(host, usable);
    return unfed > 0 ? unfed * unfed / usable : 0;
  }

  void learn(std::vector<Weighted> mix, const Ledger& ledger) {
    double demand = 0;
    for (const auto& [fit, share] : mix) demand += share * fit->demand().real();
    if (demand == 0) return;
    const std::vector<double> free = free_by_kind(ledger);
    waste_ = expected_waste(
        mix, std::clamp(lookahead_per_free_gpu * sum_of(free), least_lookahead, most_lookahead));
    learn_ratios(mix, demand, ledger, sum_of(free));
    learn_empty_worth(ledger);
    for (auto& [fit, share] : mix) share *= fit->demand().real() / demand;
    usability_ = Usability(ledger.cluster(), mix);
    learn_prices(mix, free);
    learn_stranding_weight(mix);
  }

  // Avoiding stranding spreads small jobs over more nodes. Where jobs leave, stranding passes, but
  // each straggler keeps a node from coming free for a large job.
  void learn_stranding_weight(const std::vector<Weighted>& by_demand) {
    double large = 0;
    for (const auto& [fit, share] : by_demand) large += fit->shape().gpu_count() > 1 ? share : 0;
    const double turnover = std::sqrt(std::min(1.0, departures_ / placements_));
    stranding_weight_ = stranding_weight * std::max(0.0, 1 - straggler_weight * large * turnover);
  }

  // Where the whole cluster has too little of a resource for the mix, its own ratio is the best
  // that any node can keep.
  void learn_ratios(const std::vector<Weighted>& mix, double demand, const Ledger& ledger,
                    double free_gpus) {
    const auto gpu_per = [&](auto resource) {
      double free = 1;
      for (const Ledger::Group& group : ledger.groups()) {
        free += std::max((group.room.host.*resource).real(), 0.0) *
                static_cast<double>(group.nodes.size());
      }
      double asked = 0;
      for (const auto& [fit, share] : mix) asked += share * (fit->shape().host.*resource).real();
      return asked > 0 ? std::max(demand / asked, free_gpus * one_gpu.real() / free) : 0;
    };
    gpu_per_cpu_ = gpu_per(&HostResources::cpus);
    gpu_per_memory_ = gpu_per(&HostResources::memory);
    gpu_per_disk_ = gpu_per(&HostResources::disk);
  }

  // Large jobs may come even if none has yet. So the more of the free GPUs already lie on partly
  // used nodes of some size, the more it costs to break into an empty one.
  void learn_empty_worth(const Ledger& ledger) {
    std::vector<double> on_empty(empty_worth_.size());
    std::vector<double> on_used(empty_worth_.size());
    for (const Ledger::Group& group : ledger.groups()) {
      const auto nodes = static_cast<double>(group.nodes.size());
      for (const Pool& pool : group.room.pools) {
        const auto size = static_cast<std::size_t>(pool.size);
        if (pool.whole == pool.size) {
          on_empty[size] += nodes * pool.whole;
        } else {
          on_used[size] += nodes * std::floor(fed(group.room.host, (one_gpu * pool.whole).real()) /
                                              one_gpu.real());
        }
      }
    }
    for (std::size_t size = 0; size < empty_worth_.size(); ++size) {
      const double scattered = on_used[size] / (on_used[size] + on_empty[size] + 1);
      empty_worth_[size] = empty_node_weight * scattered * scattered;
    }
  }

  // Demand that only some kinds can meet is spread over their free GPUs. A kind also grows dearer
  // as it is used up, so that some of each is left for jobs that name it later.
  void learn_prices(const std::vector<Weighted>& by_demand, const std::vector<double>& free) {
    constexpr double most_rise = 5;
    for (KindId kind = 0; kind < prices_.size(); ++kind) {
      prices_[kind] = balance_weight * (1 - free[kind] / std::max(supply_[kind], 1.0));
    }
    for (const auto& [fit, share] : by_demand) {
      double usable = 0;
      double usable_free = 0;
      for (KindId kind = 0; kind < prices_.size(); ++kind) {
        if (!fit->part_of(kind).any()) continue;
        usable += supply_[kind];
        usable_free += free[kind];
      }
      if (usable == 0 || usable == gpus_) continue;
      const double of_all = usable / gpus_;
      const double of_free =
          std::max(of_all / most_rise, (usable_free + of_all) / (sum_of(free) + 1));
      for (KindId kind = 0; kind < prices_.size(); ++kind) {
        if (fit->part_of(kind).any()) prices_[kind] += scarcity_weight * share / of_free;
      }
    }
  }

  std::vector<double> supply_;  // GPUs, by kind
  double gpus_;
  Mix mix_;
  double placements_ = 0;
  double departures_ = 0;
  double next_lesson_ = 0;

  Waste waste_{};
  double stranding_weight_ = 0;
  Usability usability_;
  std::vector<double> prices_;       // of free GPU, by kind
  std::vector<double> empty_worth_;  // the same on an empty node, by its number of GPUs
  double gpu_per_cpu_ = 0;  // thousandths of a GPU that one unit goes with; 0 if none is asked
  double gpu_per_memory_ = 0;
  double gpu_per_disk_ = 0;
};

}  // namespace

std::unique_ptr<Policy> packing_policy(const Cluster& cluster) {
  return std::make_unique<Packing>(cluster);
}

}  // namespace allot
