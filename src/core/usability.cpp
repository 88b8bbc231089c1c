#include "core/usability.hpp"

#include <algorithm>

namespace allot {
namespace {

constexpr std::size_t most_steps = 128;

}  // namespace

Steps::Steps(std::vector<std::int64_t> amounts, std::size_t most) {
  std::ranges::sort(amounts);
  amounts.erase(std::ranges::unique(amounts).begin(), amounts.end());
  const std::size_t count = std::min(amounts.size(), most);
  for (std::size_t step = 1; step <= count; ++step) {
    steps_.push_back(amounts[step * amounts.size() / count - 1]);
  }
}

std::size_t Steps::step_for(std::int64_t amount) const {
  return static_cast<std::size_t>(std::ranges::lower_bound(steps_, amount) - steps_.begin());
}

std::size_t Steps::covered_by(std::int64_t amount) const { return step_for(amount + 1); }

Usability::Usability(const Cluster& cluster, const std::vector<Weighted>& classes) {
  std::vector<std::int64_t> cpus;
  std::vector<std::int64_t> sizes;
  for (const auto& [fit, weight] : classes) {
    total_weight_ += weight;
    cpus.push_back(fit->shape().host.cpus.value);
    for (KindId kind = 0; kind < cluster.kinds.size(); ++kind) {
      if (fit->part_of(kind).any()) sizes.push_back(fit->demand_on(kind).value);
    }
  }
  cpus_ = Steps(std::move(cpus), most_steps);
  sizes_ = Steps(std::move(sizes), most_steps);
  for (std::int64_t part = 0; part < one_gpu.value; ++part) {
    sizes_within_part_.push_back(sizes_.covered_by(part));
  }
  for (const Node& node : cluster.nodes) {
    while (sizes_within_whole_.size() <= node.gpus.size()) {
      sizes_within_whole_.push_back(
          sizes_.covered_by((one_gpu * std::ssize(sizes_within_whole_)).value));
    }
  }

  const std::size_t width = sizes_.size() + 1;
  for (KindId kind = 0; kind < cluster.kinds.size(); ++kind) {
    std::vector<double>& table = tables_.emplace_back((cpus_.size() + 1) * width);
    for (const auto& [fit, weight] : classes) {
      if (!fit->part_of(kind).any()) continue;
      table[(cpus_.step_for(fit->shape().host.cpus.value) + 1) * width +
            sizes_.step_for(fit->demand_on(kind).value) + 1] += weight;
    }
    accumulate(table);
  }
}

void Usability::accumulate(std::vector<double>& table) const {
  const std::size_t width = sizes_.size() + 1;
  for (std::size_t row = 1; row <= cpus_.size(); ++row) {
    double in_row = 0;
    for (std::size_t column = 1; column < width; ++column) {
      in_row += table[row * width + column];
      table[row * width + column] = in_row + table[(row - 1) * width + column];
    }
  }
}

double Usability::unusable(const Room& room) const {
  if (total_weight_ == 0) return 0;
  const std::size_t row = cpus_.covered_by(room.host.cpus.value) * (sizes_.size() + 1);
  double sum = 0;
  for (const Pool& pool : room.pools) {
    const double* fitting = &tables_[pool.kind][row];
    for (const GpuPart part : pool.parts) {
      const MilliGpus free = pool.in_thousandths(part);
      sum += free.real() *
             (total_weight_ - fitting[sizes_within_part_[static_cast<std::size_t>(free.value)]]);
    }
    const MilliGpus whole = one_gpu * pool.whole;
    sum += whole.real() *
           (total_weight_ - fitting[sizes_within_whole_[static_cast<std::size_t>(pool.whole)]]);
  }
  return sum / total_weight_;
}

}  // namespace allot
