// Targets for files of jobs.

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "os/files.hpp"
#include "spec/document.hpp"
#include "spec/job.hpp"
#include "spec/traces.hpp"
#include "targets.hpp"

namespace allot::fuzz {
namespace {

// The readers take paths, and go by their endings.
class InputFile {
 public:
  InputFile(const char* ending, const std::string& text)
      : path_(std::filesystem::temp_directory_path() /
              ("allot-fuzz-" + std::to_string(getpid()) + ending)) {
    write_file(path_, text);
  }
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile() { unlink(path_.c_str()); }

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

// A server stores a job in this form, and cannot start again unless it reads back.
void check_stored(const JobSpec& job) {
  const Json stored = job_to_json(job);
  const JobSpec again = read_job(to_value(parse_json(dump(stored))), {}, Driver::server);
  require(dump(job_to_json(again)) == dump(stored), "a job reads back: " + dump(stored));
  if (!job.is_array()) return;
  const JobSpec task = task_of(job, job.array.ranges().back().last);
  require(!task.is_array() && task.command.size() == job.command.size(), "a task is a plain job");
}

bool take_job(Value keys) {
  // Made-up input must open no file.
  std::erase_if(keys.items, [](const Value& entry) {
    return entry.key == "params" && entry.kind == Value::Kind::text;
  });
  return if_taken([&] { return read_job(keys, {}, Driver::simulator); }, check_stored);
}

bool take_jobs(const std::vector<Value>& jobs) {
  return std::ranges::count_if(jobs, take_job) == std::ssize(jobs);
}

bool take_document(const char* ending, const std::string& text) {
  const InputFile file(ending, text);
  bool taken = false;
  if_taken([&] { return read_document(file.path()); },
           [&](const Value& document) {
             taken = take_jobs(document.kind == Value::Kind::list ? document.items
                                                                  : std::vector{document});
           });
  return taken;
}

}  // namespace

bool yaml_jobs(const std::string& text) { return take_document(".yaml", text); }

bool json_jobs(const std::string& text) {
  const bool as_request = if_taken([&] { return to_value(parse_request(text)); }, take_job);
  return take_document(".json", text) && as_request;
}

bool csv_jobs(const std::string& text) {
  const InputFile file(".csv", text);
  const auto rows = [&] {
    std::vector<Value> all;
    read_job_table(file.path(), [&](const Value& row) { all.push_back(row); });
    return all;
  };
  bool taken = false;
  if_taken(rows, [&](const std::vector<Value>& jobs) { taken = take_jobs(jobs); });
  taken |= if_taken([&] { return read_params(Value::of_flag("params", file.path())); },
                    [](const std::shared_ptr<const Params>& params) {
                      for (const std::vector<std::string>& row : params->rows)
                        require(row.size() == params->columns.size(), "a row has every column");
                    });
  return taken;
}

}  // namespace allot::fuzz
