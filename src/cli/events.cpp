#include <cstdio>
#include <deque>
#include <nlohmann/json.hpp>

#include "cli/connect.hpp"
#include "cli/event_filter.hpp"
#include "cli/output.hpp"
#include "cli/span_flags.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

std::string detail_of(const Json& event) {
  if (event.contains("request")) {
    const std::string task =
        event.value("array_id", Json()).is_null() ? "" : "task " + id_cell(event) + ", ";
    return task + "queue " + cell(event.value("queue", Json())) + ", " + cell(event["request"]);
  }
  std::vector<std::string> parts;
  if (event.contains("replicas")) {
    parts.push_back(event.contains("namespace") ? "on " + nodes_cell(event["replicas"])
                                                : "on GPUs: " + gpus_cell(event["replicas"]));
  }
  if (event.contains("reason"))
    parts.push_back(event["reason"] == "exit" ? "exit " + cell(event.at("exit_code"))
                                              : cell(event["reason"]));
  if (event.contains("message")) parts.push_back(cell(event["message"]));
  for (const char* key :
       {"changes", "for", "rule", "node", "gpu", "xid", "causes", "pid", "action", "reservation",
        "queue", "gpus", "from", "until", "config", "token", "user"}) {
    if (event.contains(key)) parts.push_back(key + (" " + cell(event[key])));
  }
  return join(parts, ", ");
}

std::deque<Json> account_events(const Client& client, const Arguments& arguments) {
  std::deque<Json> all;
  if (!arguments.has("accounts")) return all;
  arguments.forbid({"job", "node", "queue"}, "does not apply to --accounts");
  if (!arguments.has("json")) throw InputError("--accounts goes with --json");
  // An empty event tells a reader until when the last of the others is known to hold.
  const std::optional<Time> to = read_span(arguments, Millis{}).second;
  const Json end =
      client.get("/v1/reports/owner?from=" + (to ? format_date_time(std::max(*to, {})) : "now"));
  client.get_all("/v1/accounts?" + span_query(arguments), "seq", [&](const Json& event) {
    all.push_back(event);
    all.back().erase("seq");  // they are numbered apart from the others
  });
  if (all.empty() || all.back()["t"] < end["t"])
    all.push_back({{"t", end["t"]}, {"event", "account"}, {"time", end["from"]}});
  return all;
}

int events(const Arguments& arguments) {
  const Client client = connect(arguments);
  EventFilter filter(client, arguments);
  std::deque<Json> accounts = account_events(client, arguments);
  Rows rows{{"TIME", "EVENT", "ID", "NAME", "BY", "DETAIL"}};
  client.get_all(
      "/v1/events?" + filter.query() + span_query(arguments), "seq", [&](const Json& event) {
        for (; !accounts.empty() && accounts[0]["t"] < event["t"]; accounts.pop_front())
          std::puts(dump(accounts[0]).c_str());
        if (!filter.passes(event)) return;
        if (arguments.has("json")) {
          std::puts(dump(event).c_str());
        } else {
          rows.push_back({cell(event["time"]), cell(event["event"]),
                          cell(event.value("id", Json())), cell(event.value("job", Json())),
                          cell(event["actor"]), detail_of(event)});
        }
      });
  for (const Json& event : accounts) std::puts(dump(event).c_str());
  if (arguments.has("json")) return 0;
  print_table(rows);
  for (const char* key : {"job", "node", "queue"}) {
    if (rows.size() == 1 && arguments.has(key))
      note("no event matches " + flag_for(key) + " " + in_quotes(arguments.all(key).at(0)));
  }
  print_pretend_note(client.get("/v1/server?brief=1"));
  return 0;
}

}  // namespace

Command events_command() {
  return {.name = "events",
          .help = "Print the journal",
          .run = events,
          .flags = {
              {"--job", "ID", "Only that job's and its tasks', or those of the jobs of that name"},
              {"--node", "NAME", "Only that node's, and those of jobs while they are on it"},
              {"--queue", "NAME", "Only those of that queue's jobs, and of the queues below it"},
              from_flag(),
              to_flag(),
              {"--json", "", "Print JSON Lines"},
              {"--accounts", "", "Add the events that allot report --events needs"},
              socket_flag()}};
}

}  // namespace allot
