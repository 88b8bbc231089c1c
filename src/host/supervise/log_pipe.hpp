#pragma once

#include <string>

#include "core/amounts.hpp"
#include "os/fd.hpp"

namespace allot {

// Stands between a job and its log, so that the job cannot fill the server's disk, and is not
// harmed if something else does.
class LogPipe {
 public:
  // This process's output is the log. The pipe belongs to `owner`, who can so open /dev/stdout.
  LogPipe(Mib limit, uid_t owner);

  // Makes the pipe the output and errors of the calling process.
  void attach() const;
  int reading_end() const { return reader_.get(); }
  // Returns whether there was anything.
  bool pass();
  // Passes what is left, and the end of what was held back.
  void finish();

 private:
  Fd reader_;
  Fd writer_;
  Mib limit_;
  std::int64_t room_;
  std::int64_t held_back_ = 0;
  std::string tail_;
};

}  // namespace allot
