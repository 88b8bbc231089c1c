#pragma once

#include <array>
#include <csignal>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/cluster.hpp"
#include "spec/json.hpp"
#include "spec/value.hpp"

namespace allot {

enum class Isolation { software, hardware };

// A job as its owner described it. docs/jobs.md explains each key.
struct JobSpec {
  std::string name;
  std::string queue;
  std::vector<std::string> command;
  std::vector<std::string> env;  // NAME=value
  std::string workdir;
  std::string output;
  MilliGpus gpus = one_gpu;
  Mib gpu_memory;
  std::vector<std::string> models;
  std::vector<std::string> prefer_models;
  Mib min_gpu_memory;
  Millicores cpus;
  Mib memory;
  Mib disk;
  int replicas = 1;
  Labels selector;
  Isolation isolation = Isolation::software;
  int priority = 0;
  int stop_signal = SIGTERM;
  Millis stop_grace{30'000};
  std::optional<Millis> time_limit;
  std::optional<Millis> max_wait;

  std::string user;
  Time submit;
  std::optional<Millis> duration;
  Millis startup;
};

// The variables that allot sets for a job. It neither inherits them nor can set them.
inline constexpr std::array<std::string_view, 7> given_variables{
    "ALLOT_JOB_ID",         "ALLOT_ATTEMPT", "ALLOT_TAG",     "ALLOT_GPUS",
    "CUDA_VISIBLE_DEVICES", "ALLOT_RANK",    "ALLOT_REPLICAS"};

enum class Driver { server, simulator };

// The one declaration of a job key. Its flag, YAML key, CSV column, API field and line in the
// reference all come from it.
struct JobKey {
  enum class Form { text, number, list };

  const char* name;
  const char* type;  // as help shows it
  Form form;
  const char* help;
  const char* default_value;
  void (*read)(const Value&, JobSpec&);
  Json (*write)(const JobSpec&);  // null if unset
  bool simulator_only = false;
};

std::span<const JobKey> job_keys();
const JobKey* find_job_key(std::string_view name);
// Keys of allot's interface whose features this version lacks. They are refused by name.
const std::vector<std::string>& planned_job_keys();

// Reads a map of job keys over `defaults`.
JobSpec read_job(const Value& given, JobSpec defaults, Driver driver);
// The keys of a server's job, as `read_job` reads them back. `env` is left out: it holds secrets.
Json job_to_json(const JobSpec& job);

// The name of the program that the job runs; empty if it has no command.
std::string command_name(const JobSpec& job);
// Throws unless the job's queue exists. Each user has one, of their own name.
void check_queue(const JobSpec& job, const Origin& origin);

// Readers that nodes share with jobs.
std::string read_name(const Value& value);
Labels read_labels(const Value& value);

}  // namespace allot
