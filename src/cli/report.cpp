#include <nlohmann/json.hpp>

#include "accounts/copy.hpp"
#include "accounts/fits.hpp"
#include "accounts/prospects.hpp"
#include "cli/connect.hpp"
#include "cli/job_flags.hpp"
#include "cli/output.hpp"
#include "cli/report_tables.hpp"
#include "cli/span_flags.hpp"
#include "sim/simulator.hpp"
#include "spec/document.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

Json from_server(const Arguments& arguments, const ReportQuery& query, const Value& job) {
  const Client client = connect(arguments);
  Json report =
      client.get("/v1/reports/" + query.name + "?" + span_query(arguments) + "by=" + query.by);
  if (!job.items.empty()) report["now"]["fit"] = client.post("/v1/fit", to_json(job));
  return report;
}

Json from_events(const Arguments& arguments, ReportQuery query, const Value& file) {
  JournalCopy journal;
  journal.add_file(file.text);
  if (!journal.has_accounts() && query.name != "stages")
    file.fail(
        "has no `account` event that lists all nodes; write it with allot events --json "
        "--accounts, from the beginning of a day, or allot sim --events FILE --accounts");
  std::tie(query.from, query.to) = read_span(arguments, journal.basis().calendar.origin);
  return journal.report(query);
}

Json from_replay(const Arguments& arguments, ReportQuery query, const Value& job) {
  const Scenario scenario =
      read_scenario(read_document(arguments.all("scenario").at(0)), {}, arguments.all("jobs"));
  std::tie(query.from, query.to) = read_span(arguments, std::nullopt);
  std::optional<JobSpec> asked;
  if (!job.items.empty())
    asked = read_queued_job(job, scenario.config, {"user", "", {}, true}, Driver::simulator);
  JournalCopy journal;
  Json now;
  ReplayOptions options{.on_event = [&](const Json& event) { journal.add(event); },
                        .accounts = true};
  options.on_rest = [&](const Rest& rest) {
    const bool is_the_end = rest.until == end_of_time || (query.to && rest.until >= *query.to);
    if (query.name != "capacity" || !is_the_end || !now.is_null()) return;
    rest.accounts->refresh(rest.question.now);
    now = prospects(*rest.accounts);
    if (asked) now["fit"] = replicas_that_fit(rest.question, *asked, false);
  };
  replay(scenario, options);
  Json report = journal.report(query);
  if (!now.is_null()) report["now"] = std::move(now);
  return report;
}

// With none named, the nodes that have an owner, if any has.
void choose_nodes(const std::vector<std::string>& operands, Json& rows) {
  const bool named = operands.size() > 1;
  Json chosen = Json::array();
  for (const Json& row : rows) {
    if (named ? row["node"] == operands[1] || row["owner"] == operands[1] : !row["owner"].is_null())
      chosen.push_back(row);
  }
  if (named && chosen.empty())
    throw InputError(in_quotes(operands[1]) +
                     " is neither a node nor an owner of one in that time");
  if (!chosen.empty()) rows = std::move(chosen);
}

void check_flags(const Arguments& arguments, const ReportQuery& query, const Value& job) {
  if (arguments.has("json") && arguments.has("csv"))
    throw InputError("give --json or --csv, not both");
  if (arguments.has("events") && arguments.has("scenario"))
    throw InputError("give --events or --scenario, not both");
  if (arguments.has("jobs") && !arguments.has("scenario"))
    throw InputError("--jobs goes with --scenario");
  if (arguments.operands.size() > 1 && query.name != "owner")
    throw InputError("unexpected " + in_quotes(arguments.operands[1]) + "; did you mean --by?");
  if (!job.items.empty() &&
      (query.name != "capacity" || arguments.has("events") || arguments.has("csv"))) {
    throw InputError(flag_for(job.items[0].key) +
                     " describes a job for `report capacity` to fit, on a server or in a "
                     "scenario and without --csv");
  }
}

int report(const Arguments& arguments) {
  const ReportQuery query = read_report_query({Value::Kind::text, "report", arguments.operands[0]},
                                              arguments.value("by"));
  const Value job = job_from_flags(arguments);
  check_flags(arguments, query, job);
  Json made;
  if (const std::optional<Value> file = arguments.value("events")) {
    made = from_events(arguments, query, *file);
  } else if (arguments.has("scenario")) {
    made = from_replay(arguments, query, job);
  } else {
    made = from_server(arguments, query, job);
  }
  if (query.name == "owner") choose_nodes(arguments.operands, made.at("rows"));
  if (arguments.has("json")) {
    print_json(made);
  } else {
    (arguments.has("csv") ? print_report_as_csv : print_report)(made);
  }
  return 0;
}

}  // namespace

Command report_command() {
  Command command{
      .name = "report",
      .help = "Say where GPU time went: capacity, usage, stages or owner",
      .run = report,
      .flags = {from_flag(),
                to_flag(),
                {"--by", "KEY",
                 "capacity: model, node, queue, day, time. usage: user, queue, model, day. "
                 "stages: node, job (default: the first)"},
                {"--csv", "", "Print the rows as CSV"},
                json_flag(),
                {"--events", "FILE", "Report on these JSON Lines, and ask no server"},
                {"--scenario", "FILE", "Report on a replay of this; times count from its start"},
                {"--jobs", "CSV", "Add jobs to the scenario", true},
                socket_flag()},
      .operands = {"REPORT", 1, 2,
                   "capacity, usage, stages, or owner with an optional node or owner. With job "
                   "flags, capacity says how many replicas of that job would start now"}};
  for (const std::string& key : fit_keys()) command.flags.push_back(job_flag(*find_job_key(key)));
  return command;
}

}  // namespace allot
