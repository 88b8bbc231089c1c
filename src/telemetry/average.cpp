#include "telemetry/average.hpp"

#include <algorithm>

namespace allot::telemetry {

void Average::add(double value, Millis lasted, Time now, Millis window) {
  constexpr std::int64_t buckets_a_window = 10;
  if (!lasted.any()) return;
  std::erase_if(buckets_, [&](const Bucket& bucket) { return bucket.ended <= now - window; });
  if (buckets_.empty() || (now - buckets_.back().began) * buckets_a_window > window)
    buckets_.push_back({now - lasted});
  Bucket& bucket = buckets_.back();
  bucket.ended = now;
  bucket.measured += lasted;
  bucket.sum += value * lasted.real();
}

std::optional<Mean> Average::over(Millis window, Time now) const {
  double measured = 0;
  double sum = 0;
  for (const Bucket& bucket : buckets_) {
    // The oldest counts for the part of it that is still in the window.
    const double part = std::clamp(
        (bucket.ended - (now - window)).real() / (bucket.ended - bucket.began).real(), 0.0, 1.0);
    measured += part * bucket.measured.real();
    sum += part * bucket.sum;
  }
  if (measured < 1) return std::nullopt;
  return Mean{sum / measured, std::min(window, {static_cast<std::int64_t>(measured)})};
}

}  // namespace allot::telemetry
