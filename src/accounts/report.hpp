#pragma once

#include <set>

#include "accounts/reckoner.hpp"
#include "accounts/tariff.hpp"

// Reports over a span of a journal. docs/reports.md has their fields.
namespace allot {

struct ReportQuery {
  std::string name;  // capacity, usage, stages or owner
  std::string by;
  std::optional<Time> from;
  std::optional<Time> to;
};

// Throws InputError for a report or a key that there is not. Without `by` it has its usual one.
ReportQuery read_report_query(const Value& name, const std::optional<Value>& by);

// The users whom a report may name. The rest are summed as "(others)".
struct Audience {
  bool everyone = true;
  std::set<std::string> users;

  bool sees(const std::string& user) const { return everyone || users.contains(user); }
};

// All that a report needs besides the logs.
struct ReportBasis {
  Calendar calendar;
  Time now;
  Tariff tariff;
  Audience audience;
};

// Throws InputError if the span ends before it begins.
Json make_report(Store& journal, const ReportQuery& query, const ReportBasis& basis);

// `capacity_gpu_seconds`, `gpu_seconds` as a replay's summary has them, and `unavailable` by cause.
Json capacity_figures(const Figures& figures);

}  // namespace allot
