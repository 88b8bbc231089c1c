#pragma once

#include <optional>
#include <vector>

#include "core/amounts.hpp"

namespace allot::telemetry {

struct Mean {
  double value = 0;
  Millis measured;  // for how much of the window there were figures
};

// A mean by time over a window that moves, in some twenty buckets at most, however often it is fed.
class Average {
 public:
  // The value has held for `lasted`, up to now.
  void add(double value, Millis lasted, Time now, Millis window);
  // Nothing if no figure falls in the window.
  std::optional<Mean> over(Millis window, Time now) const;

 private:
  struct Bucket {
    Time began;
    Time ended;
    Millis measured;
    double sum = 0;
  };

  std::vector<Bucket> buckets_;
};

}  // namespace allot::telemetry
