#include "sim/recorder.hpp"

namespace allot {

Recorder::Recorder(const Scenario& scenario, const ReplayOptions& options,
                   const Scheduler& scheduler)
    : accounts(scheduler, options.accounts ? Accounts::WhyClosed([this](const Target& gpu) {
                 return why_closed(gpu);
               })
                                           : nullptr),
      inquiries(scenario, options),
      scenario_(&scenario),
      options_(&options) {
  result.outcomes.resize(scenario.jobs.size());
  clerk_.set_tariff(tariff_of(scenario));
}

Tariff tariff_of(const Scenario& scenario) {
  return tariff_of(scenario.config.accounting, scenario.rules, scenario.cluster);
}

void Recorder::move_clock(Time to) {
  if (options_->accounts && to > now_) {
    accounts.refresh(now_);
    if (Json event = clerk_.note(accounts, now_, false); !event.is_null())
      unconfirmed_.push_back(std::move(event));
  }
  accounts.pass(to - now_);
  now_ = to;
  // It tells a reader how long the replay lasted.
  if (options_->accounts && to == scenario_->until)
    unconfirmed_.push_back(plain_event(to, "account"));
}

void Recorder::mark_end() {
  result.until = now_;
  result.gpu_seconds = accounts.totals();
  for (const Json& event : std::exchange(unconfirmed_, {})) options_->on_event(event);
}

void Recorder::record(const char* event, const Target& target) {
  mark_end();
  accounts.touch(target.node);
  note_outage(event, target);
  if (options_->on_event)
    options_->on_event(hardware_event(now_, event, scenario_->cluster, target));
}

void Recorder::note_outage(std::string_view event, const Target& target) {
  if (event == "drain") outages_[target] = "drained";
  if (event == "fail") outages_[target] = "failed";
  if (event == "withdraw") outages_[target] = "withdrawn";
  if (event != "resume") return;
  outages_.erase(target);
  if (!target.gpu)
    outages_.erase(outages_.lower_bound(target), outages_.lower_bound({target.node + 1}));
}

std::string Recorder::why_closed(const Target& gpu) const {
  for (const Target& target : {gpu, Target{gpu.node}}) {
    if (const auto found = outages_.find(target); found != outages_.end()) return found->second;
  }
  return "hours";
}

}  // namespace allot
