#pragma once

#include <optional>
#include <string>

#include "host/supervise/launch.hpp"
#include "os/fd.hpp"

namespace allot {

// The folder through which the server and one attempt's shepherd talk. Either may die at any point.
//
//   control      a FIFO. The shepherd holds it open for reading, from before it exists until it
//                ends, so it is alive exactly while the FIFO has a reader. A grace in
//                milliseconds, as a 64-bit integer, asks it to stop. The complement of a
//                time, which is negative, is the attempt's new limit.
//   launch.json  what to run
//   launched     made, durably, before the command starts
//   stage        how far the job has come; a byte in the FIFO `news` says that it has changed
//   exit.json    blank from the start, so that a full disk loses no result. It is filled,
//                durably, once all the job's processes are gone
class Attempt {
 public:
  explicit Attempt(std::string folder) : folder_(std::move(folder)) {}

  // Starts a shepherd whose output goes to `log`.
  void start(const Launch& launch, const std::string& log) const;
  // For a job whose shepherd is its owner's `allot run`, which can then write `exit.json` alone.
  void open_to(uid_t owner) const;
  // The writing end of `control`, which polls as an error once the shepherd is gone; none if it is.
  Fd connect() const;
  static void give(int control, Instruction order);

  // The reading end of `news`; none if there is no such FIFO.
  Fd listen() const;
  std::optional<RunStage> stage() const;
  void write_stage(RunStage stage) const;

  bool launched() const;
  std::optional<Exit> exit() const;
  void remove() const;
  const std::string& folder() const { return folder_; }
  // Also for an `allot run` whose server is away when its job ends.
  void write_exit(const Exit& ended) const;

  // The shepherd's side: all that `allot shepherd FOLDER` does.
  void shepherd() const;
  static constexpr int control_fd = 3;

 private:
  std::string path(const char* name) const { return folder_ + "/" + name; }

  void create() const;

  std::string folder_;
};

}  // namespace allot
