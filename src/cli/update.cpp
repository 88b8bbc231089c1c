#include <nlohmann/json.hpp>

#include "cli/connect.hpp"
#include "cli/job_flags.hpp"
#include "cli/output.hpp"

namespace allot {
namespace {

int update(const Arguments& arguments) {
  Json changes = to_json(job_from_flags(arguments));
  if (changes.empty())
    throw InputError("give what is to change, such as --priority 5 or --time-limit 8h");
  pin_dates(changes);
  const Json job = connect(arguments).post(job_path(arguments.operands[0]) + "/update", changes);
  if (arguments.has("json")) print_json(job);
  return 0;
}

}  // namespace

Command update_command() {
  Command command =
      with_job_flags({.name = "update",
                      .help = "Change a waiting job's keys, or a running one's time limit",
                      .run = update,
                      .flags = {json_flag()},
                      .operands = job_ids()});
  command.takes_command = false;
  // A key that is not given stays as it is, whatever its default.
  for (Flag& flag : command.flags) {
    if (flag.name != "--socket") flag.help = flag.help.substr(0, flag.help.find(" (default: "));
  }
  return command;
}

}  // namespace allot
