#include "spec/mig.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <span>

#include "spec/models.hpp"
#include "spec/text.hpp"

namespace allot {
namespace {

// A profile's place on the GPU. It may start at every multiple of `size` up to `last_start`.
struct Cut {
  int compute;
  int size;
  int last_start;
};

constexpr auto seven_slices =
    std::to_array<Cut>({{1, 1, 6}, {1, 2, 6}, {2, 2, 4}, {3, 4, 4}, {4, 4, 0}, {7, 8, 0}});
constexpr auto four_slices = std::to_array<Cut>({{1, 1, 3}, {2, 2, 2}, {4, 4, 0}});

// From NVIDIA's MIG User Guide and `nvidia-smi mig -lgip`. Where drivers differ, the least memory.
struct Geometry {
  const char* model;
  std::int64_t rated_gib;
  std::span<const Cut> cuts;
  std::array<int, 6> named_gb;  // by cut
  std::array<int, 6> usable_mib;
};

constexpr auto geometries = std::to_array<Geometry>({
    {"A100", 40, seven_slices, {5, 10, 10, 20, 20, 40}, {4864, 9856, 9856, 19968, 19968, 40192}},
    {"A100", 80, seven_slices, {10, 20, 20, 40, 40, 80}, {9728, 19968, 19968, 40192, 40192, 80384}},
    {"H100", 80, seven_slices, {10, 20, 20, 40, 40, 80}, {9984, 20096, 20096, 40448, 40448, 81152}},
    {"H200",
     141,
     seven_slices,
     {18, 35, 35, 71, 71, 141},
     {16384, 33280, 33280, 71424, 71424, 143360}},
    {"B200",
     180,
     seven_slices,
     {23, 45, 45, 90, 90, 180},
     {20992, 45312, 45312, 91648, 91648, 182784}},
    {"A30", 24, four_slices, {6, 12, 24}, {5952, 11968, 24000}},
});

// A size may be given as sold or as reported, which differ by less than a fiftieth.
bool describes(const Geometry& geometry, const GpuKind& kind) {
  const std::int64_t rated = geometry.rated_gib * 1024;
  return model_matches(geometry.model, kind.model) &&
         std::abs(kind.memory.value - rated) <= rated / 50;
}

}  // namespace

std::vector<MigProfile> known_mig_profiles(const GpuKind& kind) {
  const auto* geometry = std::ranges::find_if(
      geometries, [&](const Geometry& known) { return describes(known, kind); });
  std::vector<MigProfile> profiles;
  if (geometry == geometries.end()) return profiles;
  for (const Cut& cut : geometry->cuts) {
    const std::size_t at = profiles.size();
    MigProfile profile{fmt::format("{}g.{}gb", cut.compute, geometry->named_gb.at(at)),
                       cut.compute,
                       cut.size,
                       {},
                       std::min(Mib{geometry->usable_mib.at(at)}, kind.memory)};
    for (int start = 0; start <= cut.last_start; start += cut.size) profile.starts.push_back(start);
    profiles.push_back(std::move(profile));
  }
  return profiles;
}

std::string read_mig(const Value& value) {
  std::string name = lower(trim(value.as_text()));
  const auto is_count = [](std::string_view part, std::string_view unit) {
    const std::size_t digits = part.find_first_not_of("0123456789");
    return digits > 0 && digits <= 4 && part[0] != '0' && part.substr(digits) == unit;
  };
  const std::size_t point = name.find('.');
  if (!is_count(name.substr(0, point), "g") ||
      (point != std::string::npos && !is_count(name.substr(point + 1), "gb"))) {
    value.fail("is not a MIG profile, such as 1g.10gb, or a size, such as 1g");
  }
  return name;
}

std::string models_with_mig() {
  std::vector<std::string> names;
  names.reserve(geometries.size());
  for (const Geometry& known : geometries)
    names.push_back(fmt::format("{} {}G", known.model, known.rated_gib));
  return join(names, ", ");
}

bool has_mig_profile(const GpuKind& kind, const std::string& wanted) {
  return std::ranges::any_of(kind.mig, [&](const MigProfile& profile) {
    return profile.name == wanted || profile.name.starts_with(wanted + ".");
  });
}

}  // namespace allot
