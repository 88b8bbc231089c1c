#pragma once

#include <deque>
#include <unordered_map>
#include <vector>

#include "kube/driver/sickbay.hpp"
#include "telemetry/monitor.hpp"
#include "telemetry/power_feed.hpp"

namespace allot::kube {

// A cluster's telemetry, and the findings that come of it. In each round another thread fetches and
// reads the exporters' pages; then the nodes and the gangs are gone through, a slice at a time.
class Observer {
 public:
  Observer(EventLoop& loop, Scene& scene, PodEvictor& evictor);

  // Due in each pass while the table is good. Returns when it is next due.
  std::optional<Time> tend();
  // Whether a running gang has been seen to leave all its GPUs unused for a while. False if
  // unknown.
  bool is_idle(JobId gang) const;
  // What has been measured since the last call.
  std::vector<Metered> take_metered() { return meter_.take(); }

  // Null if it is stale.
  const Outpost* outpost_of(NodeId node) const;
  // Null if none is matched with that GPU. Each card has at most one GPU index, so sums are right.
  const telemetry::Card* card_of(const Target& gpu) const;
  telemetry::Reading reading_of(const Target& gpu) const;
  // The mean watts over `policy.sustain`: of a GPU, or of all a node's cards. Nothing if it
  // is not being measured.
  std::optional<telemetry::Mean> sustained_draw(const Target& target) const;
  telemetry::Reading reading_of(JobId gang) const;
  Json series_view(JobId gang) const;
  const telemetry::Casebook& findings() const { return casebook_; }
  const Sickbay& sickbay() const { return sickbay_; }
  // What an operator should know of the exporters and the webhook.
  std::vector<std::string> warnings() const;

 private:
  struct Page {
    std::string node;
    std::vector<telemetry::Card> cards;
    std::string error;
    Millis uptime;  // when it came
  };
  struct Idleness {
    std::string tag;
    telemetry::IdleClock clock;
    Time known_at;  // when all its GPUs' use last was
    bool warned = false;
    bool told_of_limits = false;
  };

  telemetry::Casebook::Desk desk();
  void record(const char* event, const telemetry::Finding& finding);
  void feed_scheduler();
  telemetry::PowerFeed::Gauge gauge_of(const Target& gpu) const;
  void begin_round();
  // Returns whether it has more to do.
  bool step();
  void take(Page page);
  void observe(Gang& gang);
  telemetry::Run run_of(const Gang& gang) const;
  void mind_idleness(Gang& gang, const telemetry::Run& run);
  void end_round();
  bool runs(JobId gang) const;

  Scene* scene_;
  PodEvictor* evictor_;
  Monitoring settings_;
  telemetry::Casebook casebook_;
  telemetry::Monitor monitor_;
  telemetry::Meter meter_;
  Sickbay sickbay_;
  std::unordered_map<std::string, Outpost> outposts_;  // by node
  std::map<JobId, Idleness> idleness_;
  Time next_round_;
  bool in_round_ = false;
  std::deque<Page> pages_;
  JobId last_gang_ = 0;  // that this round has seen to
  std::size_t warnings_noted_ = 0;
  telemetry::Scraper scraper_;
  telemetry::PowerFeed power_;
};

}  // namespace allot::kube
