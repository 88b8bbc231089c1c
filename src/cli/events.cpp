#include <cstdio>
#include <nlohmann/json.hpp>

#include "cli/connect.hpp"
#include "cli/output.hpp"
#include "spec/text.hpp"

namespace allot {
namespace {

std::string detail_of(const Json& event) {
  if (event.contains("request")) return cell(event["request"]);
  std::vector<std::string> parts;
  if (event.contains("replicas")) {
    parts.push_back(event.contains("namespace") ? "on " + nodes_cell(event["replicas"])
                                                : "on GPUs: " + gpus_cell(event["replicas"]));
  }
  if (event.contains("reason"))
    parts.push_back(event["reason"] == "exit" ? "exit " + cell(event.at("exit_code"))
                                              : cell(event["reason"]));
  for (const char* key : {"for", "rule", "node", "gpu", "reservation", "queue", "gpus", "from",
                          "until", "config", "token", "user"}) {
    if (event.contains(key)) parts.push_back(key + (" " + cell(event[key])));
  }
  return join(parts, ", ");
}

int events(const Arguments& arguments) {
  const Client client = connect(arguments);
  Rows rows{{"TIME", "EVENT", "ID", "NAME", "BY", "DETAIL"}};
  client.get_all("/v1/events?", "seq", [&](const Json& event) {
    if (arguments.has("json")) {
      std::puts(dump(event).c_str());
    } else {
      rows.push_back({cell(event["time"]), cell(event["event"]), cell(event.value("id", Json())),
                      cell(event.value("job", Json())), cell(event["actor"]), detail_of(event)});
    }
  });
  if (arguments.has("json")) return 0;
  print_table(rows);
  print_pretend_note(client.get("/v1/server?brief=1"));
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
