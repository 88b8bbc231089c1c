#include "telemetry/series.hpp"

#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

namespace allot::telemetry {
namespace {

constexpr float unknown = std::numeric_limits<float>::quiet_NaN();
constexpr std::array names{"load",
                           "memory_used_mib",
                           "power_watts",
                           "temperature_celsius",
                           "throttled_percent",
                           "disk_read_bytes_per_second",
                           "disk_write_bytes_per_second",
                           "cpu_pressure",
                           "io_pressure"};

std::array<Figure, names.size()> figures_of(const Reading& reading) {
  Figure throttled;
  if (reading.clock_reasons) throttled = reading.is_throttled() ? 100 : 0;
  return {reading.load,
          reading.memory_used_mib,
          reading.power_watts,
          reading.temperature_celsius,
          throttled,
          reading.disk_read_bytes_per_second,
          reading.disk_write_bytes_per_second,
          reading.cpu_pressure,
          reading.io_pressure};
}

float mean_of(float one, float other) {
  if (std::isnan(one)) return other;
  return std::isnan(other) ? one : (one + other) / 2;
}

}  // namespace

void Series::add(const Reading& reading, Time now) {
  if (points_.empty()) origin_ = now;
  // To the nearest interval, so that jitter neither doubles a slot nor skips one.
  const auto slot = [&] { return ((now - origin_).value + interval_.value / 2) / step_.value; };
  while (points_.size() >= most_points_ && points_.back().slot < slot()) coarsen();
  if (points_.empty() || points_.back().slot < slot()) {
    points_.push_back({slot()});
    points_.back().means.fill(unknown);
    counts_ = {};
  }
  const std::array<Figure, columns> figures = figures_of(reading);
  for (std::size_t column = 0; column < columns; ++column) {
    const Figure figure = figures.at(column);
    if (!figure) continue;
    float& mean = points_.back().means.at(column);
    const float count = ++counts_.at(column);
    if (std::isnan(mean)) mean = static_cast<float>(*figure);
    mean += (static_cast<float>(*figure) - mean) / count;
  }
}

void Series::coarsen() {
  step_ = step_ * 2;
  std::size_t kept = 0;
  for (Point point : points_) {
    point.slot /= 2;
    if (kept == 0 || points_[kept - 1].slot != point.slot) {
      points_[kept++] = point;
      continue;
    }
    for (std::size_t column = 0; column < columns; ++column) {
      float& mean = points_[kept - 1].means.at(column);
      mean = mean_of(mean, point.means.at(column));
    }
  }
  points_.resize(kept);
}

Json Series::view() const {
  Json view{{"t", Json::array()}};
  for (const char* name : names) view[name] = Json::array();
  const auto add_row = [&](std::int64_t slot, const Point* point) {
    view["t"].push_back(thousandths_to_json((origin_ + step_ * slot).value));
    for (std::size_t column = 0; column < columns; ++column)
      view[names.at(column)].push_back(point ? figure_view(point->means.at(column)) : Json());
  };
  std::int64_t next = 0;
  for (const Point& point : points_) {
    if (step_ * (point.slot - next) > interval_) add_row(next, nullptr);
    add_row(point.slot, &point);
    next = point.slot + 1;
  }
  return view;
}

}  // namespace allot::telemetry
