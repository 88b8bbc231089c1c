#pragma once

#include <nlohmann/json.hpp>

#include "accounts/report.hpp"

// What the reports share. Each of them has a file.
namespace allot::reports {

// The span of a journal that a report is about. It can be read once.
class Span {
 public:
  // A part of the span, with what was counted in it.
  struct Period {
    Json label;  // the fields that name it
    Sheet sheet;
  };

  Span(Store& journal, const ReportQuery& query, const ReportBasis& basis);

  // `from` and `to`, as far as the journal has them, and `seconds`.
  Json extent() const;
  // What was counted in it. `before` is given what had been until then.
  Sheet read(const std::string& sheet, Sheet* before = nullptr);
  // The sheet of models, by "day" or, by "time", in up to about a hundred steps.
  std::vector<Period> read_periods(const std::string& by);

 private:
  std::vector<Time> days() const;
  std::vector<Time> steps() const;

  const ReportBasis* basis_;
  Reckoner reckoner_;
  Time from_;
  Time to_;
};

inline constexpr const char* others = "(others)";

// The user or the queue of a row of the sheet of users, as the audience may know it.
std::string payer_of(const std::vector<std::string>& key, const std::string& by,
                     const Audience& audience);
// A class, with all its causes.
double class_sum(const Figures& figures, const std::string& name);
Figures total_of(const Sheet& sheet);
// Seconds as hours, to a millionth.
Json hours(double seconds);
// Null if none was measured.
Json energy_kwh(const Figures& figures);

Json capacity(Span& span, const std::string& by, const ReportBasis& basis);
Json usage(Span& span, const std::string& by, const ReportBasis& basis);
Json stages(Span& span, const std::string& by, const ReportBasis& basis);
Json owner(Span& span, const std::string& by, const ReportBasis& basis);

}  // namespace allot::reports
