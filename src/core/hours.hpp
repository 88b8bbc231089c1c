#pragma once

#include <memory>
#include <string>

#include "core/amounts.hpp"

namespace allot {

struct Opening {
  Time from;
  Time until;
};

// When a node may be used. The core knows no calendar, so this is a pure function of time.
class Hours {
 public:
  Hours() = default;
  Hours(const Hours&) = delete;
  Hours& operator=(const Hours&) = delete;
  virtual ~Hours() = default;

  // The window that has this instant in it, or else the next. No two windows touch.
  virtual Opening window(Time at) const = 0;
  // The longest window of a week in which the clocks do not change.
  virtual Millis longest() const = 0;
};

struct Ownership {
  std::string owner;                   // a user or a group; may be empty
  std::shared_ptr<const Hours> hours;  // null if it is always available
};

// Where a node stands with its owner.
struct Tenure {
  std::string owner;
  std::shared_ptr<const Hours> hours;
  Opening window{{}, end_of_time};  // the present one or, while it is closed, the next
  bool closed = false;
  bool withdrawn = false;
};

}  // namespace allot
