#include <unistd.h>

#include <nlohmann/json.hpp>

#include "cli/connect.hpp"

namespace allot {
namespace {

constexpr useconds_t follow_pause_us = 100'000;

void print_new_output(const Client& client, const std::string& job, std::size_t& offset) {
  while (true) {
    const std::string bytes = client.get_bytes(job + "/logs?offset=" + std::to_string(offset));
    if (bytes.empty()) return;
    write_all(STDOUT_FILENO, bytes, "cannot write the output");
    offset += bytes.size();
  }
}

int logs(const Arguments& arguments) {
  const Client client = connect(arguments);
  const std::string job = job_path(arguments.operands[0]);
  std::size_t offset = 0;
  print_new_output(client, job, offset);
  for (bool live = arguments.has("follow"); live;) {
    // The state is read first, so that output written just before the end is not missed.
    live = despite_restarts(restart_patience_seconds,
                            [&] {
                              Json state = client.get(job + "/wait?while=waiting");
                              print_new_output(client, job, offset);
                              return state;
                            })
               .at("ended_at")
               .is_null();
    if (live) usleep(follow_pause_us);
  }
  return 0;
}

}  // namespace

Command logs_command() {
  return {.name = "logs",
          .help = "Print a job's output",
          .run = logs,
          .flags = {{"-f,--follow", "", "Keep printing until the job ends"}, socket_flag()},
          .operands = job_ids()};
}

}  // namespace allot
