#include <algorithm>
#include <cmath>
#include <deque>
#include <map>

#include "core/policy.hpp"
#include "core/usability.hpp"

namespace allot {
namespace {

// Both baselines score from 0 to 100 in whole numbers, and take the highest.
Rank rank_of(double score) { return {-static_cast<std::int64_t>(std::floor(score))}; }

class BestFit final : public Policy {
 public:
  explicit BestFit(const Cluster& cluster) {
    for (const Node& node : cluster.nodes) {
      if (node.capacity.cpus.value != unlimited)
        most_cpus_ = std::max(most_cpus_, node.capacity.cpus);
      most_gpus_ = std::max(most_gpus_, one_gpu * std::ssize(node.gpus));
    }
  }

  std::unique_ptr<Policy> clone() const override { return std::make_unique<BestFit>(*this); }

  double cost(const Room& /*room*/) const override { return 0; }

  Rank rank(double /*before*/, const Room& after) const override {
    const double cpus = std::min(after.host.cpus, most_cpus_).real() / most_cpus_.real();
    return rank_of(100 - 50 * (cpus + after.free_gpus().real() / most_gpus_.real()));
  }

 private:
  Millicores most_cpus_{1};
  MilliGpus most_gpus_{1};
};

// The commonest classes of request that cover 95% of the jobs. A class leaves out host memory.
Usability typical_requests(const Cluster& cluster, const std::vector<Shape>& jobs) {
  std::map<Shape, std::size_t> counts;
  for (const Shape& job : jobs) {
    ++counts[{.gpus = job.gpus,
              .gpu_memory = job.gpu_memory,
              .host = {.cpus = job.host.cpus},
              .kind_filters = job.kind_filters,
              .mig = job.mig,
              .isolated = job.isolated}];
  }
  std::vector<std::pair<Shape, std::size_t>> commonest(counts.begin(), counts.end());
  std::ranges::stable_sort(commonest, std::greater{}, &std::pair<Shape, std::size_t>::second);

  std::deque<Fit> fits;
  std::vector<Weighted> classes;
  std::size_t covered = 0;
  for (const auto& [shape, count] : commonest) {
    if (covered * 100 >= jobs.size() * 95) break;
    covered += count;
    classes.push_back({&fits.emplace_back(cluster, shape), static_cast<double>(count)});
  }
  return {cluster, classes};
}

class Fgd final : public Policy {
 public:
  explicit Fgd(Usability usability) : usability_(std::move(usability)) {}

  std::unique_ptr<Policy> clone() const override { return std::make_unique<Fgd>(*this); }

  double cost(const Room& room) const override { return usability_.unusable(room); }

  Rank rank(double before, const Room& after) const override {
    const double decrease = before - cost(after);
    return rank_of(100 / (1 + std::exp(-decrease / one_gpu.real())));
  }

 private:
  Usability usability_;
};

}  // namespace

std::unique_ptr<Policy> best_fit_policy(const Cluster& cluster) {
  return std::make_unique<BestFit>(cluster);
}

std::unique_ptr<Policy> fgd_policy(const Cluster& cluster, const std::vector<Shape>& jobs) {
  return std::make_unique<Fgd>(typical_requests(cluster, jobs));
}

}  // namespace allot
