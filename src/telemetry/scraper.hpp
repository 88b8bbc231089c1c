#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "core/amounts.hpp"
#include "os/worker.hpp"

namespace allot::telemetry {

// Fetches pages, many at a time, and has them read, all on a thread of its own. It uses no proxy
// and follows no redirect.
class Scraper {
 public:
  struct Source {
    std::string url;
    // Runs on the scraper's thread, and must own all that it touches. `error` is empty if the page
    // came whole. What it returns runs on the loop, when the round is over.
    std::function<Worker::Sequel(const std::string& page, const std::string& error)> read;
  };

  explicit Scraper(EventLoop& loop) : worker_(loop) {}
  Scraper(const Scraper&) = delete;
  Scraper& operator=(const Scraper&) = delete;
  ~Scraper() { *abandoned_ = true; }

  // Each source has `timeout` to answer, and none is asked once `budget` has passed. Those that
  // failed the last time go last, so they delay no other. REQUIRES: it is not busy.
  void scrape(std::vector<Source> sources, Millis timeout, Millis budget);
  bool busy() const { return busy_; }

 private:
  std::shared_ptr<std::atomic<bool>> abandoned_ = std::make_shared<std::atomic<bool>>();
  std::set<std::string> failed_;  // URLs
  bool busy_ = false;
  Worker worker_;
};

}  // namespace allot::telemetry
