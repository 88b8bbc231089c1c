#include <filesystem>
#include <nlohmann/json.hpp>
#include <set>

#include "cli/connect.hpp"
#include "cli/job_flags.hpp"
#include "cli/output.hpp"
#include "cli/slips.hpp"
#include "cli/slurm/commands.hpp"
#include "cli/submit_to_cluster.hpp"
#include "spec/document.hpp"
#include "spec/job.hpp"
#include "spec/limits.hpp"
#include "spec/text.hpp"
#include "spec/traces.hpp"

namespace allot {
namespace {

// Before they are all read and sent, which takes long.
void check_count(const std::string& path, std::size_t jobs) {
  if (jobs <= limits::submitted_jobs) return;
  throw InputError(path + ": more than the limit of " + count_of(limits::submitted_jobs, "job") +
                   " at once; a sweep can be one job, with array or params");
}

// One job, a list of them, or a map with `jobs`.
std::vector<Value> read_job_file(const std::string& path) {
  std::vector<Value> jobs;
  const std::string name = lower(path);
  if (name.ends_with(".csv") || name.ends_with(".tsv")) {
    read_job_table(path, [&](const Value& row) {
      jobs.push_back(row);
      check_count(path, jobs.size());
    });
    return jobs;
  }
  if (name.ends_with(".sh") || name.ends_with(".py")) {
    const std::string interpreter = name.ends_with(".py") ? "python " : "bash ";
    throw InputError(path +
                     " is not a job file (YAML, JSON or CSV), and has no #SBATCH line; to run it: "
                     "allot submit -- " +
                     (path.find(' ') == std::string::npos ? interpreter : "") + path);
  }
  const Value document = read_document(path);
  if (document.kind == Value::Kind::text) {
    throw InputError(path +
                     " has neither job keys nor a list of jobs; if it is a table, end its "
                     "name in .csv or .tsv");
  }
  if (document.kind != Value::Kind::map) return document.as_list();
  const Value* list = document.find("jobs");
  if (list == nullptr) return {document};
  document.check_keys({"jobs"});
  return list->as_list();
}

// Flags win over the file, but `--env` adds to the file's.
Json overlay(const Value& file_job, const Value& flags) {
  const JobSpec spec = read_job(flags, read_job(file_job, {}, Driver::server), Driver::server);
  Json job = file_job.kind == Value::Kind::map ? to_json(file_job) : Json::object();
  const auto flagged = [&](const char* key) { return flags.find(key) != nullptr; };
  if (std::ranges::any_of(gpu_keys, flagged)) {
    for (const char* key : gpu_keys) job.erase(key);
  }
  if (flagged("replicas")) job.erase("roles");
  if (flagged("roles")) {
    for (const char* key : {"replicas", "min_replicas"}) job.erase(key);
  }
  job.update(to_json(flags));
  job["env"] = bytes_to_json(spec.env);
  if (spec.params) job["params"] = params_to_json(*spec.params);
  pin_dates(job);
  return job;
}

// Returns the exit status that submitting them would have.
int print_dry_run(const Json& answers, bool as_json) {
  const std::map<std::string, const char*> verdicts{{"starts", "would start"},
                                                    {"evicts", "would start after evictions"},
                                                    {"waits", "would wait"},
                                                    {"rejected", "would be rejected"}};
  if (as_json) {
    print_json(answers.size() == 1 ? answers[0] : answers);
  } else {
    for (const Json& answer : answers) {
      print_answer("this job (" + cell(answer.at("name")) + ") " +
                       verdicts.at(answer.at("outcome")) + ": " + cell(answer.at("reason")),
                   answer);
      print_notes("this job (" + cell(answer["name"]) + ")", answer);
    }
    print_pretend_note(answers[0]);
  }
  const auto rejected = [](const Json& answer) { return answer.at("outcome") == "rejected"; };
  return std::ranges::any_of(answers, rejected) ? 2 : 0;
}

void print_taken(const Json& answer, bool as_json) {
  std::map<JobId, Json> notes;
  for (const Json& told : answer.value("notes", Json::array())) notes[told.at("id")] = told;
  Json jobs = Json::array();
  for (const Json& id : answer.at("ids")) {
    const Json told = notes.try_emplace(id, Json::object()).first->second;
    if (as_json) {
      jobs.push_back({{"id", id},
                      {"deadline", told.value("deadline", Json())},
                      {"offer", told.value("offer", Json())}});
    } else {
      print_line(id.dump());
      print_notes("job " + id.dump(), told);
    }
  }
  if (as_json) print_json(jobs.size() == 1 ? jobs[0] : jobs);
}

bool has_image(const Value& job) { return stated(job, "image") != nullptr; }

// Each is told once, with the line of the first job that has it.
void note_slips(const std::vector<Value>& jobs, const Json& sent) {
  constexpr std::size_t most_slips = 10;
  std::set<std::string> told;
  for (std::size_t index = 0; index < jobs.size() && told.size() < most_slips; ++index) {
    for (const std::string& slip : slips_in(read_job(to_value(sent[index]), {}, Driver::server))) {
      if (told.insert(slip).second) note(jobs[index].origin.prefix() + slip);
    }
  }
}

Json body_for(const std::vector<Value>& jobs, const Value& flags) {
  Json body{{"jobs", Json::array()}};
  for (const Value& job : jobs) body["jobs"].push_back(overlay(job, flags));
  return body;
}

int send(const Client& client, const Arguments& arguments, const std::vector<Value>& jobs,
         Json& body, const Json& submitter) {
  // This machine's variables and folders mean nothing on another.
  if (!client.is_remote()) body["submitter"] = submitter;
  try {
    if (arguments.has("dry_run"))
      return print_dry_run(client.post("/v1/dry-run", body), arguments.has("json"));
    print_taken(client.post("/v1/jobs", body), arguments.has("json"));
  } catch (const ApiError& error) {
    if (!error.index) throw;
    throw InputError(jobs.at(*error.index).origin.prefix() + error.what());
  }
  return 0;
}

// A pipe could not be read a second time, as a job file.
std::optional<slurm::Script> script_in(const std::string& path) {
  if (!std::filesystem::is_regular_file(path)) return std::nullopt;
  const std::string text = read_input_file(path);
  if (!slurm::is_script(text)) return std::nullopt;
  return slurm::read_script(text, path);
}

// The other operands, and the words after `--`, are the script's.
int submit_script(Arguments arguments, const slurm::Script& script) {
  std::vector<std::string> words = arguments.operands;
  std::ranges::move(std::exchange(arguments.command, {}).value_or(slurm::Words()),
                    std::back_inserter(words));
  const Value flags = job_from_flags(arguments);
  const Client client = connect(arguments);
  Value job = to_value(slurm::job_for(client, script.options,
                                      std::filesystem::path(words[0]).filename(), words, &script));
  job.origin.file = std::make_shared<std::string>(printable(words[0]));
  Json body = body_for({job}, flags);
  return send(client, arguments, {job}, body, slurm::submitter_for(script.options));
}

int submit(const Arguments& arguments) {
  if (const auto script =
          arguments.operands.empty() ? std::nullopt : script_in(arguments.operands[0]))
    return submit_script(arguments, *script);
  if (arguments.operands.size() > 1)
    throw InputError("unexpected " + in_quotes(arguments.operands[1]) +
                     "; give one job file, or put -- before the command");
  const Value flags = job_from_flags(arguments);
  if (arguments.operands.empty() && !arguments.command && !has_image(flags))
    throw InputError("give a job file, or a command after --");
  const std::vector<Value> jobs =
      arguments.operands.empty() ? std::vector<Value>(1) : read_job_file(arguments.operands[0]);
  if (jobs.empty()) throw InputError(arguments.operands[0] + " holds no job");
  if (!arguments.operands.empty()) check_count(arguments.operands[0], jobs.size());
  if (has_image(flags) || std::ranges::any_of(jobs, has_image)) {
    if (arguments.has("json") && !arguments.has("dry_run"))
      throw InputError("--json does not go with --image");
    submit_to_cluster(arguments, jobs, flags);
    return 0;
  }
  arguments.forbid({"kubeconfig", "namespace"}, "goes with --image");
  const Client client = connect(arguments);
  Json body = body_for(jobs, flags);
  const int status = send(client, arguments, jobs, body, this_submitter());
  if (status == 0 && !client.is_remote()) note_slips(jobs, body["jobs"]);
  return status;
}

}  // namespace

Command submit_command() {
  return with_job_flags(
      {.name = "submit",
       .help = "Queue a job and print its id",
       .run = submit,
       .flags = {{"--dry-run", "", "Say what would become of the job, and queue nothing"},
                 json_flag(),
                 {"--kubeconfig", "FILE",
                  "With --image: your credentials (default: as for kubectl)"},
                 {"--namespace", "NAME",
                  "With --image: where the Job goes (default: the kubeconfig's)"}},
       .operands = {"FILE", 0, SIZE_MAX,
                    "one job or several, as YAML, JSON or CSV, or a script with #SBATCH lines and "
                    "its arguments; flags apply to each\n"
                    "COMMAND: a program and its arguments, as in: allot submit --gpus 2 -- python "
                    "train.py"}});
}

}  // namespace allot
