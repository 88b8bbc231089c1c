#pragma once

#include <deque>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "telemetry/finding.hpp"
#include "telemetry/webhook.hpp"

namespace allot::telemetry {

// The findings that are open, and the latest that have closed. They outlast a restart, as does what
// the webhook has yet to be told.
class Casebook {
 public:
  // What it needs of a driver.
  struct Desk {
    std::function<void(const char* event, const Finding&)> record;
    // State in the journal, by name. What was never kept is null.
    std::function<void(const std::string& name, const Json&)> keep;
    std::function<Json(const std::string& name)> kept;
    std::function<Labels(const std::string& node)> labels_of;
  };

  // The settings may change while it lives.
  Casebook(EventLoop& loop, const Monitoring& settings, Desk desk);

  // If one like it is open, that only takes its `closes_when`.
  void raise(Finding draft, Time now);
  // Does nothing unless it is open.
  void close(const Finding::Key& key, const std::string& because, Time now);
  // Closes each for which `why` has a reason.
  void close_if(const std::function<std::string(const Finding&)>& why, Time now);

  // Due before each commit. Returns whether `announce` is due after it.
  bool save();
  void announce();

  const std::map<Finding::Key, Finding>& open() const { return open_; }
  // By id.
  Json view(bool closed_too, const std::function<bool(const Finding&)>& visible) const;
  const Webhook& webhook() const { return webhook_; }

 private:
  void restore();
  void note_change(const Finding& finding);
  void save_outbox();

  const Monitoring* settings_;
  Desk desk_;
  std::int64_t next_id_ = 1;
  std::map<Finding::Key, Finding> open_;
  std::deque<Finding> closed_;
  bool changed_ = false;
  std::vector<Webhook::Message> untold_;  // until they are committed
  std::int64_t done_when_saved_ = 0;
  Webhook webhook_;
};

}  // namespace allot::telemetry
