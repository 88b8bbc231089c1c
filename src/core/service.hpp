#pragma once

namespace allot {

// How many replicas a service should ask for next. Each request for replicas is a job of its own to
// the scheduler, so it takes its place in the order and may evict like any other.
struct ServiceLoad {
  int replicas = 0;  // ready, starting or asked for
  int waiting = 0;   // requests that no replica has begun
  int least = 1;     // it wakes with so many, which start together
  int most = 1;
  bool sleeps = true;  // or else it always wants all its replicas

  // Call it until it returns zero. A replica takes time to start, so one is added only for a line
  // that is longer than those it has can take in their next turn.
  int more() const {
    if (replicas < least) return waiting > 0 || replicas > 0 || !sleeps ? least - replicas : 0;
    return replicas < most && (waiting > replicas || !sleeps) ? 1 : 0;
  }
};

}  // namespace allot
