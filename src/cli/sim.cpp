#include <fmt/format.h>

#include <cmath>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "cli/output.hpp"
#include "cli/progress_bar.hpp"
#include "sim/fill.hpp"
#include "sim/inquiries.hpp"
#include "sim/summary.hpp"
#include "spec/answer.hpp"
#include "spec/document.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

Scenario load(const Arguments& arguments) {
  if (arguments.operands.empty() && !arguments.has("nodes"))
    throw InputError("allot sim needs SCENARIO, or --nodes");
  const Value document =
      arguments.operands.empty() ? Value{} : read_document(arguments.operands[0]);
  Scenario scenario = read_scenario(document, arguments.all("nodes"), arguments.all("jobs"));
  const auto has_groups = [](const QueueConfig& queue) { return !queue.people.groups.empty(); };
  if (std::ranges::any_of(scenario.config.queues.all(), has_groups))
    note("a replay has no user database, so it takes every user to be in a queue's `groups`");
  const std::optional<Value> seed = arguments.value("seed");
  if (std::optional<Value> load = arguments.value("fill")) {
    if (load->text.ends_with('%')) load->text.pop_back();
    fill(scenario, read_integer(*load, 1, 10'000),
         static_cast<std::uint64_t>(seed ? read_integer(*seed, 0, UINT32_MAX) : 1));
  } else if (seed) {
    seed->fail("has no effect without --fill: a replay draws nothing at random");
  }
  return scenario;
}

std::ofstream open_journal(const Arguments& arguments, const Value& path) {
  for (const auto& inputs : {arguments.operands, arguments.all("nodes"), arguments.all("jobs")}) {
    for (const std::string& input : inputs) {
      std::error_code absent;
      if (std::filesystem::equivalent(input, path.text, absent))
        path.fail("is an input, and would be overwritten");
    }
  }
  std::ofstream file(path.text == "-" ? "/dev/stdout" : path.text,
                     path.text == "-" ? std::ios::app : std::ios::trunc);
  if (!file) path.fail(std::string("cannot be written: ") + std::strerror(errno));
  return file;
}

// "3 succeeded, 1 waiting", without the zeros.
std::string counts_of(const Json& jobs) {
  std::vector<std::string> parts;
  for (const auto& [state, count] : jobs.items()) {
    if (state != "total" && count != 0) parts.push_back(cell(count) + " " + state);
  }
  return cell(jobs["total"]) + (parts.empty() ? "" : ": " + join(parts, ", "));
}

// "80.0% busy, 20.0% stranded by cpus"
std::string shares_of(const Json& summary) {
  const double all = summary["until"].get<double>() * summary["gpus"]["total"].get<double>();
  std::vector<std::string> parts;
  const auto add = [&](const std::string& name, const Json& seconds) {
    if (seconds.is_number() && seconds > 0)
      parts.push_back(fmt::format("{:.1f}% {}", 100 * seconds.get<double>() / all, name));
  };
  for (const auto& [name, seconds] : summary["gpu_seconds"].items()) add(name, seconds);
  for (const auto& [cause, seconds] : summary["gpu_seconds"]["stranded"].items())
    add("stranded by " + cause, seconds);
  return parts.empty() ? "-" : join(parts, ", ");
}

std::string spread_of(const Json& waits) {
  return fmt::format("mean {}, median {}, 99th percentile {}, longest {}",
                     duration_cell(waits["mean"]), duration_cell(waits["p50"]),
                     duration_cell(waits["p99"]), duration_cell(waits["max"]));
}

void print_summary(const Json& summary) {
  const Json& gpus = summary["gpus"];
  const auto of_all = [&](const Json& some) {
    return fmt::format("{} ({:.2f}%)", cell(some),
                       100 * some.get<double>() / std::max(gpus["total"].get<double>(), 1.0));
  };
  Rows rows{{"Replayed", fmt::format("{} on {} with {}, policy {}", duration_cell(summary["until"]),
                                     count_of(summary["nodes"], "node"),
                                     count_of(gpus["total"], "GPU"), cell(summary["policy"]))},
            {"Jobs", counts_of(summary["jobs"])},
            {"GPUs allocated",
             of_all(gpus["peak"]) + " at the peak, " + of_all(gpus["allocated"]) + " at the end"},
            {"GPU time", shares_of(summary)}};
  if (const Json& waits = summary["wait_seconds"]; !waits.is_null())
    rows.push_back({"Wait to start", spread_of(waits)});
  if (const Json& evictions = summary["evictions"]; evictions["total"] > 0) {
    rows.push_back(
        {"Evictions", fmt::format("{}, of {}; at most {} of one job", cell(evictions["total"]),
                                  count_of(evictions["jobs"], "job"), cell(evictions["most"]))});
  }
  if (const Json& due = summary["deadlines"]; due["total"] > 0) {
    rows.push_back(
        {"Deadlines",
         fmt::format("{} of {} met; {} promised, {} of them on submission; {} broken",
                     cell(due["on_time"]), cell(due["total"]), cell(due["promised"]),
                     cell(due["promised_on_submission"]), count_of(due["broken"], "promise"))});
  }
  if (const Json& requests = summary["requests"]; requests["served"] > 0) {
    rows.push_back(
        {"Requests", fmt::format("{} of {} served, after a wait of: {}", cell(requests["served"]),
                                 cell(requests["total"]), spread_of(requests["wait_seconds"]))});
  }
  if (const std::size_t total = summary["expect"]["total"]; total > 0) {
    rows.push_back({"Expectations",
                    fmt::format("{} of {} met", total - summary["expect"]["unmet"].size(), total)});
  }
  print_table(rows);
}

void print_why(const Json& answer) {
  const auto time = [](const Json& seconds) {
    return format_duration({std::llround(seconds.get<double>() * 1000)});
  };
  const std::string state = answer["state"];
  const bool happened = state == "succeeded" || state == "failed";
  print_line("");
  print_line(fmt::format("At {}, {} {} {}: {}", time(answer["t"]), cell(answer["job"]),
                         happened ? "has" : "is", state, cell(answer["reason"])));
  for (const std::string& line : answer_lines(answer)) print_line("  " + line);
  if (const Json due = answer.value("deadline", Json()); !due.is_null())
    print_line("  " + cell(due["message"]));
  const Json& eviction = answer["last_eviction"];
  if (!eviction.is_null() && eviction["message"] != answer["reason"])
    print_line(fmt::format("  At {} {}", time(eviction["t"]), cell(eviction["message"])));
}

int sim(const Arguments& arguments) {
  ReplayOptions options;
  if (const std::optional<Value> policy = arguments.value("policy"))
    options.policy = read_policy_name(*policy);
  const std::optional<Value> events = arguments.value("events");
  const bool events_on_stdout = events && events->text == "-";
  for (const char* other : {"json", "why"}) {
    if (events_on_stdout && arguments.has(other))
      events->fail("and " + flag_for(other) + " would both write to standard output");
  }
  const Scenario scenario = load(arguments);
  for (const std::string& asked : arguments.all("why"))
    options.inquiries.push_back(read_inquiry(Value::of_flag("why", asked), scenario));
  std::vector<Json> answers(options.inquiries.size());
  options.on_answer = [&](std::size_t index, Json answer) { answers[index] = std::move(answer); };

  std::ofstream journal;
  if (events) {
    journal = open_journal(arguments, *events);
    options.on_event = [&](const Json& event) { journal << dump(event) << '\n'; };
  }
  std::optional<ProgressBar> bar(std::in_place);
  if (!events_on_stdout)
    options.on_progress = [&](std::size_t done, std::size_t total) { bar->show(done, total); };
  Json summary = summarise(scenario, replay(scenario, options), options.policy);
  if (!answers.empty()) summary["why"] = answers;
  bar.reset();
  if (events && !journal.flush()) throw_errno("cannot write " + events->text);

  if (arguments.has("json")) {
    print_json(summary);
  } else if (!events_on_stdout) {
    print_summary(summary);
    for (const Json& answer : answers) print_why(answer);
  }
  for (const Json& unmet : summary["expect"]["unmet"]) note(unmet);
  return summary["expect"]["unmet"].empty() ? 0 : 1;
}

}  // namespace

Command sim_command() {
  return {
      .name = "sim",
      .help = "Replay a scenario or a trace through the scheduler",
      .run = sim,
      .flags =
          {{"--jobs", "CSV", "Add jobs: a CSV of job keys, an openb pod list or the philly trace",
            true},
           {"--nodes", "CSV", "Add nodes: a CSV of node keys, or openb's node list", true},
           {"--policy", "NAME",
            "How to place: allot, or a baseline, best-fit or fgd (default: allot)"},
           {"--events", "FILE", "Write the journal there as JSON Lines; - is standard output"},
           {"--why", "JOB@TIME", "Say why that job waits then, and what would start it", true},
           {"--fill", "PERCENT",
            "The packing experiment: redraw the jobs until they ask for this much of the GPUs"},
           {"--seed", "NUMBER", "For --fill (default: 1)"},
           json_flag()},
      .operands = {"SCENARIO", 0, 1, "a YAML or JSON file of nodes, jobs, events and expectations"},
      .planned_flags = {"--html"}};
}

}  // namespace allot
