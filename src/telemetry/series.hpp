#pragma once

#include <array>
#include <vector>

#include "telemetry/reading.hpp"

namespace allot::telemetry {

// A job's readings over all its life, in a bounded number of points: whenever it is full,
// neighbouring points become one.
class Series {
 public:
  // Readings are due at each `interval`. REQUIRES: `most_points` is at least two.
  Series(Millis interval, std::size_t most_points)
      : interval_(interval), step_(interval), most_points_(most_points) {}

  void add(const Reading& reading, Time now);
  // In columns, with `t` in seconds. A row of nulls marks each time for which nothing was added.
  Json view() const;

 private:
  static constexpr std::size_t columns = 9;
  struct Point {
    std::int64_t slot = 0;               // in steps from the origin
    std::array<float, columns> means{};  // NaN where nothing is known
  };

  void coarsen();

  Millis interval_;
  Millis step_;
  std::size_t most_points_;
  Time origin_;
  std::vector<Point> points_;
  std::array<float, columns> counts_{};  // of the figures in the last point
};

}  // namespace allot::telemetry
