#pragma once

#include <functional>
#include <map>

#include "core/scheduler.hpp"
#include "os/timer.hpp"
#include "spec/config.hpp"
#include "telemetry/average.hpp"
#include "telemetry/reading.hpp"
#include "telemetry/scraper.hpp"

namespace allot::telemetry {

// Tells the scheduler what the GPUs and the budgets' meters draw, and which GPUs are throttled.
class PowerFeed {
 public:
  struct Gauge {
    Reading reading;
    std::optional<Mean> draw;
  };
  // Null where no GPU is measured.
  using ReadGauge = std::function<Gauge(const Target&)>;

  explicit PowerFeed(EventLoop& loop) : scraper_(loop), timer_(loop, [] {}) {}

  // Due before each decision. It acts once an interval, and wakes the loop for that.
  void tend(Scheduler& scheduler, const Config& config, Time now, const ReadGauge& read);
  // A line for each meter that cannot be read.
  std::vector<std::string> warnings() const;

 private:
  struct Dial {
    BudgetMeter meter;
    std::optional<double> fresh;  // until it is in the average
    Time read_at;
    Average average;
    std::string error;
  };

  void follow_meters(const Config& config, Time now, PowerNews& news);
  void scrape(Millis timeout);

  std::map<std::string, Dial> dials_;  // by budget
  Time due_;
  Scraper scraper_;
  Timer timer_;
};

}  // namespace allot::telemetry
