#pragma once

#include <nlohmann/json.hpp>

#include "accounts/clerk.hpp"
#include "journal/event.hpp"
#include "sim/inquiries.hpp"

namespace allot {

// A replay's clock and its results, and all who are told of its events.
class Recorder {
 public:
  Recorder(const Scenario& scenario, const ReplayOptions& options, const Scheduler& scheduler);
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;

  Time now() const { return now_; }
  void move_clock(Time to);
  // The replay lasts at least until now. A later wake-up at which nothing happens does not count.
  void mark_end();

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
  void record(const char* event, const Target& target);

  Accounts accounts;
  Inquiries inquiries;
  Replay result;

 private:
  void note_outage(std::string_view event, const Target& target);
  std::string why_closed(const Target& gpu) const;

  const Scenario* scenario_;
  const ReplayOptions* options_;
  Time now_;
  Clerk clerk_;
  std::vector<Json> unconfirmed_;  // `account` events since the replay was last known to last
  std::map<Target, const char*> outages_;
};

Tariff tariff_of(const Scenario& scenario);

}  // namespace allot
