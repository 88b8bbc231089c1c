#include <nlohmann/json.hpp>

#include "cli/connect.hpp"
#include "cli/failure.hpp"
#include "cli/output.hpp"

namespace allot {
namespace {

int why(const Arguments& arguments) {
  const Client client = connect(arguments);
  Json answer = client.get(job_path(arguments.operands[0]) + "/why");
  const std::vector<std::string> tail = log_tail(client, answer);
  if (arguments.has("json")) {
    answer["log_tail"] = tail;
    print_json(answer);
    return 0;
  }
  print_answer(staged_sentence(answer, answer.at("reason")), answer);
  if (const Json deadline = answer.value("deadline", Json()); deadline.is_object()) {
    print_line(cell(deadline.at("message")));
    const Json risk = deadline.value("risk", Json());
    if (!risk.is_null() && cell(deadline["message"]).find("at risk") == std::string::npos)
      print_line("It was warned: " + cell(risk));
  }
  const Json eviction = answer.value("last_eviction", Json());
  if (!eviction.is_null() && eviction.at("message") != answer["reason"])
    print_line("At " + time_cell(eviction.at("at")) + " " + cell(eviction["message"]));
  if (const Json warning = answer.value("warning", Json()); !warning.is_null())
    print_line("It was warned: " + cell(warning));
  for (const std::string& line : quoted_log(tail)) print_line(line);
  if (answer.at("state") == "failed") {
    const std::string advice = advice_on_tasks(client.get(job_path(arguments.operands[0])));
    if (!advice.empty()) print_line(advice);
  }
  print_pretend_note(answer);
  return 0;
}

}  // namespace

Command why_command() {
  return {.name = "why",
          .help = "Say why a job waits and what would start it, or how it ended",
          .run = why,
          .flags = {json_flag(), socket_flag()},
          .operands = job_ids()};
}

}  // namespace allot
