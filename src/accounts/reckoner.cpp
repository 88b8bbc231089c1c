#include "accounts/reckoner.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace allot {
namespace {

constexpr std::int64_t lines_at_once = 500;
constexpr std::size_t most_balance_bytes = std::size_t{2} << 20;
constexpr std::size_t most_balances = 200;
constexpr std::array stored_sheets{sheets::models, sheets::nodes, sheets::users, sheets::stages};

std::string retired_name(const std::string& sheet) { return sheet + " retired"; }

Sheet read_sheet(const std::optional<std::string>& stored) {
  return stored ? sheet_from_json(Json::parse(*stored)) : Sheet{};
}

}  // namespace

Reckoner::Reckoner(Store& store, bool by_job)
    : store_(&store),
      by_job_(by_job),
      pruned_before_{std::stoll(store.state(pruned_state).value_or("0"))},
      stages_(by_job) {}

Time Reckoner::nearest(Time t) const {
  return t >= pruned_before_ ? t : store_->last_sheet(sheets::nodes, t).value_or(Time{});
}

void Reckoner::skip_towards(Time t) {
  const std::optional<Time> at = store_->last_sheet(fold_sheet, t);
  // No balance has the sheet of jobs, so once that is begun it must see every event.
  if (!at || (now_ && (by_job_ || *at <= *now_))) return;
  const Json saved = Json::parse(store_->sheet(fold_sheet, *at).value_or(""));
  events_ = {Log::events, saved.at("events")};
  accounts_ = {Log::accounts, saved.at("accounts")};
  gpus_.load(saved.at("gpus"), *at);
  stages_.load(saved.at("stages"));
  for (const char* name : stored_sheets) sums_[name] = read_sheet(store_->sheet(name, *at));
  now_ = loaded_at_ = *at;
}

std::optional<Time> Reckoner::next_time(Cursor& cursor) {
  if (cursor.ahead.empty()) {
    std::ranges::move(store_->lines(cursor.log, cursor.seq, lines_at_once),
                      std::back_inserter(cursor.ahead));
  }
  if (cursor.ahead.empty()) return std::nullopt;
  return std::max(cursor.ahead.front().t, now_.value_or(Time{}));
}

std::optional<Time> Reckoner::next_time() {
  const Time next = std::min(next_time(events_).value_or(end_of_time),
                             next_time(accounts_).value_or(end_of_time));
  return next == end_of_time ? std::nullopt : std::optional(next);
}

// Neither fold needs the other's log, so the two are not merged.
void Reckoner::apply_before(Time t) {
  const auto follow = [&](Cursor& cursor, auto& fold) {
    for (Time last; next_time(cursor).value_or(t) < t; cursor.ahead.pop_front()) {
      last = std::max(last, next_time(cursor).value_or(last));
      fold.apply(Json::parse(cursor.ahead.front().text), last, sums_);
      cursor.seq = cursor.ahead.front().seq;
      ++applied_;
    }
  };
  follow(events_, stages_);
  follow(accounts_, gpus_);
}

void Reckoner::settle(Time t) {
  gpus_.settle(t, sums_);
  stages_.settle(t, sums_);
  now_ = t;
}

Sheet Reckoner::sheet_at(const std::string& name, Time t, bool through) {
  const std::optional<std::string> stored = store_->sheet(name, t);
  if (t < pruned_before_ || (stored && !through)) return with_retired(name, read_sheet(stored), t);
  skip_towards(t);
  apply_before(through ? t + Millis{1} : t);
  settle(t);
  return with_retired(name, sums_[name], loaded_at_);
}

Sheet Reckoner::with_retired(const std::string& name, Sheet sheet, Time balanced) {
  const Time first = first_balance_.value_or(balanced);
  first_balance_ = first;
  const std::string retired = retired_name(name);
  for (std::optional<Time> at = store_->last_sheet(retired, balanced); at && *at > first;
       at = store_->last_sheet(retired, *at - Millis{1})) {
    for (const auto& [key, figures] : read_sheet(store_->sheet(retired, *at)))
      add(sheet[key], figures);
  }
  return sheet;
}

// An autoscaler makes up names without end. The rows of a node that has left are therefore stored
// once more, on a sheet of their own, and are in no later balance.
void Reckoner::retire_departed(Balance& made) {
  for (const char* name : {sheets::nodes, sheets::stages}) {
    Sheet retired;
    std::erase_if(sums_[name], [&](const auto& row) {
      const std::string& node = row.first.at(0);
      const bool departed = !node.empty() && !gpus_.knows(node) && !stages_.has_jobs_on(node);
      if (departed) retired.insert(row);
      return departed;
    });
    if (!retired.empty()) made.sheets[retired_name(name)] = dump(sheet_to_json(retired));
  }
}

Balance Reckoner::balance(Time t, bool whole, bool lasting) {
  settle(t);
  Balance made{t, lasting, {{sheets::models, dump(sheet_to_json(sums_[sheets::models]))}}};
  if (!whole) return made;
  applied_ = 0;
  if (lasting) retire_departed(made);
  for (const char* name : stored_sheets) made.sheets[name] = dump(sheet_to_json(sums_[name]));
  made.sheets[fold_sheet] = dump({{"events", events_.seq},
                                  {"accounts", accounts_.seq},
                                  {"gpus", gpus_.save()},
                                  {"stages", stages_.save()}});
  return made;
}

// A balance is made only once a later line stands in the journal, so none can come before it.
std::vector<Balance> Reckoner::next_balances(const Calendar& calendar) {
  skip_towards(end_of_time);
  const Time stored = store_->last_sheet(sheets::models, end_of_time).value_or(Time{});
  Time hour = calendar.next_hour(now_.value_or(Time{}));
  std::vector<Balance> made;
  for (std::size_t bytes = 0; bytes < most_balance_bytes && made.size() < most_balances;) {
    const std::optional<Time> next = next_time();
    if (!next) break;
    const std::size_t before = made.size();
    if (*next >= hour) {
      const bool daily = calendar.begins_day(hour);
      if (hour > stored) made.push_back(balance(hour, daily, daily));
      hour = calendar.next_hour(hour);
    } else if (applied_ >= lines_per_balance && *next > stored) {
      made.push_back(balance(*next, true, false));
    } else {
      apply_before(*next + Millis{1});
      now_ = next;
    }
    if (made.size() == before) continue;
    for (const auto& [name, text] : made.back().sheets) bytes += text.size();
  }
  return made;
}

}  // namespace allot
