#include <cmath>
#include <nlohmann/json.hpp>

#include "cli/connect.hpp"
#include "cli/output.hpp"
#include "spec/instants.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

int withdraw(const Arguments& arguments) {
  Json body{{"target", bytes_to_json(arguments.operands[0])}};
  if (const auto reason = arguments.value("reason")) body["reason"] = bytes_to_json(reason->text);
  if (const auto grace = arguments.value("grace"))
    body["grace"] = format_duration(read_duration(*grace));
  const Json answer = connect(arguments).post("/v1/withdraw", body);

  const std::string node = cell(answer.at("target"));
  print_line(node + " is withdrawn: nothing starts there until `allot resume " + node + "`");
  if (answer.at("stopping") == 0) {
    print_line("No job runs there, so it is free now");
    return 0;
  }
  const Millis by = read_instant({Value::Kind::text, "free_by", answer.at("free_by")}, {}, {});
  const Millis left{std::llround(answer.at("free_in_seconds").get<double>() * 1000)};
  print_line(cell(answer.at("stopping")) + (answer.at("stopping") == 1 ? " job is" : " jobs are") +
             " being stopped. It is free by " + format_local_time(by) + ", in at most " +
             format_duration(left));
  return 0;
}

}  // namespace

Command withdraw_command() {
  return {
      .name = "withdraw",
      .help = "Take back a machine that you own: its jobs are stopped, and wait again",
      .run = withdraw,
      .flags = {{"--grace", "DURATION", "The longest that a job may take to stop (default: 5m)"},
                {"--reason", "TEXT", "Why, for `allot gpus` and the journal"},
                socket_flag()},
      .operands = {"NODE", 1, 1, "the machine's name"}};
}

}  // namespace allot
