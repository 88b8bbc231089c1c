#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "spec/job.hpp"
#include "spec/limits.hpp"
#include "spec/mig.hpp"
#include "spec/roles.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

using Words = std::vector<std::string>;
using As = JobKey::Form;

std::string read_path(const Value& value) {
  if (value.as_text().empty()) value.fail("is not a path");
  return value.text;
}

Words read_command(const Value& value) {
  if (value.kind == Value::Kind::text) {
    if (trim(value.as_text()).empty()) value.fail("is not a command");
    return {"sh", "-c", value.text};
  }
  Words words;
  for (const Value& word : value.as_list()) words.push_back(word.as_text());
  if (words.empty() || words[0].empty()) value.fail("names no program");
  return words;
}

void check_variable(const Value& place, const std::string& name) {
  if (name.empty() || name.find_first_of(std::string_view("=\0", 2)) != std::string::npos) {
    place.fail("belongs to no valid variable name");
  }
  if (std::ranges::count(given_variables, name) > 0)
    place.fail("would have no effect: allot sets " + name);
}

Words read_env(const Value& value) {
  Words entries;
  if (value.kind == Value::Kind::map) {
    for (const Value& entry : value.items) {
      check_variable(entry, entry.key);
      entries.push_back(entry.key + "=" + (entry.kind == Value::Kind::null ? "" : entry.as_text()));
    }
    return entries;
  }
  for (const Value& item : value.kind == Value::Kind::list ? value.items : items_of(value, "|")) {
    check_variable(item, read_pair(item).first);
    entries.push_back(item.text);
  }
  return entries;
}

Mib read_gpu_memory(const Value& value) {
  const Mib size = read_size(value);
  if (!size.any()) value.fail("must be above zero; for no GPU use gpus: 0");
  return size;
}

Checkpoint read_checkpoint(const Value& value) {
  const std::string word = lower(trim(value.as_text()));
  if (word == "none") return {};
  if (word == "signal") return {Checkpoint::Kind::signal};
  if (word.find_first_of("0123456789") == std::string::npos)
    value.fail("is not signal, none or a period, such as 30m");
  const Millis period = read_duration(value);
  if (!period.any()) value.fail("must be above zero; for a job that never saves use none");
  return {Checkpoint::Kind::period, period};
}

int read_replicas(const Value& value) {
  return static_cast<int>(read_integer(value, 1, limits::replicas));
}
int read_priority(const Value& value) {
  return static_cast<int>(read_integer(value, INT32_MIN, INT32_MAX));
}

Isolation read_isolation(const Value& value) {
  const std::string word = lower(trim(value.as_text()));
  if (word == "hardware") return Isolation::hardware;
  if (word == "software") return Isolation::software;
  value.fail("is neither hardware nor software");
}

std::optional<Millis> read_time_limit(const Value& value) {
  const std::optional<Millis> limit = read_optional_duration(value);
  if (limit && !limit->any()) value.fail("must be above zero; for no limit use none");
  return limit;
}

std::optional<Millis> read_estimate(const Value& value) {
  const std::optional<Millis> estimate = read_optional_duration(value);
  if (estimate && !estimate->any()) value.fail("must be above zero");
  return estimate;
}

std::string read_script(const Value& value) {
  if (trim(value.as_text()).empty()) value.fail("is not a command");
  return value.text;
}

std::string read_probe(const Value& value) {
  std::string probe(trim(read_script(value)));
  if (probe_kind(probe) == ProbeKind::port) {
    const std::string port(trim(probe.substr(probe.find(':') + 1)));
    if (port.empty() || port.size() > 5 ||
        port.find_first_not_of("0123456789") != std::string::npos || std::stoi(port) < 1 ||
        std::stoi(port) > 65535)
      value.fail("names no port of this machine, as tcp:8000 does");
  }
  return probe;
}

int read_retries(const Value& value) {
  return static_cast<int>(read_integer(value, 0, limits::count));
}

bool read_restart(const Value& value) {
  const std::string word = lower(trim(value.as_text()));
  if (word != "always" && word != "never")
    value.fail("is neither always nor never; to start again only after a failure use retries");
  return word == "always";
}

Json write(const std::string& text) { return text.empty() ? Json() : bytes_to_json(text); }
Json write(const Words& words) { return words.empty() ? Json() : bytes_to_json(words); }
Json write(const Labels& labels) { return labels.empty() ? Json() : Json(labels); }
Json write(int number) { return number; }
Json write(bool answer) { return answer; }
Json write(const std::vector<Role>& roles) { return roles.empty() ? Json() : roles_to_json(roles); }
Json write(MilliGpus gpus) { return thousandths_to_json(gpus.value); }
Json write(Millicores cpus) { return cpus.any() ? thousandths_to_json(cpus.value) : Json(); }
Json write(Mib size) { return size.any() ? Json(format_size(size)) : Json(); }
Json write(Millis duration) { return format_duration(duration); }
Json write(std::optional<Millis> duration) { return duration ? write(*duration) : Json(); }
Json write(const std::vector<Speed>& speeds) {
  return speeds.empty() ? Json() : speeds_to_json(speeds);
}
Json write(std::optional<Deadline> deadline) {
  return deadline ? deadline_to_json(*deadline) : Json();
}
Json write(const Port& port) { return port.number == 0 ? Json() : port_to_json(port); }
Json write(const std::vector<ServiceRequest>& all) {
  return all.empty() ? Json() : requests_to_json(all);
}
Json write(const std::vector<Dependency>& all) { return write(words_of(all)); }
Json write(const Indexes& indexes) { return write(indexes.text()); }
Json write(Isolation level) { return level == Isolation::hardware ? "hardware" : "software"; }
Json write(Checkpoint checkpoint) {
  if (checkpoint.kind == Checkpoint::Kind::period) return write(checkpoint.period);
  return checkpoint.kind == Checkpoint::Kind::signal ? "signal" : "none";
}

template <auto member, auto reader>
constexpr JobKey key(const char* name, const char* type, As form, const char* help,
                     const char* default_value) {
  return {name,
          type,
          form,
          help,
          default_value,
          [](const Value& value, JobSpec& job) { job.*member = reader(value); },
          [](const JobSpec& job) { return write(job.*member); }};
}

template <auto member, auto reader>
constexpr JobKey stage_key(const char* name, const char* type, As form, const char* help) {
  return {name,
          type,
          form,
          help,
          "none",
          [](const Value& value, JobSpec& job) { job.stages.*member = reader(value); },
          [](const JobSpec& job) { return write(job.stages.*member); }};
}

constexpr JobKey for_simulator(JobKey key) {
  key.simulator_only = true;
  return key;
}

using J = JobSpec;
constexpr std::array all_job_keys{
    key<&J::name, read_name>("name", "TEXT", As::text, "What to call the job",
                             "the command's name"),
    key<&J::queue, read_name>("queue", "TEXT", As::text, "The queue that it waits in",
                              "the user's"),
    key<&J::command, read_command>("command", "COMMAND", As::text,
                                   "A program and its arguments as a list, or one line for sh -c",
                                   "required on a server"),
    key<&J::env, read_env>("env", "NAME=VALUE", As::list,
                           "Variables to add to the submitter's environment", "none"),
    key<&J::workdir, read_path>("workdir", "FOLDER", As::text, "Where the command runs",
                                "the submitter's folder"),
    key<&J::output, read_path>("output", "FILE", As::text,
                               "A file for its output and errors, overwritten if it exists; "
                               "relative to workdir; {id} is the job's id",
                               "kept by the server"),
    key<&J::image, read_path>("image", "IMAGE", As::text,
                              "The container image; with it, the job runs on Kubernetes", "none"),
    key<&J::gpus, read_gpus>("gpus", "NUMBER", As::number,
                             "For each replica: 0, a fraction of one GPU (0.25) or whole GPUs",
                             "1"),
    key<&J::gpu_memory, read_gpu_memory>(
        "gpu_memory", "SIZE", As::number,
        "In place of gpus: a share of one GPU with this much memory", "none"),
    key<&J::mig, read_mig>("mig", "PROFILE", As::text,
                           "In place of gpus: a MIG slice, in full (1g.10gb) or by size (1g)",
                           "none"),
    key<&J::models, read_names>("models", "MODELS", As::list, "The GPU models that will do", "any"),
    key<&J::prefer_models, read_names>("prefer_models", "MODELS", As::list,
                                       "Models to try first, in order; the job never waits for one",
                                       "none"),
    key<&J::min_gpu_memory, read_size>(
        "min_gpu_memory", "SIZE", As::number,
        "The least memory that each GPU must have, as sold: an H100 has 80G", "any"),
    key<&J::cpus, read_cpus>("cpus", "NUMBER", As::number, "Hardware threads for each replica",
                             "not reserved"),
    key<&J::memory, read_size>("memory", "SIZE", As::number, "Host RAM for each replica",
                               "not reserved"),
    key<&J::disk, read_size>("disk", "SIZE", As::number, "Scratch space for each replica",
                             "not reserved"),
    key<&J::replicas, read_replicas>("replicas", "COUNT", As::number,
                                     "Copies of the command that start together or not at all",
                                     "1"),
    JobKey{
        "min_replicas", "COUNT", As::number,
        "Below replicas, it makes the job elastic: it runs at any size between the two", "replicas",
        [](const Value& value, JobSpec& job) { job.min_replicas = read_replicas(value); },
        [](const JobSpec& job) { return job.min_replicas > 0 ? Json(job.min_replicas) : Json(); }},
    key<&J::roles, read_roles>(
        "roles", "LIST", As::text,
        "In place of replicas: unlike parts, each with a name, replicas and its own resources",
        "none"),
    key<&J::selector, read_labels>("selector", "LABEL=VALUE", As::list,
                                   "Node labels that must match", "any node"),
    key<&J::within, read_names>("within", "LABELS", As::list,
                                "Node labels whose values all replicas must share", "none"),
    key<&J::prefer_within, read_names>(
        "prefer_within", "LABELS", As::list,
        "Node labels of which the replicas should span few values; the job never waits for that",
        "none"),
    key<&J::isolation, read_isolation>("isolation", "LEVEL", As::text,
                                       "hardware: a MIG slice or a GPU to itself, even for a "
                                       "share; software: a shared GPU will do",
                                       "software"),
    key<&J::priority, read_priority>("priority", "INTEGER", As::number,
                                     "Inside its queue, higher goes first", "0"),
    key<&J::preemptible, read_boolean>(
        "preemptible", "BOOLEAN", As::boolean,
        "It may be evicted and started again, and may therefore borrow idle quota", "false"),
    key<&J::checkpoint, read_checkpoint>(
        "checkpoint", "WHEN", As::number,
        "When it saves its work: signal (when told to stop), a period (30m) or none", "none"),
    JobKey{"stop_signal", "SIGNAL", As::text, "Sent to the main process to stop the job", "TERM",
           [](const Value& value, JobSpec& job) { job.stop_signal = read_signal(value); },
           [](const JobSpec& job) { return Json(format_signal(job.stop_signal)); }},
    key<&J::stop_grace, read_duration>("stop_grace", "DURATION", As::number,
                                       "How long after that signal all its processes are killed",
                                       "30s"),
    key<&J::restart_cost, read_duration>(
        "restart_cost", "DURATION", As::number,
        "Time without progress at each later start or change of size", "0"),
    key<&J::time_limit, read_time_limit>("time_limit", "DURATION", As::number,
                                         "Stop it after running this long, all its runs together",
                                         "none"),
    key<&J::max_wait, read_optional_duration>(
        "max_wait", "DURATION", As::number, "Reject it after waiting this long for its first start",
        "none"),
    key<&J::idle_timeout, read_time_limit>(
        "idle_timeout", "DURATION", As::number,
        "Stop it after it has left its GPUs idle this long; it is warned first", "none"),
    key<&J::estimate, read_estimate>("estimate", "DURATION", As::number,
                                     "How long its work should take at full size", "none"),
    key<&J::deadline, read_deadline>(
        "deadline", "WHEN", As::number,
        "Finish by then: a duration from submission, or a date and time", "none"),
    key<&J::speeds, read_speeds>("speeds", "SIZE=SPEED", As::list,
                                 "The sizes it can run at, by slice (1g) or replica count, with "
                                 "speeds relative to full size",
                                 "none"),
    key<&J::port, read_port>(
        "port", "PORT", As::number,
        "Makes it a service: allot listens there, on loopback unless it is ADDRESS:PORT", "none"),
    key<&J::sleep_after, read_optional_duration>(
        "sleep_after", "DURATION", As::number,
        "A service's replica that has been idle this long gives its GPUs back", "none"),
    JobKey{"concurrency", "COUNT", As::number,
           "The most requests that one replica of a service is given at once",
           "any on a server; 1 in a replay",
           [](const Value& value, JobSpec& job) { job.concurrency = read_replicas(value); },
           [](const JobSpec& job) { return job.concurrency > 0 ? Json(job.concurrency) : Json(); }},
    stage_key<&Stages::prepare, read_script>("prepare", "COMMAND", As::text,
                                             "Run by sh -c before the command, at each start"),
    stage_key<&Stages::ready, read_probe>(
        "ready", "PROBE", As::text,
        "A URL, tcp:PORT or a command; the job is starting until it passes"),
    stage_key<&Stages::verify, read_script>("verify", "COMMAND", As::text,
                                            "Run once the job is ready, to check its answers"),
    stage_key<&Stages::live, read_probe>(
        "live", "PROBE", As::text, "Tried while the job runs; three failures in a row stop it"),
    stage_key<&Stages::ready_timeout, read_time_limit>(
        "ready_timeout", "DURATION", As::number, "Fail it if it is still starting after this long"),
    key<&J::retries, read_retries>("retries", "COUNT", As::number,
                                   "How often it starts again after a failure, with growing pauses",
                                   "0"),
    JobKey{"restart", "WHEN", As::text,
           "always: it starts again whenever it exits, until it is cancelled", "never",
           [](const Value& value, JobSpec& job) { job.restart_always = read_restart(value); },
           [](const JobSpec& job) { return job.restart_always ? Json("always") : Json(); }},
    key<&J::notify, read_script>("notify", "COMMAND", As::text,
                                 "Run by sh -c when the job starts, ends, is evicted or is warned",
                                 "none"),
    key<&J::after, read_after>(
        "after", "JOBS", As::list,
        "Jobs that must succeed first; or ended:JOB, failed:JOB, started:JOB", "none"),
    key<&J::not_before, read_not_before>(
        "not_before", "WHEN", As::number,
        "Start no sooner: a duration from submission, or a date and time", "none"),
    key<&J::array, read_indexes>("array", "RANGES", As::text,
                                 "Makes it one task for each index (0-99, 1,5-9 or 0-30:10), which "
                                 "fills in {index} in the command",
                                 "none"),
    JobKey{"params", "FILE", As::text,
           "Makes it one task for each row of a CSV file; a column lr fills in {lr} in the "
           "command, and is the variable lr",
           "none", [](const Value& value, JobSpec& job) { job.params = read_params(value); },
           [](const JobSpec& job) { return job.params ? Json(job.params->columns) : Json(); }},
    JobKey{
        "max_parallel", "COUNT", As::number, "The most of its tasks that run at once", "any",
        [](const Value& value, JobSpec& job) { job.max_parallel = read_replicas(value); },
        [](const JobSpec& job) { return job.max_parallel > 0 ? Json(job.max_parallel) : Json(); }},
    for_simulator(key<&J::user, read_name>("user", "TEXT", As::text, "Who submits it", "user")),
    for_simulator(
        key<&J::submit, read_duration>("submit", "DURATION", As::number, "When it arrives", "0")),
    for_simulator(key<&J::duration, read_optional_duration>(
        "duration", "DURATION", As::number, "How long its work takes", "it never ends")),
    for_simulator(key<&J::startup, read_duration>("startup", "DURATION", As::number,
                                                  "From its start until the work begins", "0")),
    for_simulator(key<&J::stop_time, read_duration>("stop_time", "DURATION", As::number,
                                                    "From its eviction until it has exited", "0")),
    for_simulator(key<&J::requests, read_requests>(
        "requests", "LIST", As::text, "A service's requests, each with `at` and `duration`",
        "none")),
};

}  // namespace

std::span<const JobKey> job_keys() { return all_job_keys; }

const JobKey* find_job_key(std::string_view name) {
  const auto* key = std::ranges::find(all_job_keys, name, &JobKey::name);
  return key == all_job_keys.end() ? nullptr : key;
}

}  // namespace allot
