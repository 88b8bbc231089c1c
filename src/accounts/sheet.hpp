#pragma once

#include <map>
#include <string>
#include <vector>

#include "spec/json.hpp"

namespace allot {

// Amounts by name. What has never been counted is absent, which is not the same as zero.
using Figures = std::map<std::string, double>;
// Sums that only grow, so those of any span of time are the difference of two sheets.
using Sheet = std::map<std::vector<std::string>, Figures>;
using Sheets = std::map<std::string, Sheet>;

// Their names, and what their rows are by.
namespace sheets {
inline constexpr const char* models = "models";  // model
inline constexpr const char* nodes = "nodes";    // node
inline constexpr const char* users = "users";    // user, queue, model
inline constexpr const char* stages = "stages";  // node, "alone" or "beside"
inline constexpr const char* jobs = "jobs";      // id, name, user, queue; it is never stored
}  // namespace sheets

void add(Figures& sum, const Figures& more);
// Zero if it is absent.
double figure(const Figures& figures, const std::string& name);
// Without what has not grown.
Sheet growth(const Sheet& before, Sheet after);

Json sheet_to_json(const Sheet& sheet);
Sheet sheet_from_json(const Json& json);

}  // namespace allot
