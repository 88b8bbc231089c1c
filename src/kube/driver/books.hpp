#pragma once

#include "accounts/keeper.hpp"
#include "accounts/report.hpp"
#include "kube/driver/observer.hpp"

namespace allot::kube {

// A cluster's accounts. They are drawn up at most once a second, and in at most a fiftieth of the
// time, so they lag a change by that much.
class Books {
 public:
  // Comes before this leader journals anything, since it accounts for the time without one.
  Books(EventLoop& loop, Scene& scene, Observer& observer);

  // Due in each pass while the table is good. Returns when it is next due.
  std::optional<Time> tend();
  // Commits all that a report is to see.
  ReportBasis prepare_report();

  Accounts draw_up() const;
  // What one of the scheduler's jobs does with its GPUs.
  Use use_of(JobId job) const;
  Tariff tariff() const;
  EventLoop& loop() const { return *loop_; }

 private:
  Time journal_time() const;
  void write(bool for_report);

  EventLoop* loop_;
  Scene* scene_;
  Observer* observer_;
  std::optional<Keeper> keeper_;
  std::pair<std::uint64_t, std::int64_t> seen_;  // the scene's version, and the journal's length
  std::int64_t losses_ = 0;
  Time written_at_;
  Time rest_until_;
};

}  // namespace allot::kube
