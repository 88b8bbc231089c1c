#include "cli/job_flags.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "cli/connect.hpp"
#include "cli/output.hpp"
#include "os/process.hpp"
#include "spec/job.hpp"

namespace allot {
namespace {

Value list_of(const std::string& key, const std::vector<std::string>& words) {
  Value list{.kind = Value::Kind::list, .key = key, .origin = {.flag = true}};
  for (const std::string& word : words) list.items.push_back(Value::of_flag(key, word));
  return list;
}

Value params_in(const Value& file) {
  if (file.text.find('=') != std::string::npos && access(file.text.c_str(), F_OK) != 0)
    file.fail("is not a file; give a CSV file with a column for each parameter, and a row a task");
  return to_value(params_to_json(*read_params(file)), "params");
}

}  // namespace

Flag job_flag(const JobKey& key) {
  return {flag_for(key.name), key.type,
          std::string(key.help) + " (default: " + key.default_value + ")",
          key.form == JobKey::Form::list, key.form == JobKey::Form::boolean};
}

Command with_job_flags(Command command) {
  for (const JobKey& key : job_keys()) {
    if (key.simulator_only || std::string_view(key.name) == "command") continue;
    command.flags.push_back(job_flag(key));
  }
  command.flags.push_back(socket_flag());
  command.takes_command = true;
  return command;
}

Value job_from_flags(const Arguments& arguments) {
  Value job{.kind = Value::Kind::map};
  for (const auto& [name, given] : arguments.flags) {
    const JobKey* key = find_job_key(name);
    if (key == nullptr) continue;
    job.items.push_back(key->form == JobKey::Form::list ? list_of(name, given)
                                                        : Value::of_flag(name, given[0]));
    // Its file is read only once, since that may be a pipe.
    if (name == "params") job.items.back() = params_in(job.items.back());
  }
  if (arguments.command) {
    if (arguments.command->empty() || arguments.command->front().empty())
      throw InputError("give a command after --");
    job.items.push_back(list_of("command", *arguments.command));
  }
  read_job(job, {}, Driver::server);
  return job;
}

void pin_dates(Json& job) {
  for (const char* key : {"deadline", "not_before"}) {
    if (job.value(key, Json()).is_null()) continue;
    const std::optional<Deadline> when = read_not_before(to_value(job[key], key));
    if (when && when->dated) job[key] = deadline_to_json(*when);
  }
}

void print_notes(const std::string& label, const Json& told) {
  if (const Json deadline = told.value("deadline", Json()); deadline.is_object())
    note(label + ": " + cell(deadline.at("message")));
  if (const Json offer = told.value("offer", Json()); offer.is_object())
    note(label + ": your earlier jobs of this name suggest " + cell(offer.at("flags")));
}

Json this_submitter() {
  const mode_t mask = umask(0);
  umask(mask);
  return {{"environment", bytes_to_json(own_environment())},
          {"folder", bytes_to_json(std::filesystem::current_path().string())},
          {"umask", mask}};
}

}  // namespace allot
