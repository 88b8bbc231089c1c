#include "accounts/keeper.hpp"

#include <unistd.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "journal/event.hpp"

namespace allot {
namespace {

constexpr Millis between_readings{300'000};
constexpr Millis between_readings_for_reports{2000};
constexpr std::int64_t pause_ms = 20;

double to_thousandths(double amount) { return std::round(amount * 1000) / 1000; }

}  // namespace

Keeper::Keeper(EventLoop& loop, Store& store, Millis commit_lag)
    : store_(&store),
      commit_lag_(commit_lag),
      metered_at_(store.last_event_time() - between_readings_for_reports),
      worker_(loop),
      timer_(loop, [] {}),
      due_at_(Calendar{store.origin()}.next_hour(
          store.last_sheet(sheets::models, end_of_time).value_or(Time{}))) {}

void Keeper::append(Json event, Time t) {
  event["time"] = Calendar{store_->origin()}.date_time(t);
  store_->append(t, event, Log::accounts);
}

void Keeper::note(const Accounts& accounts, Tariff tariff, Time now) {
  tariff_ = std::move(tariff);
  // Each day begins with all nodes, so that a part of the log can be read by itself.
  if (now >= next_day_) {
    clerk_ = {};
    next_day_ = Calendar{store_->origin()}.next_day(now);
  }
  clerk_.set_tariff(tariff_);
  if (Json event = clerk_.note(accounts, now, true); !event.is_null())
    append(std::move(event), now);
}

void Keeper::note_downtime(const Accounts& accounts, Time from) {
  Json event = plain_event(from, "account");
  event.update({{"whole", true}, {"waiting", false}, {"nodes", Json::array()}});
  const std::vector<Node>& nodes = accounts.state().cluster().nodes;
  for (NodeId node = 0; node < nodes.size(); ++node) {
    std::vector<Item> items = accounts.items(node);
    for (Item& item : items) {
      if (item.queue.empty()) item = {item.model, "unavailable", "offline", "", "", item.gpus};
    }
    event["nodes"].push_back(node_entry(nodes[node].name, items));
  }
  append(std::move(event), from);
  clerk_ = {};
}

void Keeper::note_gap(Time from) {
  Json event = plain_event(from, "account");
  event["whole"] = true;
  append(std::move(event), from);
  clerk_ = {};
}

void Keeper::note_no_change(Time now) { append(plain_event(now, "account"), now); }

bool Keeper::wants_readings(Time now, bool for_report) const {
  return now - metered_at_ >= (for_report ? between_readings_for_reports : between_readings);
}

void Keeper::note_readings(const std::vector<Metered>& readings, Time now) {
  if (readings.empty()) return;
  metered_at_ = now;
  Json event = plain_event(now, "meter");
  for (const Metered& reading : readings) {
    Json entry{{"node", reading.node},
               {"model", reading.model},
               {"user", reading.user},
               {"queue", reading.queue},
               {"measured", to_thousandths(reading.measured_gpu_seconds)},
               {"used", to_thousandths(reading.used_gpu_seconds)}};
    if (reading.joules) entry["joules"] = to_thousandths(*reading.joules);
    event["readings"].push_back(std::move(entry));
  }
  append(std::move(event), now);
}

void Keeper::roll_up_soon(Time now) {
  roll_at_ = now + commit_lag_;
  timer_.set(commit_lag_.value + pause_ms);
}

void Keeper::roll_up(Time now) {
  roll_at_.reset();
  rolling_ = true;
  const Calendar calendar{store_->origin()};
  due_at_ = calendar.next_hour(now);
  due_after_lines_ = store_->appended() + lines_per_balance / 2;
  worker_.run([this, path = store_->path(), calendar]() -> Worker::Sequel {
    [[maybe_unused]] const int niceness = nice(10);  // of this thread alone
    std::vector<Balance> made;
    try {
      Store store(path);
      made = Reckoner(store).next_balances(calendar);
    } catch (const std::exception&) {
      // Without balances nothing is pruned, and a report meets the same fault and names it.
      made.clear();
    }
    return [this, made] {
      rolling_ = false;
      may_prune_ = true;
      ready_ = made;
    };
  });
}

// The logs are cut at a day's balance, which reports can then begin from.
void Keeper::begin_pruning(Time before) {
  const Calendar calendar{store_->origin()};
  std::optional<Time> cut = store_->last_sheet(fold_sheet, before);
  while (cut && !calendar.begins_day(*cut)) cut = store_->last_sheet(fold_sheet, *cut - Millis{1});
  if (!cut) return;
  if (*cut > Time{std::stoll(store_->state(pruned_state).value_or("0"))}) {
    store_->put_state(pruned_state, std::to_string(cut->value));
    store_->drop_sheets_before(*cut);
  }
  const Json fold = Json::parse(store_->sheet(fold_sheet, *cut).value_or(""));
  pruning_ = {{Log::events, fold.at("events")}, {Log::accounts, fold.at("accounts")}};
}

bool Keeper::tend(Time now, std::optional<Millis> retention) {
  if (!ready_.empty()) {
    for (const Balance& balance : std::exchange(ready_, {})) {
      for (const auto& [name, text] : balance.sheets)
        store_->put_sheet(name, balance.t, balance.lasting && name != fold_sheet, text);
    }
    roll_up_soon(now);
    return true;
  }
  if (roll_at_ && now > *roll_at_) roll_up(now);
  if (rolling_ || roll_at_) return false;
  if (now >= due_at_ || store_->appended() >= due_after_lines_) {
    roll_up_soon(now);
    return false;
  }
  if (retention && std::exchange(may_prune_, false)) begin_pruning(now - *retention);
  if (!retention || pruning_.empty()) return false;
  std::erase_if(pruning_, [&](const auto& log) { return !store_->prune(log.first, log.second); });
  if (!pruning_.empty()) timer_.set(pause_ms);
  return true;
}

}  // namespace allot
