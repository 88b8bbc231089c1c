#include "accounts/span.hpp"

#include <cmath>

#include "spec/value.hpp"

namespace allot::reports {
namespace {

// Rows by job are folded from the events themselves, so their span is cut short.
constexpr std::int64_t most_events_by_job = 100'000;
constexpr std::int64_t most_steps = 120;

// The accounts may be younger than the journal, and a file may have only a part of either.
Time beginning(Store& journal, const ReportQuery& query, Time now) {
  const auto first = [&](Log log) {
    const std::vector<Store::Line> lines = journal.lines(log, 0, 1);
    return lines.empty() ? now : std::min(lines[0].t, now);
  };
  return std::min(first(Log::accounts), query.name == "stages" ? first(Log::events) : now);
}

Time earliest_by_job(Store& journal, Time to) {
  const std::int64_t after = journal.seq_before(Log::events, to) - most_events_by_job;
  return after > 0 ? journal.lines(Log::events, after, 1).at(0).t : Time{};
}

}  // namespace

Span::Span(Store& journal, const ReportQuery& query, const ReportBasis& basis)
    : basis_(&basis), reckoner_(journal, query.by == "job") {
  if (query.from && query.to && *query.to < *query.from)
    throw InputError("the report would end before it begins");
  const Time begins =
      reckoner_.pruned_before().any() ? Time{} : beginning(journal, query, basis.now);
  to_ = std::clamp(query.to.value_or(basis.now), begins, basis.now);
  from_ = std::clamp(query.from.value_or(Time{}), begins, to_);
  if (query.by == "job") {
    to_ = std::max(to_, reckoner_.pruned_before());
    from_ =
        std::min(std::max({from_, reckoner_.pruned_before(), earliest_by_job(journal, to_)}), to_);
  }
  from_ = reckoner_.nearest(from_);
  to_ = reckoner_.nearest(to_);
}

Json Span::extent() const {
  return {{"from", basis_->calendar.date_time(from_)},
          {"to", basis_->calendar.date_time(to_)},
          {"t", thousandths_to_json(from_.value)},
          {"seconds", thousandths_to_json((to_ - from_).value)}};
}

Sheet Span::read(const std::string& sheet, Sheet* before) {
  const Sheet first = reckoner_.sheet_at(sheet, from_);
  if (before) *before = first;
  return growth(first, reckoner_.sheet_at(sheet, to_, to_ == basis_->now));
}

std::vector<Time> Span::days() const {
  std::vector<Time> ends;
  for (Time t = basis_->calendar.next_day(from_); t < to_; t = basis_->calendar.next_day(t))
    ends.push_back(t);
  return ends;
}

// Steps of an hour or more end where there are balances, and so read no events.
std::vector<Time> Span::steps() const {
  const Millis least{(to_ - from_).value / most_steps};
  const Calendar& calendar = basis_->calendar;
  std::vector<Time> ends;
  if (least * 4 > one_hour || from_ < reckoner_.pruned_before()) {
    const bool daily = least * 4 > one_day || from_ < reckoner_.pruned_before();
    const auto next = [&](Time t) { return daily ? calendar.next_day(t) : calendar.next_hour(t); };
    for (Time t = next(from_); t < to_; t = next(t + least)) ends.push_back(t);
    return ends;
  }
  constexpr std::array<std::int64_t, 9> seconds{1, 2, 5, 10, 30, 60, 120, 300, 900};
  const std::int64_t step = 1000 * *std::ranges::find_if(seconds, [&](std::int64_t one) {
                              return one * 1000 >= least.value;
                            });
  const std::int64_t offset = calendar.origin.value_or(Millis{}).value;
  for (Time t{from_.value + step - (from_.value + offset) % step}; t < to_; t += Millis{step})
    ends.push_back(t);
  return ends;
}

std::vector<Span::Period> Span::read_periods(const std::string& by) {
  std::vector<Time> ends = by == "day" ? days() : steps();
  ends.push_back(to_);
  std::vector<Period> periods;
  Time begins = from_;
  Sheet before = reckoner_.sheet_at(sheets::models, from_);
  for (const Time wanted : ends) {
    const Time end = reckoner_.nearest(wanted);
    if (end <= begins) continue;
    Sheet after = reckoner_.sheet_at(sheets::models, end, end == basis_->now);
    const Calendar& calendar = basis_->calendar;
    periods.push_back(
        {{{by, by == "day" ? Json(calendar.day_of(begins)) : calendar.date_time(begins)},
          {"t", thousandths_to_json(begins.value)},
          {"seconds", thousandths_to_json((end - begins).value)}},
         growth(before, after)});
    before = std::move(after);
    begins = end;
  }
  return periods;
}

// A user's own queue would give their name away.
std::string payer_of(const std::vector<std::string>& key, const std::string& by,
                     const Audience& audience) {
  const std::string& user = key.at(0);
  const std::string& name = by == "queue" ? key.at(1) : user;
  if (key.at(1).empty()) return "(no job)";
  return name == user && !audience.sees(user) ? others : name;
}

double class_sum(const Figures& figures, const std::string& name) {
  double sum = 0;
  for (const auto& [each, amount] : figures) {
    if (each.substr(0, each.find(':')) == name) sum += amount;
  }
  return sum;
}

Figures total_of(const Sheet& sheet) {
  Figures total;
  for (const auto& [key, figures] : sheet) add(total, figures);
  return total;
}

Json hours(double seconds) { return std::round(seconds / 3600 * 1e6) / 1e6; }

Json energy_kwh(const Figures& figures) {
  return figures.contains("joules") ? hours(figures.at("joules") / 1000) : Json();
}

}  // namespace allot::reports
