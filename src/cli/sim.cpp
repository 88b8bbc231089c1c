#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "api/built_in.hpp"
#include "cli/output.hpp"
#include "cli/progress_bar.hpp"
#include "cli/sim_words.hpp"
#include "sim/fill.hpp"
#include "sim/film.hpp"
#include "sim/inquiries.hpp"
#include "sim/summary.hpp"
#include "spec/document.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

Scenario load(const Arguments& arguments, const std::vector<std::string>& file) {
  if (file.empty() && !arguments.has("nodes"))
    throw InputError("allot sim needs SCENARIO, or --nodes");
  const Value document = file.empty() ? Value{} : read_document(file[0]);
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

std::ofstream open_output(const Arguments& arguments, const Value& path) {
  for (const auto& inputs : {arguments.operands, arguments.all("nodes"), arguments.all("jobs"),
                             arguments.all("versus")}) {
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

void check_outputs(const Arguments& arguments) {
  for (const auto& [key, needed] : {std::pair("versus", "html"), std::pair("accounts", "events")}) {
    if (arguments.has(key) && !arguments.has(needed))
      throw InputError(flag_for(key) + " goes with " + flag_for(needed));
  }
  const std::optional<Value> html = arguments.value("html");
  if (html && (html->text == "-" || arguments.all("events") == arguments.all("html")))
    html->fail("is not a file of its own");
  const std::optional<Value> events = arguments.value("events");
  for (const char* other : {"json", "why"}) {
    if (events && events->text == "-" && arguments.has(other))
      events->fail("and " + flag_for(other) + " would both write to standard output");
  }
}

// The other replay of a page: of another scenario if there is such a file, else by another policy.
struct Rival {
  std::string file;
  Scenario scenario;
  PolicyName policy;
};

std::string file_name(const std::vector<std::string>& file) {
  return file.empty() ? "replay" : std::filesystem::path(file[0]).filename().string();
}

std::optional<Rival> load_rival(const Arguments& arguments, PolicyName policy) {
  const std::optional<Value> versus = arguments.value("versus");
  if (!versus) return std::nullopt;
  const bool is_file = versus->text.find_first_of("./") != std::string::npos ||
                       std::filesystem::exists(versus->text);
  const std::vector<std::string> file = is_file ? std::vector{versus->text} : arguments.operands;
  return Rival{file_name(file), load(arguments, file),
               is_file ? policy : read_policy_name(*versus)};
}

// Returns the summary, and adds the views to those of the page.
Json film_for(Json& page, const std::string& file, const Scenario& scenario,
              const ReplayOptions& options) {
  Film made = film(scenario, options);
  Json summary = summarise(scenario, made.replay, options.policy);
  made.views.update({{"file", file}, {"summary", summary}});
  page.push_back(std::move(made.views));
  return summary;
}

int sim(const Arguments& arguments) {
  ReplayOptions options;
  if (const std::optional<Value> policy = arguments.value("policy"))
    options.policy = read_policy_name(*policy);
  const std::optional<Value> events = arguments.value("events");
  const bool events_on_stdout = events && events->text == "-";
  check_outputs(arguments);
  options.accounts = arguments.has("accounts");
  const Scenario scenario = load(arguments, arguments.operands);
  const std::optional<Rival> rival = load_rival(arguments, options.policy);
  for (const std::string& asked : arguments.all("why"))
    options.inquiries.push_back(read_inquiry(Value::of_flag("why", asked), scenario));
  std::vector<Json> answers(options.inquiries.size());
  options.on_answer = [&](std::size_t index, Json answer) { answers[index] = std::move(answer); };

  std::ofstream journal;
  if (events) {
    journal = open_output(arguments, *events);
    options.on_event = [&](const Json& event) { journal << dump(event) << '\n'; };
  }
  const std::optional<Value> html = arguments.value("html");
  std::ofstream page = html ? open_output(arguments, *html) : std::ofstream();
  std::optional<ProgressBar> bar(std::in_place);
  if (!events_on_stdout)
    options.on_progress = [&](std::size_t done, std::size_t total) { bar->show(done, total); };
  Json films;
  Json summary = html ? film_for(films, file_name(arguments.operands), scenario, options)
                      : summarise(scenario, replay(scenario, options), options.policy);
  if (rival)
    film_for(films, rival->file, rival->scenario,
             {.policy = rival->policy, .on_progress = options.on_progress});
  if (html && !(page << standalone_dashboard(films)).flush())
    throw_errno("cannot write " + html->text);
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
  return {.name = "sim",
          .help = "Replay a scenario or a trace through the scheduler",
          .run = sim,
          .flags =
              {{"--jobs", "CSV",
                "Add jobs: a CSV of job keys, an openb pod list or the philly trace", true},
               {"--nodes", "CSV", "Add nodes: a CSV of node keys, or openb's node list", true},
               {"--policy", "NAME",
                "How to place: allot, or a baseline, best-fit or fgd (default: allot)"},
               {"--events", "FILE", "Write the journal there as JSON Lines; - is standard output"},
               {"--accounts", "", "Add the events that allot report --events needs"},
               {"--html", "FILE", "Write the dashboard's views of the replay there, as one page"},
               {"--versus", "POLICY|SCENARIO", "With --html: set that replay beside this one"},
               {"--why", "JOB@TIME", "Say why that job waits then, and what would start it", true},
               {"--fill", "PERCENT",
                "The packing experiment: redraw the jobs until they ask for this much of the GPUs"},
               {"--seed", "NUMBER", "For --fill (default: 1)"},
               json_flag()},
          .operands = {"SCENARIO", 0, 1,
                       "a YAML or JSON file of nodes, jobs, events and expectations"}};
}

}  // namespace allot
