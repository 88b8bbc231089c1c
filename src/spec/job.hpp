#pragma once

#include <array>
#include <csignal>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/request.hpp"
#include "spec/after.hpp"
#include "spec/array.hpp"
#include "spec/json.hpp"
#include "spec/readers.hpp"
#include "spec/service_keys.hpp"
#include "spec/sizing_keys.hpp"
#include "spec/stages.hpp"
#include "spec/value.hpp"

namespace allot {

enum class Isolation { software, hardware };

// One part of a gang of unlike parts, as it was written. What it leaves out comes from the job.
struct Role {
  std::string name;
  int replicas = 1;
  std::optional<MilliGpus> gpus;
  Mib gpu_memory;
  std::string mig;
  std::optional<Millicores> cpus;
  std::optional<Mib> memory;
  std::optional<Mib> disk;
  Labels selector;  // adds to the job's
};

// A job's like replicas, with nothing left out: one role, or all of a job that has none.
struct Part {
  std::string role;
  int replicas = 1;
  MilliGpus gpus;  // none if `gpu_memory` or `mig` stands in its place
  Mib gpu_memory;
  std::string mig;
  HostResources host;
  Labels selector;
};

// A job as its owner described it. docs/jobs.md explains each key.
struct JobSpec {
  std::string name;
  std::string queue;
  std::vector<std::string> command;
  std::vector<std::string> env;  // NAME=value
  std::string workdir;
  std::string output;
  std::string image;
  MilliGpus gpus = one_gpu;
  Mib gpu_memory;
  std::string mig;
  std::vector<std::string> models;
  std::vector<std::string> prefer_models;
  Mib min_gpu_memory;
  Millicores cpus;
  Mib memory;
  Mib disk;
  int replicas = 1;
  int min_replicas = 0;  // zero if not stated
  std::vector<Role> roles;
  Labels selector;
  std::vector<std::string> within;
  std::vector<std::string> prefer_within;
  Isolation isolation = Isolation::software;
  int priority = 0;
  bool preemptible = false;
  Checkpoint checkpoint;
  int stop_signal = SIGTERM;
  Millis stop_grace{30'000};
  Millis restart_cost;
  std::optional<Millis> time_limit;
  std::optional<Millis> max_wait;
  std::optional<Millis> idle_timeout;
  std::optional<Millis> estimate;
  std::optional<Deadline> deadline;
  std::vector<Speed> speeds;
  Port port;
  std::optional<Millis> sleep_after;
  int concurrency = 0;  // zero if not stated
  Stages stages;
  std::string notify;
  int retries = 0;
  bool restart_always = false;
  std::vector<Dependency> after;
  std::optional<Deadline> not_before;
  Indexes array;
  std::shared_ptr<const Params> params;
  int max_parallel = 0;  // zero if not stated

  std::string user;
  Time submit;
  std::optional<Millis> duration;
  Millis startup;
  Millis stop_time;
  std::vector<ServiceRequest> requests;

  int total_replicas() const;
  bool elastic() const { return min_replicas > 0 && min_replicas < replicas; }
  bool is_service() const { return port.number > 0 || sleep_after || !requests.empty(); }
  bool is_array() const { return !array.empty(); }
  // How many replicas a service starts with, together.
  int least_served() const;
  std::vector<Part> parts() const;
};

// The variables that allot sets for a job. It neither inherits them nor can set them.
inline constexpr std::array<std::string_view, 10> given_variables{
    "ALLOT_JOB_ID", "ALLOT_ATTEMPT",  "ALLOT_TAG",  "ALLOT_GPUS",    "CUDA_VISIBLE_DEVICES",
    "ALLOT_RANK",   "ALLOT_REPLICAS", "ALLOT_ROLE", "ALLOT_SCRATCH", "ALLOT_CHECKPOINT_DIR"};

enum class Driver { server, simulator, kubernetes };

// The one declaration of a job key. Its flag, YAML key, CSV column, API field and line in the
// reference all come from it.
struct JobKey {
  enum class Form { text, number, list, boolean };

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

// Of these a job gives at most one.
inline constexpr std::array<const char*, 3> gpu_keys{"gpus", "gpu_memory", "mig"};

// Reads a map of job keys over `defaults`.
JobSpec read_job(const Value& given, JobSpec defaults, Driver driver);
// The same for a map of `defaults`, in which some keys have no place.
JobSpec read_defaults(const Value& given, JobSpec inherited, Driver driver);
// Throws if `given` states a `min_replicas` above the job's `replicas`. `read_job` can judge that
// only if it is given both: the other may yet come from a file or a default.
void check_min_replicas(const Value& given, const JobSpec& job);
// The keys of a server's job, as `read_job` reads them back. `env` is left out, for it holds
// secrets, and `params`, for its size.
Json job_to_json(const JobSpec& job);

// The name of the program that the job runs; empty if it has no command.
std::string command_name(const JobSpec& job);

}  // namespace allot
