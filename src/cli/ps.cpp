#include <sys/ioctl.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "cli/connect.hpp"
#include "cli/output.hpp"
#include "spec/job.hpp"
#include "spec/text.hpp"

namespace allot {
namespace {

// Whichever of its keys for GPUs a job or a role states; null if none.
Json gpus_in(const Json& keys) {
  for (const char* key : gpu_keys) {
    if (Json value = keys.value(key, Json()); !value.is_null()) return value;
  }
  return nullptr;
}

// "1g-7g" or "2-8 x 1". The sizes come smallest first.
std::string sizes_cell(const Json& job, const Json& speeds) {
  const std::string least = speeds.begin().key();
  const std::string most = std::prev(speeds.end()).key();
  const std::string range = least == most ? most : least + "-" + most;
  return most.find('g') == std::string::npos ? range + " x " + cell(gpus_in(job)) : range;
}

// "2", "16Gi", "1g.10gb", "4 x 1", "2-4 x 1", or for roles "0 + 3 x 1".
std::string request_cell(const Json& job) {
  if (const Json speeds = job.value("speeds", Json()); !speeds.empty())
    return sizes_cell(job, speeds);
  const bool sleeps = !job.value("sleep_after", Json()).is_null();
  const Json roles = job.value("roles", Json());
  std::vector<std::string> parts;
  for (const Json& part : roles.is_null() ? Json::array({job}) : roles) {
    const Json own = gpus_in(part);
    const Json least = sleeps ? Json(0) : part.value("min_replicas", Json());
    const Json& most = part.at("replicas");
    const std::string range = least.is_null() || least == most ? "" : cell(least) + "-";
    parts.push_back((most == 1 ? "" : range + cell(most) + " x ") +
                    cell(own.is_null() ? gpus_in(job) : own));
  }
  return join(parts, " + ");
}

// "running (2 run, 90 wait, 7 done, 1 failed)"
std::string tasks_cell(const Json& tasks) {
  std::vector<std::string> counts;
  for (const auto& [key, word] : {std::pair("running", " run"),
                                  {"waiting", " wait"},
                                  {"succeeded", " done"},
                                  {"failed", " failed"},
                                  {"cancelled", " cancelled"}}) {
    if (tasks.at(key) != 0) counts.push_back(cell(tasks[key]) + word);
  }
  return " (" + join(counts, ", ") + ")";
}

std::vector<std::string> row_for(const Json& job) {
  std::string state = job.at("state");
  // How another user's job ended is not shown.
  if (const Json tasks = job.value("tasks", Json()); tasks.is_object()) {
    state += tasks_cell(tasks);
  } else if (!job.at("end_reason").is_null() &&
             (state == "failed" || job["end_reason"] == "time_limit")) {
    state +=
        " (" +
        (job["end_reason"] == "exit" ? "exit " + cell(job["exit_code"]) : cell(job["end_reason"])) +
        ")";
  }
  if (job.value("at_risk", Json()) == true && job["end_reason"].is_null()) state += " (at risk)";
  return {id_cell(job),
          cell(job.at("name")),
          cell(job.at("user")),
          cell(job.at("queue")),
          state,
          request_cell(job),
          placement_cell(job),
          duration_cell(job.at("waited_seconds")),
          duration_cell(job.at("ran_seconds"))};
}

struct Listing {
  Rows rows{{"ID", "NAME", "USER", "QUEUE", "STATE", "GPUS", "ON", "WAITED", "RAN"}};
  Json jobs = Json::array();  // only for --json
};

Listing list(const Client& client, const Arguments& arguments) {
  Listing listing;
  const std::optional<Value> user = arguments.value("user");
  const std::optional<Value> queue = arguments.value("queue");
  const std::set<std::string> queues =
      queue ? queues_from(client, *queue) : std::set<std::string>();
  client.get_all(arguments.has("all") ? "/v1/jobs?all=1&" : "/v1/jobs?", "id",
                 [&](const Json& job) {
                   if (user.has_value() && job.at("user") != user->text) return;
                   if (!queues.empty() && !queues.contains(cell(job.at("queue")))) return;
                   if (arguments.has("json")) listing.jobs.push_back(job);
                   // Its array's row counts it.
                   if (!is_unstarted_task(job)) listing.rows.push_back(row_for(job));
                 });
  return listing;
}

void print(const Client& client, const Arguments& arguments, const Listing& listing) {
  if (arguments.has("json")) {
    print_json(listing.jobs);
  } else {
    print_table(listing.rows);
    print_pretend_note(client.get("/v1/server?brief=1"));
  }
}

// A terminal is drawn afresh each second. Anything else gets a new list when more than the times
// has changed.
[[noreturn]] void watch(const Client& client, const Arguments& arguments) {
  winsize screen{};
  for (Rows shown;; sleep(1)) {
    Listing listing;
    despite_restarts(restart_patience_seconds, [&] {
      listing = list(client, arguments);
      return Json();
    });
    Rows states = listing.rows;
    for (std::vector<std::string>& row : states) row.resize(row.size() - 2);
    if (!arguments.has("json") && ioctl(STDOUT_FILENO, TIOCGWINSZ, &screen) == 0) {
      std::fputs("\033[H\033[2J", stdout);
      const std::size_t room = screen.ws_row > 4 ? screen.ws_row - 3U : SIZE_MAX;
      if (const std::size_t all = listing.rows.size(); all > room) {
        listing.rows.resize(room);
        listing.rows.push_back({"...", std::to_string(all - room) + " more"});
      }
    } else if (std::exchange(shown, states) == states) {
      continue;
    }
    print(client, arguments, listing);
    if (std::fflush(stdout) != 0) throw_errno("cannot write the output");
  }
}

int ps(const Arguments& arguments) {
  const Client client = connect(arguments);
  if (arguments.has("watch")) watch(client, arguments);
  print(client, arguments, list(client, arguments));
  return 0;
}

}  // namespace

Command ps_command() {
  return {.name = "ps",
          .help = "List the waiting and running jobs",
          .run = ps,
          .flags = {{"-a,--all", "", "Include jobs that have ended"},
                    {"-w,--watch", "", "Keep the list up to date, until Ctrl-C"},
                    {"--user", "USER", "Only this user's; on Kubernetes, this namespace's"},
                    {"--queue", "QUEUE", "Only those in this queue, or in one below it"},
                    json_flag(),
                    socket_flag()}};
}

}  // namespace allot
