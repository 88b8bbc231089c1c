#pragma once

#include "spec/json.hpp"

namespace allot {

// A report of the API, for people and for spreadsheets.
void print_report(const Json& report);
void print_report_as_csv(const Json& report);

}  // namespace allot
