// The table of targets, and libFuzzer's way into the one that ALLOT_FUZZ names.

#include "targets.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>

namespace allot::fuzz {
namespace {

constexpr auto all = std::to_array<Target>({
    {"units", units},
    {"instants", instants},
    {"schedules", schedules},
    {"arrays", arrays},
    {"yaml_jobs", yaml_jobs},
    {"json_jobs", json_jobs},
    {"csv_jobs", csv_jobs},
    {"sbatch", sbatch},
    {"slurm_forms", slurm_forms},
    {"quantities", quantities},
    {"cel", cel},
    {"pages", pages},
    {"framing", framing},
});

const Target& chosen() {
  const char* name = std::getenv("ALLOT_FUZZ");
  const auto* found = std::ranges::find(all, std::string_view(name ? name : ""), &Target::name);
  require(found != all.end(), "ALLOT_FUZZ names a target");
  return *found;
}

}  // namespace

std::span<const Target> targets() { return all; }

void require(bool holds, const std::string& what) {
  if (!holds) throw std::logic_error("it is not so that " + what);
}

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer calls it by this name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  static const Target& target = chosen();
  target.run(std::string(bytes, bytes + size));
  return 0;
}

}  // namespace allot::fuzz
