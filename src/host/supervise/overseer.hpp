#pragma once

#include <optional>

#include "host/supervise/launch.hpp"

namespace allot {

// What differs between the two that supervise a job: a shepherd, and `allot run`.
class Overseer {
 public:
  Overseer() = default;
  Overseer(const Overseer&) = delete;
  Overseer& operator=(const Overseer&) = delete;
  virtual ~Overseer() = default;

  // Called in each new process of the job, before it touches anything that the job names. It puts
  // the process in the job's cgroup, with the owner's rights, or throws.
  virtual void enclose() = 0;
  // Called in a new process whose output is the job's.
  virtual void lend_output() const {}
  // Whether the command has the caller's terminal and process group.
  virtual bool shares_terminal() const = 0;

  // The descriptor on which the server gives orders. If there is none (-1), it is asked for again
  // in a second.
  virtual int orders() = 0;
  // Called when that is readable. A later order to stop can shorten the grace.
  virtual std::optional<Instruction> take_instruction() = 0;

  // The descriptor on which the job's output arrives, if that must be passed on.
  virtual int output() { return -1; }
  virtual void pass_output() {}

  virtual void reached(RunStage stage) = 0;
};

}  // namespace allot
