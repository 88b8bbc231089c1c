#pragma once

#include <map>
#include <optional>
#include <vector>

#include "host/confine/consumption.hpp"
#include "host/gpu/gauges.hpp"
#include "host/gpu/warden.hpp"
#include "telemetry/monitor.hpp"
#include "telemetry/power_feed.hpp"

namespace allot {

// A server's telemetry, and the findings that come of it. With pretend GPUs it sleeps unless a job
// has a cgroup.
class Observer {
 public:
  Observer(EventLoop& loop, Site& site, Jobs& jobs, Outages& outages, Warden& warden);

  // Due before each decision.
  void feed_scheduler();
  std::vector<std::string> warnings() const { return power_.warnings(); }
  // Due before each commit.
  void tend();
  // Whether a running job, or a crew, has been seen to leave all its GPUs unused for a while. False
  // if unknown.
  bool is_idle(JobId job) const;
  // What has been measured since the last call.
  std::vector<Metered> take_metered() { return gauges_.take_metered(); }

  // REQUIRES: the target is a GPU.
  telemetry::Reading reading_of(const Target& gpu) const;
  telemetry::Reading reading_of(JobId job) const { return monitor_.reading_of(job, date()); }
  Json series_view(JobId job) const;
  const telemetry::Casebook& findings() const { return casebook_; }

 private:
  // Of one attempt of a job, or of a crew.
  struct Subject {
    std::string tag;
    telemetry::IdleClock idle;
    std::optional<Consumption> consumption;
  };
  using Survey = std::map<std::string, Consumption>;  // by tag

  Time date() const { return site_->logbook.since_1970(site_->now()); }
  telemetry::Casebook::Desk desk();
  void record(const char* event, const telemetry::Finding& finding);
  std::vector<const JobRecord*> holders() const;
  void follow_changes();
  void begin_survey();
  void observe(const Survey& survey);
  void add_to_run(const JobRecord& job, const Survey& survey, telemetry::Run& run);

  Site* site_;
  Jobs* jobs_;
  const Outages* outages_;
  const Patrol* patrol_;
  Gauges gauges_;
  telemetry::Casebook casebook_;
  telemetry::Monitor monitor_;
  std::map<JobId, Subject> subjects_;
  std::int64_t events_seen_ = -1;
  bool has_subjects_ = false;
  std::optional<Time> due_;  // when the timer is set for
  bool surveying_ = false;
  std::optional<Survey> survey_;  // until it is tended
  Timer timer_;
  Worker surveyor_;
  telemetry::PowerFeed power_;
};

}  // namespace allot
