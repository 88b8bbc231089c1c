#include <nlohmann/json.hpp>

#include "cli/connect.hpp"
#include "cli/output.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

Operands target() {
  return {"TARGET", 1, 1, "this machine's name, or one GPU: its index, NAME:INDEX or its UUID"};
}

Flag reason_flag() { return {"--reason", "TEXT", "Why, for `allot gpus` and the journal"}; }

Json send(const char* route, const Arguments& arguments) {
  Json body{{"target", bytes_to_json(arguments.operands[0])}};
  if (arguments.has("evict")) body["evict"] = true;
  if (const auto reason = arguments.value("reason")) body["reason"] = bytes_to_json(reason->text);
  if (const auto grace = arguments.value("grace")) {
    body["grace"] = format_duration(read_duration(*grace));
    if (!arguments.has("evict"))
      grace->fail("has no effect without --evict: a drain alone stops no job");
  }
  return connect(arguments).post(route, body);
}

int print_outcome(const Json& answer, const char* fate) {
  print_line(cell(answer.at("target")) + " is marked " + cell(answer.at("state")) +
             ": nothing new starts there");
  for (const Json& job : answer.at("jobs")) print_line(job_label(job) + " " + fate);
  return 0;
}

int drain(const Arguments& arguments) {
  return print_outcome(send("/v1/drain", arguments),
                       arguments.has("evict") ? "is being stopped" : "runs on there");
}

int fail(const Arguments& arguments) {
  return print_outcome(send("/v1/fail", arguments), "is being killed");
}

int resume(const Arguments& arguments) {
  const Json answer = send("/v1/resume", arguments);
  const std::string name = cell(answer.at("target"));
  if (answer.contains("cordoned")) {
    print_line(name + (answer.at("changed") ? " is no longer withdrawn" : " was not withdrawn") +
               (answer.at("cordoned") ? ", but is cordoned or not ready" : ""));
    return 0;
  }
  if (const Json state = answer.value("state", Json()); !state.is_null()) {
    print_line(name + " is still " + cell(state));
  } else {
    print_line(name +
               (answer.at("changed") ? " is back in service" : " was not drained or failed"));
  }
  // The server may have reasons of its own, which no order lifts.
  const std::string resumed = answer.at("target");
  for (const Json& gpu : connect(arguments).get("/v1/gpus")) {
    const bool meant =
        resumed.find(':') == std::string::npos || resumed.ends_with(":" + cell(gpu["index"]));
    if (meant && !gpu.at("reason").is_null())
      print_line("GPU " + cell(gpu["index"]) + " is still " + cell(gpu["state"]) + ": " +
                 cell(gpu["reason"]));
  }
  return 0;
}

}  // namespace

Command drain_command() {
  return {
      .name = "drain",
      .help = "Start nothing new on this machine, or on one GPU",
      .run = drain,
      .flags = {{"--evict", "", "Also stop the jobs there, preemptible or not; they wait again"},
                {"--grace", "DURATION", "With --evict: in place of the jobs' own stop_grace"},
                reason_flag(),
                socket_flag()},
      .operands = target()};
}

Command fail_command() {
  return {.name = "fail",
          .help = "Mark hardware as broken: its jobs are killed, and wait again",
          .run = fail,
          .flags = {reason_flag(), socket_flag()},
          .operands = target()};
}

Command resume_command() {
  return {.name = "resume",
          .help = "Put drained, failed or withdrawn hardware back in service",
          .run = resume,
          .flags = {socket_flag()},
          .operands = target()};
}

}  // namespace allot
