#include <poll.h>
#include <unistd.h>

#include "cli/command.hpp"
#include "host/confine/confinement.hpp"
#include "os/process.hpp"

namespace allot {
namespace {

constexpr useconds_t pause_us = 100'000;

// The main process of the unit that holds the jobs. At shutdown it sees them out.
int keep(const Arguments& arguments) {
  const Fd signals = signal_fd({SIGTERM, SIGINT});
  pollfd told{signals.get(), POLLIN, 0};
  TEMP_FAILURE_RETRY(poll(&told, 1, -1));

  const Cgroup unit = find_cgroup(arguments.operands[0]);
  std::vector<Cgroup> flocks;
  for (const std::string& server : unit.children()) {
    const Cgroup& flock =
        flocks.emplace_back(unit.child(server).child(Confinement::shepherds_name));
    signal_listed([&] { return flock.processes(); }, SIGTERM);
  }
  for (const Cgroup& flock : flocks) {
    while (flock.populated()) usleep(pause_us);
  }
  return 0;
}

}  // namespace

Command keep_command() { return {.name = "keep", .run = keep, .operands = {"CGROUP", 1, 1}}; }

}  // namespace allot
