#include <cstdio>
#include <nlohmann/json.hpp>

#include "cli/connect.hpp"
#include "cli/output.hpp"

namespace allot {
namespace {

std::string detail_of(const Json& event) {
  if (event.contains("request")) return cell(event["request"]);
  if (event.contains("replicas")) return "on GPUs: " + gpus_cell(event["replicas"]);
  const std::string reason = event.value("reason", "");
  return reason == "exit" ? "exit " + cell(event.at("exit_code")) : reason;
}

int events(const Arguments& arguments) {
  const Client client = connect(arguments);
  Rows rows{{"TIME", "EVENT", "ID", "NAME", "BY", "DETAIL"}};
  client.get_all("/v1/events?", "seq", [&](const Json& event) {
    if (arguments.has("json")) {
      std::puts(dump(event).c_str());
    } else {
      rows.push_back({cell(event["time"]), cell(event["event"]), cell(event["id"]),
                      cell(event["job"]), cell(event["actor"]), detail_of(event)});
    }
  });
  if (arguments.has("json")) return 0;
  print_table(rows);
  print_pretend_note(client.get("/v1/server"));
  return 0;
}

}  // namespace

Command events_command() {
  return {.name = "events",
          .help = "Print the journal",
          .run = events,
          .flags = {{"--json", "", "Print JSON Lines"}, socket_flag()}};
}

}  // namespace allot
