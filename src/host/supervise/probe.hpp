#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "host/supervise/spawn.hpp"
#include "os/fd.hpp"

namespace allot {

inline constexpr std::int64_t never_ms = INT64_MAX;

// A check that is tried again and again, each time in a process of the job. Times are uptimes.
class Probe {
 public:
  struct Result {
    bool passed = false;
    std::string cause;  // of a failure
  };

  Probe(Spawner& spawner, std::function<void()> check, Millis period, Millis patience)
      : spawner_(&spawner), check_(std::move(check)), period_(period), patience_(patience) {}
  Probe(const Probe&) = delete;
  Probe& operator=(const Probe&) = delete;
  ~Probe();

  // The next tries have that replica's environment.
  void aim_at(std::size_t rank) { rank_ = rank; }
  // The tries come sooner at first, since requests are waiting for the result.
  void hurry(std::int64_t since) { hurried_since_ = since; }

  // Begins a try, or cuts one short, if the time has come.
  void tick();
  std::int64_t due() const { return due_; }
  // Takes the end of any child. Returns a result if that was a try.
  std::optional<Result> reaped(pid_t child, int status);

 private:
  Spawner* spawner_;
  std::function<void()> check_;
  Millis period_;
  Millis patience_;
  std::size_t rank_ = 0;
  std::optional<std::int64_t> hurried_since_;
  pid_t trying_ = 0;
  Fd report_;
  std::int64_t began_ = 0;
  std::int64_t due_ = 0;
};

// The checks. Each throws, or ends the process with another status than 0, to fail.
void try_probe(const std::string& probe);
// With $ALLOT_PORT filled in, where no shell would do that.
std::string with_own_port(std::string probe);
void check_folder_size(const std::string& folder, Mib most);

}  // namespace allot
