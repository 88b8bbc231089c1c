#include <nlohmann/json.hpp>

#include "cli/connect.hpp"
#include "cli/output.hpp"

namespace allot {
namespace {

void print_finding(const Json& finding) {
  print_line("Finding " + cell(finding.at("id")) + " (" + cell(finding.at("kind")) + "), since " +
             time_cell(finding.at("opened_at")) + ": " + cell(finding.at("message")));
  for (const Json& sentence : finding.at("evidence")) print_line("  " + cell(sentence));
  print_line("  Responsible: " + cell(finding.at("responsible")));
  if (finding.at("closed_at").is_null()) {
    print_line("  It closes when " + cell(finding.at("closes_when")) + ".");
  } else {
    print_line("  It closed at " + time_cell(finding["closed_at"]) + ": " +
               cell(finding.at("closed_because")) + ".");
  }
}

int findings(const Arguments& arguments) {
  const bool all = arguments.has("all");
  const Json list = connect(arguments).get(all ? "/v1/findings?all=1" : "/v1/findings");
  if (arguments.has("json")) {
    print_json(list);
    return 0;
  }
  for (const Json& finding : list) print_finding(finding);
  if (list.empty()) {
    print_line(all ? "There are no findings." : "No finding is open.");
  } else {
    print_pretend_note(list[0]);
  }
  return 0;
}

}  // namespace

Command findings_command() {
  return {.name = "findings",
          .help = "List the jobs that are starved or slowed, and the GPUs that are faulty",
          .run = findings,
          .flags = {{"--all", "", "Also the latest that have closed"}, json_flag(), socket_flag()}};
}

}  // namespace allot
