#include <fcntl.h>
#include <unistd.h>

#include <cstdio>

#include "api/client.hpp"
#include "cli/command.hpp"
#include "cli/output.hpp"

namespace allot {
namespace {

constexpr int bad_input = 2;

// If a standard descriptor were closed, the next socket or journal opened would take its place.
void open_standard_descriptors() {
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd) {
    if (fcntl(fd, F_GETFD) < 0) open("/dev/null", O_RDWR);
  }
}

int run(std::vector<std::string> words) {
  int failure = 1;
  try {
    open_standard_descriptors();
    const std::vector<Command> commands{
        serve_command(),   run_command(),        submit_command(),    ps_command(),
        show_command(),    why_command(),        logs_command(),      wait_command(),
        cancel_command(),  gpus_command(),       queues_command(),    reload_command(),
        drain_command(),   resume_command(),     fail_command(),      withdraw_command(),
        reserve_command(), top_command(),        findings_command(),  token_command(),
        events_command(),  report_command(),     dashboard_command(), check_command(),
        sim_command(),     scenario_command(),   keys_command(),      shepherd_command(),
        keep_command(),    read_output_command()};
    const auto [command, arguments] = parse_command_line(commands, std::move(words));
    if (command == nullptr) return 0;
    failure = command->failure_status;
    const int status = command->run(arguments);
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
      throw_errno("cannot write the output");
    return status;
  } catch (const InputError& error) {
    note(error.what());
    return bad_input;
  } catch (const ApiError& error) {
    note(error.what());
    return error.status == 400 || error.status == 404 ? bad_input : failure;
  } catch (const std::exception& error) {
    note(error.what());
    return failure;
  }
}

}  // namespace
}  // namespace allot

int main(int argc, char** argv) { return allot::run({argv + 1, argv + argc}); }
