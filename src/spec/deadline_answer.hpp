#pragma once

#include <optional>
#include <string>

#include "spec/question.hpp"

namespace allot {

// Where a job stands with its deadline; null if it has none, or the scheduler does not know it.
// `at`, `promised`, `at_risk`, `expected` (its finish at its present size), `earliest` and
// `earliest_in_seconds` (the soonest deadline that could be promised), and all that as a `message`.
// `risk` is for a driver that knows better than the scheduler why a promise is at risk.
Json deadline_answer(const Question& question, JobId id, std::optional<Risk> risk = {});

// "its promised deadline is at risk: it has run past its estimate"
std::string describe(Risk risk);

}  // namespace allot
