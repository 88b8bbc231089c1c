#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "core/amounts.hpp"
#include "host/confine/cgroup.hpp"
#include "os/account.hpp"
#include "spec/json.hpp"
#include "spec/stages.hpp"

namespace allot {

// How far an attempt has come: what it is waiting for, until it is running.
enum class RunStage { prepare, ready, verify, running };

// The first that such a job goes through after `done`, or at all.
RunStage next_stage(const Stages& stages, std::optional<RunStage> done);
const char* to_string(RunStage stage);
// Throws InputError.
RunStage stage_named(const std::string& name);

// All that a shepherd needs to run one attempt of a job.
struct Launch {
  std::vector<std::string> command;
  std::vector<std::string> environment;            // NAME=value
  std::vector<std::vector<std::string>> replicas;  // what each adds to the environment
  std::string workdir;
  std::string output;  // empty: the shepherd's own output and errors
  mode_t umask = 0;
  int stop_signal = 0;
  Millis stop_grace;
  std::optional<Millis> time_limit;  // what is left of it
  bool append = false;               // to `output`, which holds that of earlier attempts
  Stages stages;

  Account account;
  Cgroup cgroup;
  Cgroup shepherds_cgroup;
  bool reserves_memory = false;
  // Scratch space that no file system holds to its size, so that it must be measured.
  std::string measured_folder;
  Mib disk;
  Mib log_limit;
  std::vector<std::string> mps_folders;
  // They are a service's replicas: each goes through the stages, and none is done before the rest.
  bool serves = false;

  std::size_t examined() const { return serves ? replicas.size() : 1; }
};

// What the server tells whoever supervises an attempt.
struct Instruction {
  enum class Kind { stop, limit };

  Kind kind = Kind::stop;
  Millis time;  // the grace, or how long the whole attempt may last
};

// How an attempt ended.
struct Exit {
  enum class Stop { none, asked, time_limit, shutdown };
  // What allot found wrong with the job, and stopped it for.
  enum class Fault { none, prepare, ready_timeout, verify, live, disk };

  int code = 0;    // as a shell reports it: 128 more than a fatal signal's number
  int signal = 0;  // that ended the main process, if one did
  Stop stop = Stop::none;
  std::string startup_error;  // why the command never ran
  bool skipped = false;       // it was told to stop before it began
  std::optional<Millis> lasted;
  RunStage stage = RunStage::running;
  Fault fault = Fault::none;
  std::string detail;  // of the fault
};

Json to_json(const Launch& launch);
Json to_json(const Exit& exit);
Launch launch_from_json(const Json& json);
// It may be a user's word. Throws InputError.
Exit exit_from_json(const Json& json);

}  // namespace allot
