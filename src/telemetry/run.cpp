#include "telemetry/run.hpp"

#include <algorithm>

namespace allot::telemetry {
namespace {

using Member = Figure Reading::*;

Figure sum_of(const std::vector<Stake>& stakes, Member member) {
  double sum = 0;
  for (const Stake& stake : stakes) {
    const Figure figure = stake.reading.*member;
    if (!figure) return std::nullopt;
    sum += *figure;
  }
  return sum;
}

Figure most_of(const std::vector<Stake>& stakes, Member member) {
  Figure most;
  for (const Stake& stake : stakes) most = std::max(most, stake.reading.*member);
  return most;
}

Figure load_of(const std::vector<Stake>& stakes) {
  double used = 0;
  double given = 0;
  for (const Stake& stake : stakes) {
    if (!stake.reading.load) return std::nullopt;
    used += *stake.reading.load * stake.share;
    given += stake.share;
  }
  return given > 0 ? Figure(used / given) : std::nullopt;
}

// One GPU that is known to be throttled is enough, but only all of them can show that none is.
std::optional<std::uint64_t> clock_reasons_of(const std::vector<Stake>& stakes) {
  Reading all{.clock_reasons = 0};
  bool complete = true;
  for (const Stake& stake : stakes) {
    complete = complete && stake.reading.clock_reasons.has_value();
    all.clock_reasons = all.clock_reasons.value_or(0) | stake.reading.clock_reasons.value_or(0);
  }
  return complete || all.is_throttled() ? all.clock_reasons : std::nullopt;
}

}  // namespace

std::string Stake::label() const {
  return (gpu ? "GPU " + std::to_string(*gpu) : "a GPU") + " of " + node;
}

Reading Run::reading() const {
  Reading all = host;
  if (stakes.empty()) return all;
  all.load = load_of(stakes);
  for (const Member member :
       {&Reading::memory_used_mib, &Reading::power_watts, &Reading::power_limit_watts,
        &Reading::nvlink_errors, &Reading::pcie_errors})
    all.*member = sum_of(stakes, member);
  // Its GPUs may have their InfiniBand ports in common.
  for (const Member member : {&Reading::temperature_celsius, &Reading::infiniband_errors})
    all.*member = most_of(stakes, member);
  all.clock_reasons = clock_reasons_of(stakes);
  return all;
}

void IdleClock::observe(const std::vector<Stake>& stakes) {
  if (stakes.empty() ||
      std::ranges::any_of(stakes, [](const Stake& stake) { return stake.active.value_or(true); })) {
    since_.reset();
    return;
  }
  until_ = std::ranges::min_element(stakes, {}, &Stake::seen_at)->seen_at;
  if (!since_) since_ = std::ranges::max_element(stakes, {}, &Stake::seen_at)->seen_at;
}

}  // namespace allot::telemetry
