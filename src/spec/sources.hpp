#pragma once

#include "spec/config.hpp"

namespace allot {

// Where each of a job's settings came from, in words, unless it is allot's own default. `given` are
// the keys that the job stated itself.
Labels sources_of(const JobSpec& job, const std::vector<std::string>& given, const Config& config);

// For each job key that the view has a value for: that source, or "allot's default".
Json sources_view(const Json& view, const Labels& sources);

}  // namespace allot
