#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/placement.hpp"
#include "host/supervise/launch.hpp"
#include "os/process.hpp"
#include "spec/job.hpp"

namespace allot {

enum class JobState { waiting, running, stopping, succeeded, failed, cancelled };

// Where a job came from, and so how it runs.
struct Submitter {
  std::vector<std::string> environment;
  std::string folder;
  mode_t umask = 022;
  std::optional<ProcessId> client;  // the `allot run` that is the job's shepherd
};

struct GpuGrant {
  std::size_t index = 0;
  std::string uuid;
};

// How a job ended or, while it is stopping, why it is being stopped.
struct Ending {
  JobState state = JobState::cancelled;
  std::string reason;  // one word, for programs
  std::string message;
  std::string failed_in;
  std::optional<int> exit_code;
};

// All that a server knows of a job.
struct JobRecord {
  JobId id = 0;
  JobSpec spec;
  Submitter submitter;
  JobState state = JobState::waiting;
  Time submitted;
  std::optional<Time> started;
  std::optional<Time> ended;
  bool pretend = false;

  int attempt = 0;
  std::vector<std::vector<GpuGrant>> gpus;  // by replica
  GpuPart part;                             // of each of them
  MilliGpus share;                          // the same, in thousandths
  std::string boot;
  std::string tag;  // in the environment of this attempt's processes and no others

  Ending ending;
  std::string start_error;  // why the last start failed, while it waits for another

  bool live() const { return !ended; }
  bool holds_resources() const { return state == JobState::running || state == JobState::stopping; }
  // "job 12 (train)"
  std::string label() const;
  // The entry of the environment that `tag` makes.
  std::string tag_variable() const { return "ALLOT_TAG=" + tag; }
};

const char* to_string(JobState state);

// The stored form. Once a job has ended, its environment is no longer part of it.
std::string serialise(const JobRecord& job);
JobRecord parse_record(const std::string& text);

// What the job's present attempt runs.
Launch launch_for(const JobRecord& job);
// The file that a job's `output` names; empty if it has none.
std::string output_path(const JobRecord& job);
// What a shepherd's report means for the job.
Ending ending_for(const JobRecord& job, const Exit& exit);
Ending time_limit_ending(const JobRecord& job);

}  // namespace allot
