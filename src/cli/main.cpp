#include <fcntl.h>
#include <unistd.h>

#include <cstdio>

#include "api/client.hpp"
#include "cli/command.hpp"
#include "cli/output.hpp"
#include "cli/slurm/commands.hpp"

namespace allot {
namespace {

constexpr int bad_input = 2;

// If a standard descriptor were closed, the next socket or journal opened would take its place.
void open_standard_descriptors() {
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd) {
    if (fcntl(fd, F_GETFD) < 0) open("/dev/null", O_RDWR);
  }
}

int run(const std::string& program, std::vector<std::string> words) {
  int failure = 1;
  try {
    open_standard_descriptors();
    if (const std::optional<int> status = slurm::dispatch(program, words)) return *status;
    const auto [command, arguments] = parse_command_line(all_commands(), std::move(words));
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
  } catch (const std::bad_alloc&) {
    note("out of memory");
    return failure;
  } catch (const std::exception& error) {
    note(error.what());
    return failure;
  }
}

}  // namespace

const std::vector<Command>& all_commands() {
  static const std::vector<Command> commands{
      serve_command(),     run_command(),        submit_command(),   ps_command(),
      show_command(),      why_command(),        logs_command(),     wait_command(),
      cancel_command(),    update_command(),     exec_command(),     gpus_command(),
      queues_command(),    reload_command(),     drain_command(),    resume_command(),
      fail_command(),      withdraw_command(),   reserve_command(),  top_command(),
      findings_command(),  token_command(),      events_command(),   report_command(),
      dashboard_command(), check_command(),      backup_command(),   sim_command(),
      scenario_command(),  keys_command(),       slurm_command(),    import_command(),
      eval_command(),      completion_command(), shepherd_command(), keep_command(),
      manual_command(),    read_output_command()};
  return commands;
}

}  // namespace allot

int main(int argc, char** argv) { return allot::run(argv[0], {argv + 1, argv + argc}); }
