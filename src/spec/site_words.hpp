#pragma once

#include <string>
#include <vector>

#include "spec/explain.hpp"

namespace allot {

// The parts of a refusal that are about power and owners, for people and for programs.

std::string describe(const PowerShortfall& lack, bool never, const JobLabel& label);
std::string describe(const HoursShortfall& lack, bool never, const Cluster& cluster,
                     const Phrases& phrases);
// "w is outside its hours until 19h, and v is withdrawn by its owner, design"
std::string describe(const std::vector<Absence>& away, const Cluster& cluster,
                     const ClockTime& clock_time);

Json to_json(const PowerShortfall& lack);
Json to_json(const HoursShortfall& lack, const Cluster& cluster);
Json to_json(const std::vector<Absence>& away, const Cluster& cluster);

// What a job is told that must leave a node by the rule `hours` or `withdraw`.
std::string leaving_sentence(const std::string& node, const std::string& rule);

}  // namespace allot
