#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "telemetry/reading.hpp"

namespace allot::telemetry {

// A GPU, as a page of dcgm-exporter has it.
struct Card {
  // A MIG instance, or all of a GPU that has none.
  struct Part {
    std::string instance;
    std::string profile;         // "1g.5gb"
    double fraction = 1;         // of the GPU's compute
    std::set<std::string> pods;  // "namespace/name"
    Figure load;                 // percent of this part
    Figure memory_used_mib;
    std::optional<bool> active;  // whether any of its engines works
  };

  std::string uuid;
  std::string index;
  std::string model;
  Reading reading;
  std::vector<Part> parts;

  std::optional<std::set<int>> xids;  // the last that it met; empty if it says that there is none
  std::optional<bool> remap_failed;
  Figure uncorrected_errors;

  bool is_cut() const { return !parts.empty() && !parts[0].instance.empty(); }
};

// In the order of their indexes. What the page lacks, or has as one of DCGM's blank values, is
// missing.
std::vector<Card> read_dcgm(std::string_view page);

}  // namespace allot::telemetry
