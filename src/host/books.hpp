#pragma once

#include "accounts/keeper.hpp"
#include "accounts/report.hpp"
#include "host/site.hpp"

namespace allot {

class Host;

// A server's accounts.
class Books {
 public:
  // Comes before anything else is journalled, since it may account for a reboot.
  Books(EventLoop& loop, Site& site);

  // Due before each commit.
  void tend(Host& host);
  // The server is about to stop.
  void close(Host& host);
  // It takes the latest readings, which a report sees once they are committed.
  ReportBasis prepare_report(Host& host);
  const Tariff& tariff() const { return keeper_.tariff(); }

 private:
  Site* site_;
  Keeper keeper_;
};

Accounts draw_up(Host& host);
// What one of the scheduler's jobs does with its GPUs.
Use use_of(Host& host, JobId id);

}  // namespace allot
