#include "spec/models.hpp"

#include <algorithm>
#include <array>

#include "spec/text.hpp"

namespace allot {
namespace {

struct KnownModel {
  std::string_view name;
  std::int64_t reported_mib;
  std::int64_t rated_gib;
};

// The first match counts, so a variant stands before its family.
constexpr auto known_models = std::to_array<KnownModel>({
    {"A100 80GB", 81920, 80}, {"A100", 40960, 40},     {"H100 NVL", 95830, 94},
    {"H100", 81559, 80},      {"H200", 143771, 141},   {"B200", 183359, 180},
    {"GB200", 189471, 186},   {"A30", 24576, 24},      {"A40", 46068, 48},
    {"A10", 23028, 24},       {"A10G", 23028, 24},     {"L40S", 46068, 48},
    {"L40", 46068, 48},       {"L4", 23034, 24},       {"T4", 15360, 16},
    {"V100 32GB", 32768, 32}, {"V100M32", 32768, 32},  {"V100", 16384, 16},
    {"V100M16", 16384, 16},   {"P100", 16384, 16},     {"A6000", 49140, 48},
    {"RTX 3090", 24576, 24},  {"RTX 4080", 16376, 16}, {"RTX 4090", 24564, 24},
    {"RTX 5090", 32607, 32},
});

// The first match counts here too.
constexpr auto known_watts = std::to_array<std::pair<std::string_view, std::int64_t>>({
    {"A100 PCIe 80GB", 300},
    {"A100 PCIe", 250},
    {"A100", 400},
    {"H100 NVL", 400},
    {"H100 PCIe", 350},
    {"H100", 700},
    {"H200 NVL", 600},
    {"H200", 700},
    {"B200", 1000},
    {"GB200", 1200},
    {"A30", 165},
    {"A40", 300},
    {"A10", 150},
    {"A10G", 300},
    {"L40S", 350},
    {"L40", 300},
    {"L4", 72},
    {"T4", 70},
    {"V100 PCIe", 250},
    {"V100", 300},
    {"V100M32", 300},
    {"V100M16", 300},
    {"P100 PCIe", 250},
    {"P100", 300},
    {"A6000", 300},
    {"RTX 3090 Ti", 450},
    {"RTX 3090", 350},
    {"RTX 4080", 320},
    {"RTX 4090", 450},
    {"RTX 5090", 575},
});

// A name that was copied from a page may have no-break spaces.
std::vector<std::string> words_of(std::string_view name) {
  return split(replace_all(lower(name), "\u00a0", " "), " -_/()");
}

const KnownModel* find_model(std::string_view model) {
  const auto* found = std::ranges::find_if(
      known_models, [&](const KnownModel& known) { return model_matches(known.name, model); });
  return found == known_models.end() ? nullptr : found;
}

}  // namespace

bool model_matches(std::string_view wanted, std::string_view model) {
  const std::vector<std::string> have = words_of(model);
  const std::vector<std::string> want = words_of(wanted);
  return !want.empty() && std::ranges::all_of(want, [&](const std::string& word) {
    return std::ranges::count(have, word) > 0;
  });
}

Mib known_memory(std::string_view model) {
  const KnownModel* known = find_model(model);
  return {known ? known->reported_mib : 0};
}

Mib rated_memory(const GpuKind& kind) {
  // Drivers differ by a few MiB; a GPU that differs by more is another size of that model.
  constexpr std::int64_t slack = 256;
  const KnownModel* known = find_model(kind.model);
  if (known == nullptr || std::abs(kind.memory.value - known->reported_mib) > slack)
    return kind.memory;
  return std::max(kind.memory, Mib{known->rated_gib * 1024});
}

Watts known_power(std::string_view model) {
  for (const auto& [name, watts] : known_watts) {
    if (model_matches(name, model)) return {watts};
  }
  return {};
}

Watts highest_known_power() {
  return {std::ranges::max(known_watts, {}, [](const auto& known) { return known.second; }).second};
}

}  // namespace allot
