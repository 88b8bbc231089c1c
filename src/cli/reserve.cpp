#include <fmt/format.h>

#include <array>
#include <nlohmann/json.hpp>

#include "cli/connect.hpp"
#include "cli/output.hpp"
#include "os/process.hpp"
#include "spec/instants.hpp"
#include "spec/limits.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

constexpr const char* reservations_route = "/v1/reservations";

void warn_of_obstacles(const Json& reservation) {
  for (const Json& job : reservation.at("in_the_way")) {
    note(
        fmt::format("{} is firm, so it is not evicted, and may still be on the GPUs of reservation "
                    "{} when that begins",
                    job_label(job), cell(reservation.at("id"))));
  }
}

int list_reservations(const Arguments& arguments) {
  const Json reservations = connect(arguments).get(reservations_route);
  if (arguments.has("json")) {
    print_json(reservations);
    return 0;
  }
  Rows rows{{"ID", "QUEUE", "GPUS", "MODELS", "FROM", "UNTIL", "ON"}};
  for (const Json& one : reservations) {
    const auto or_dash = [&](const char* key) {
      return one.at(key).empty() ? "-" : cell(one[key]);
    };
    rows.push_back({cell(one.at("id")), cell(one.at("queue")), cell(one.at("gpus")),
                    or_dash("models"), time_cell(one.at("from")), time_cell(one.at("until")),
                    or_dash("set_aside")});
  }
  print_table(rows);
  for (const Json& one : reservations) warn_of_obstacles(one);
  if (!reservations.empty()) print_pretend_note(reservations[0]);
  return 0;
}

int cancel(const Arguments& arguments, const std::string& id) {
  const std::int64_t number = read_integer({Value::Kind::text, "reservation id", id}, 0, unlimited);
  connect(arguments).post(fmt::format("{}/{}/cancel", reservations_route, number), Json::object());
  return 0;
}

int add(const Arguments& arguments) {
  const std::optional<Value> gpus = arguments.value("gpus");
  const std::optional<Value> until = arguments.value("until");
  if (!gpus || !until) throw InputError("allot reserve needs --gpus and --until");
  // Times are worked out here, where the user's time zone is known.
  const Window window = read_window(arguments.value("from"), *until, {wall_clock_ms()});
  Json body{{"gpus", read_integer(*gpus, 1, limits::count)},
            {"from", format_date_time(window.from)},
            {"until", format_date_time(window.until)}};
  if (const auto queue = arguments.value("queue")) body["queue"] = bytes_to_json(queue->text);
  if (arguments.has("models")) body["models"] = bytes_to_json(arguments.all("models"));
  const Json made = connect(arguments).post(reservations_route, body);
  if (arguments.has("json")) {
    print_json(made);
  } else {
    print_line(cell(made.at("id")));
  }
  warn_of_obstacles(made);
  return 0;
}

int reserve(const Arguments& arguments) {
  const std::vector<std::string>& words = arguments.operands;
  const bool says_list = words.size() == 1 && words[0] == "list";
  const bool says_cancel = words.size() == 2 && words[0] == "cancel";
  if (!words.empty() && !says_list && !says_cancel)
    throw InputError("unexpected " + in_quotes(join(words, " ")) + "; say `list`, or `cancel ID`");
  const bool adds = std::ranges::any_of(std::array{"gpus", "from", "until", "queue", "models"},
                                        [&](const char* key) { return arguments.has(key); });
  if (std::ranges::count(
          std::array{adds, !words.empty(), arguments.has("list"), arguments.has("cancel")}, true) >
      1)
    throw InputError(
        "allot reserve makes a reservation, lists them or cancels one; ask for one of these");
  if (adds) return add(arguments);
  if (const std::optional<Value> id = arguments.value("cancel")) return cancel(arguments, id->text);
  return says_cancel ? cancel(arguments, words[1]) : list_reservations(arguments);
}

}  // namespace

Command reserve_command() {
  return {
      .name = "reserve",
      .help = "Keep GPUs for a queue for a while; list or cancel reservations",
      .run = reserve,
      .flags = {{"--gpus", "COUNT", "How many whole GPUs"},
                {"--from", "TIME",
                 "now, a duration from now (2h), a time of day, or a date and time (default: now)"},
                {"--until", "TIME", "Likewise"},
                {"--queue", "NAME", "The queue, with those below it, that may use them"},
                {"--models", "MODELS", "The GPU models that will do (default: any)", true},
                {"--list", "", "List the reservations, as with no flags"},
                {"--cancel", "ID", "Cancel one"},
                json_flag(),
                socket_flag()},
      .operands = {"WORD", 0, 2, "`list`, or `cancel ID`, in place of those flags"}};
}

}  // namespace allot
