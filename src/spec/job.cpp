#include "spec/job.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <utility>

#include "spec/limits.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

using Words = std::vector<std::string>;
using Form = JobKey::Form;

// A list, or one text with its items joined by a separator.
std::vector<Value> items_of(const Value& value, std::string_view separators) {
  std::vector<Value> items;
  for (const Value& part : value.kind == Value::Kind::list ? value.items : std::vector{value}) {
    for (std::string& piece : split(part.as_text(), separators)) {
      items.emplace_back(part).text = std::move(piece);
    }
  }
  return items;
}

std::pair<std::string, std::string> read_pair(const Value& item) {
  const std::size_t equals = item.as_text().find('=');
  if (equals == 0 || equals == std::string::npos) item.fail("is not of the form NAME=value");
  return {item.text.substr(0, equals), item.text.substr(equals + 1)};
}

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

Words read_models(const Value& value) {
  Words models;
  for (const Value& item : items_of(value, "|,")) {
    if (std::ranges::count(models, item.text) == 0) models.push_back(read_name(item));
  }
  return models;
}

Mib read_gpu_memory(const Value& value) {
  const Mib size = read_size(value);
  if (!size.any()) value.fail("must be above zero; for no GPU use gpus: 0");
  return size;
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

std::optional<Millis> read_optional_duration(const Value& value) {
  if (lower(trim(value.as_text())) == "none") return std::nullopt;
  return read_duration(value);
}

std::optional<Millis> read_time_limit(const Value& value) {
  const std::optional<Millis> limit = read_optional_duration(value);
  if (limit && !limit->any()) value.fail("must be above zero; for no limit use none");
  return limit;
}

Json write(const std::string& text) { return text.empty() ? Json() : bytes_to_json(text); }
Json write(const Words& words) { return words.empty() ? Json() : bytes_to_json(words); }
Json write(const Labels& labels) { return labels.empty() ? Json() : Json(labels); }
Json write(int number) { return number; }
Json write(MilliGpus gpus) { return thousandths_to_json(gpus.value); }
Json write(Millicores cpus) { return cpus.any() ? thousandths_to_json(cpus.value) : Json(); }
Json write(Mib size) { return size.any() ? Json(format_size(size)) : Json(); }
Json write(Millis duration) { return format_duration(duration); }
Json write(std::optional<Millis> duration) { return duration ? write(*duration) : Json(); }
Json write(Isolation level) { return level == Isolation::hardware ? "hardware" : "software"; }

template <auto member, auto reader>
constexpr JobKey key(const char* name, const char* type, Form form, const char* help,
                     const char* default_value) {
  return {name,
          type,
          form,
          help,
          default_value,
          [](const Value& value, JobSpec& job) { job.*member = reader(value); },
          [](const JobSpec& job) { return write(job.*member); }};
}

constexpr JobKey for_simulator(JobKey key) {
  key.simulator_only = true;
  return key;
}

using J = JobSpec;
constexpr std::array keys{
    key<&J::name, read_name>("name", "TEXT", Form::text, "What to call the job",
                             "the command's name"),
    key<&J::queue, read_name>("queue", "TEXT", Form::text, "The queue that it waits in",
                              "the user's"),
    key<&J::command, read_command>("command", "COMMAND", Form::text,
                                   "A program and its arguments as a list, or one line for sh -c",
                                   "required on a server"),
    key<&J::env, read_env>("env", "NAME=VALUE", Form::list,
                           "Variables to add to the submitter's environment", "none"),
    key<&J::workdir, read_path>("workdir", "FOLDER", Form::text, "Where the command runs",
                                "the submitter's folder"),
    key<&J::output, read_path>(
        "output", "FILE", Form::text,
        "Replaced by the job's output and errors; relative to workdir; {id} is the job's id",
        "kept by the server"),
    key<&J::gpus, read_gpus>("gpus", "NUMBER", Form::number,
                             "For each replica: 0, a fraction of one GPU (0.25) or whole GPUs",
                             "1"),
    key<&J::gpu_memory, read_gpu_memory>(
        "gpu_memory", "SIZE", Form::number,
        "In place of gpus: a share of one GPU with this much memory", "none"),
    key<&J::models, read_models>("models", "MODELS", Form::list, "The GPU models that will do",
                                 "any"),
    key<&J::prefer_models, read_models>(
        "prefer_models", "MODELS", Form::list,
        "Models to try first, in order; the job never waits for one", "none"),
    key<&J::min_gpu_memory, read_size>(
        "min_gpu_memory", "SIZE", Form::number,
        "The least memory that each GPU must have, as sold: an H100 has 80G", "any"),
    key<&J::cpus, read_cpus>("cpus", "NUMBER", Form::number, "Hardware threads for each replica",
                             "not reserved"),
    key<&J::memory, read_size>("memory", "SIZE", Form::number, "Host RAM for each replica",
                               "not reserved"),
    key<&J::disk, read_size>("disk", "SIZE", Form::number, "Scratch space for each replica",
                             "not reserved"),
    key<&J::replicas, read_replicas>("replicas", "COUNT", Form::number,
                                     "Copies of the command that start together or not at all",
                                     "1"),
    key<&J::selector, read_labels>("selector", "LABEL=VALUE", Form::list,
                                   "Node labels that must match", "any node"),
    key<&J::isolation, read_isolation>(
        "isolation", "LEVEL", Form::text,
        "hardware: a GPU to itself, even for a share; software: a shared GPU will do", "software"),
    key<&J::priority, read_priority>("priority", "INTEGER", Form::number,
                                     "Inside its queue, higher goes first", "0"),
    JobKey{"stop_signal", "SIGNAL", Form::text, "Sent to the main process to stop the job", "TERM",
           [](const Value& value, JobSpec& job) { job.stop_signal = read_signal(value); },
           [](const JobSpec& job) { return Json(format_signal(job.stop_signal)); }},
    key<&J::stop_grace, read_duration>("stop_grace", "DURATION", Form::number,
                                       "How long after that signal all its processes are killed",
                                       "30s"),
    key<&J::time_limit, read_time_limit>("time_limit", "DURATION", Form::number,
                                         "Stop it after running this long", "none"),
    key<&J::max_wait, read_optional_duration>("max_wait", "DURATION", Form::number,
                                              "Reject it after waiting this long", "none"),
    for_simulator(key<&J::user, read_name>("user", "TEXT", Form::text, "Who submits it", "user")),
    for_simulator(
        key<&J::submit, read_duration>("submit", "DURATION", Form::number, "When it arrives", "0")),
    for_simulator(key<&J::duration, read_optional_duration>(
        "duration", "DURATION", Form::number, "How long its work takes", "it never ends")),
    for_simulator(key<&J::startup, read_duration>("startup", "DURATION", Form::number,
                                                  "From its start until the work begins", "0")),
};

const JobKey& key_for(const Value& entry, Driver driver) {
  const JobKey* key = find_job_key(entry.key);
  if (key == nullptr) {
    Words known = planned_job_keys();
    if (std::ranges::count(known, entry.key) > 0) entry.fail_unsupported();
    known.insert(known.begin(), keys.size(), "");
    std::ranges::transform(keys, known.begin(), &JobKey::name);
    entry.fail_unknown(known);
  }
  if (key->simulator_only && driver == Driver::server)
    entry.fail("has a meaning only in allot sim");
  return *key;
}

// `gpus` and `gpu_memory` are alternatives: the one given replaces a default for the other.
void settle_gpus(const Value& given, JobSpec& job) {
  const auto stated = [&](const char* key) {
    const Value* value = given.find(key);
    return value && value->kind != Value::Kind::null ? value : nullptr;
  };
  const Value* memory = stated("gpu_memory");
  if (stated("gpus") == nullptr) return;
  if (memory) memory->fail("stands in place of gpus: give one of them, or use min_gpu_memory");
  job.gpu_memory = {};
}

}  // namespace

std::span<const JobKey> job_keys() { return keys; }

const JobKey* find_job_key(std::string_view name) {
  const auto* key = std::ranges::find(keys, name, &JobKey::name);
  return key == keys.end() ? nullptr : key;
}

const Words& planned_job_keys() {
  static const Words planned = split(
      "image mig min_replicas roles within prefer_within preemptible checkpoint restart_cost "
      "idle_timeout estimate deadline speeds prepare ready live verify ready_timeout notify port "
      "sleep_after after not_before retries restart array params max_parallel stop_time requests",
      " ");
  return planned;
}

JobSpec read_job(const Value& given, JobSpec defaults, Driver driver) {
  JobSpec job = std::move(defaults);
  const Words default_env = std::exchange(job.env, {});
  for (const Value& entry : given.as_map()) {
    const JobKey& key = key_for(entry, driver);
    if (entry.kind != Value::Kind::null) key.read(entry, job);
  }
  job.env.insert(job.env.begin(), default_env.begin(), default_env.end());
  settle_gpus(given, job);
  return job;
}

Json job_to_json(const JobSpec& job) {
  Json json = Json::object();
  for (const JobKey& key : keys) {
    if (!key.simulator_only) json[key.name] = key.write(job);
  }
  json.erase("env");
  if (job.gpu_memory.any()) json["gpus"] = nullptr;
  return json;
}

std::string command_name(const JobSpec& job) {
  if (job.command.empty()) return "";
  const std::string program = job.command[0].substr(job.command[0].rfind('/') + 1);
  // An escape has four characters.
  const std::string name(trim(printable(program.substr(0, limits::name_bytes / 4))));
  return name.empty() ? "job" : name;
}

void check_queue(const JobSpec& job, const Origin& origin) {
  if (job.queue == job.user) return;
  const Value queue{Value::Kind::text, "queue", job.queue, {}, origin};
  queue.fail(fmt::format(
      "is not a queue of this user; did you mean {}? Each user has one queue, of their own name",
      in_quotes(job.user)));
}

std::string read_name(const Value& value) {
  const std::string_view name = trim(value.as_text());
  if (name.empty()) value.fail("must not be empty");
  if (name.size() > limits::name_bytes) {
    value.fail(fmt::format("is longer than the limit of {} bytes", limits::name_bytes));
  }
  if (!is_utf8(name)) value.fail("is not UTF-8 text");
  return std::string(name);
}

Labels read_labels(const Value& value) {
  Labels labels;
  if (value.kind == Value::Kind::map) {
    for (const Value& entry : value.items) labels[entry.key] = read_name(entry);
    return labels;
  }
  for (const Value& item : items_of(value, "|,")) {
    read_name(item);
    const auto [label, wanted] = read_pair(item);
    if (trim(wanted).empty()) item.fail("gives the label no value");
    if (!labels.emplace(trim(label), trim(wanted)).second) item.fail("names a label twice");
  }
  return labels;
}

}  // namespace allot
