#pragma once

#include <nlohmann/json.hpp>

#include "journal/event.hpp"
#include "sim/inquiries.hpp"

namespace allot {

// A replay's clock and its results, and all who are told of its events.
class Recorder {
 public:
  Recorder(const Scenario& scenario, const ReplayOptions& options, const Scheduler& scheduler)
      : accounts(scheduler),
        inquiries(scenario, options),
        scenario_(&scenario),
        options_(&options) {
    result.outcomes.resize(scenario.jobs.size());
  }

  Time now() const { return now_; }
  void move_clock(Time to) {
    accounts.pass(to - now_);
    now_ = to;
  }

  // The replay lasts at least until now. A later wake-up at which nothing happens does not count.
  void mark_end() {
    result.until = now_;
    result.gpu_seconds = accounts.totals();
  }

  // The fields are a function, because most replays write no journal and some fields take work.
  template <class Fields>
  void record(const char* event, std::size_t job, Fields fields) {
    mark_end();
    if (!options_->on_event && !inquiries.concern(job)) return;
    const Json more = fields();
    if (options_->on_event)
      options_->on_event(make_event(now_, event, scenario_->jobs[job].name, more));
    if (inquiries.concern(job)) inquiries.hear(job, event, more, now_);
  }
  void record(const char* event, std::size_t job) {
    record(event, job, [] { return Json(); });
  }

  // Hardware has left service or come back, by the event of that name.
  void record(const char* event, const Target& target) {
    mark_end();
    accounts.touch(target.node);
    if (options_->on_event)
      options_->on_event(hardware_event(now_, event, scenario_->cluster, target));
  }

  Accounts accounts;
  Inquiries inquiries;
  Replay result;

 private:
  const Scenario* scenario_;
  const ReplayOptions* options_;
  Time now_;
};

}  // namespace allot
