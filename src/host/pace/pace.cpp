#include "host/pace/pace.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "spec/limits.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

constexpr Millis least_watch{1000};
// A first few steps say little, unless they take long.
constexpr double telling_work = 0.01;
constexpr Millis telling_watch{60'000};
constexpr double longest = limits::days * 86'400'000.0;

std::string key_of(const Speed& size) {
  if (size.is_whole_gpu()) return "1";
  return std::to_string(size.count) + (size.slice.empty() ? "" : "g");
}

bool goes_by_slice(const JobSpec& job) {
  return job.total_replicas() == 1 && job.roles.empty() && !job.gpu_memory.any() &&
         (!job.mig.empty() || job.gpus == one_gpu);
}

// For a job that lists none: its full size, and the smaller ones that were measured.
std::vector<Speed> sizes_seen(const JobSpec& job, const Durations& measured) {
  const bool slices = goes_by_slice(job);
  const int full_slice = job.mig.empty() ? 7 : std::stoi(job.mig);
  const int full = slices ? full_slice : job.total_replicas();
  std::vector<Speed> sizes;
  for (int count = job.roles.empty() ? std::max(job.min_replicas, 1) : full; count <= full;
       ++count) {
    const Speed size{slices ? std::to_string(count) + "g" : "", count,
                     static_cast<double>(count) / full};
    if (count == full || measured.contains(key_of(size))) sizes.push_back(size);
  }
  // Only an elastic job is known to work in proportion to its size.
  if (!job.elastic() && !measured.contains(key_of(sizes.back()))) sizes.clear();
  return sizes;
}

double to_three_digits(double number) {
  const double scale = std::pow(10, 2 - std::floor(std::log10(number)));
  return std::round(number * scale) / scale;
}

}  // namespace

Durations Pace::durations() const {
  Durations all;
  for (const auto& [size, spell] : by_size) {
    if (spell.time >= (spell.work >= telling_work ? least_watch : telling_watch))
      all[size] = std::clamp(spell.time.real() / spell.work, 1.0, longest);
  }
  return all;
}

Json to_json(const Pace& pace) {
  Json sizes = Json::object();
  for (const auto& [size, spell] : pace.by_size)
    sizes[size] = {{"work", spell.work}, {"ms", spell.time.value}};
  return {
      {"done", pace.done ? Json(*pace.done) : Json()}, {"problem", pace.problem}, {"sizes", sizes}};
}

Pace pace_from_json(const Json& json) {
  Pace pace{.problem = json.at("problem")};
  if (!json.at("done").is_null()) pace.done = json["done"].get<double>();
  for (const auto& [size, spell] : json.at("sizes").items())
    pace.by_size[size] = {spell.at("work"), {spell.at("ms")}};
  return pace;
}

std::string size_name(const JobSpec& job, const Grants& grants) {
  if (job.speeds.empty() || job.speeds[0].slice.empty()) return std::to_string(grants.size());
  const std::string key = size_key(job, grants);
  return key == "1" ? "7g" : key;
}

std::string size_key(const JobSpec& job, const Grants& grants) {
  if (!goes_by_slice(job) || grants.empty()) return std::to_string(grants.size());
  const std::optional<SliceGrant>& slice = grants[0].slice;
  return slice ? key_of({slice->profile, std::stoi(slice->profile)}) : "1";
}

std::optional<Correction> correct(const JobSpec& job, const Durations& measured) {
  std::vector<Speed> sizes = sizes_of(job);
  if (sizes.empty()) sizes = sizes_seen(job, measured);
  // The largest that was measured keeps its speed, and so sets the scale.
  const auto anchor = std::ranges::find_if(sizes.rbegin(), sizes.rend(), [&](const Speed& size) {
    return measured.contains(key_of(size));
  });
  if (anchor == sizes.rend()) return std::nullopt;
  const double estimate = std::clamp(measured.at(key_of(*anchor)) * anchor->speed, 1.0, longest);
  for (Speed& size : sizes) {
    const auto found = measured.find(key_of(size));
    size.speed =
        to_three_digits(std::clamp(found == measured.end() ? size.speed : estimate / found->second,
                                   limits::least_speed, limits::most_speed));
  }
  return Correction{{std::llround(estimate)}, std::move(sizes)};
}

Json to_json(const Correction& correction) {
  const Millis seconds = in_whole_seconds(correction.estimate);
  const bool lists = correction.speeds.size() > 1 && correction.speeds.size() <= limits::sizes;
  return {{"estimate", format_duration(seconds)},
          {"speeds", lists ? speeds_to_json(correction.speeds) : Json()}};
}

}  // namespace allot
