#pragma once

#include "host/supervise/launch.hpp"

namespace allot {

// How a shepherd hears that the server wants its job stopped.
class StopSource {
 public:
  StopSource() = default;
  StopSource(const StopSource&) = delete;
  StopSource& operator=(const StopSource&) = delete;
  virtual ~StopSource() = default;

  // The descriptor to wait on. If there is none (-1), it is asked for again in a second.
  virtual int fd() = 0;
  // Called when that is readable. Returns the grace, if the job is to stop. A later request can
  // shorten it.
  virtual std::optional<Millis> stop_requested() = 0;
};

enum class Session {
  shared,  // the command has the caller's terminal, standard input and process group
  own,
};

// Runs a launch's replicas as children of this process, and returns when nothing that they started
// is left. The first replica to fail gives the result, and stops the others.
//
// It takes over the calling process, which must have one thread: its folder, umask and signals.
Exit supervise(const Launch& launch, Session session, StopSource& stop_source);

}  // namespace allot
