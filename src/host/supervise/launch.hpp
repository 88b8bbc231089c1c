#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "core/amounts.hpp"
#include "spec/json.hpp"

namespace allot {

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
};

// How an attempt ended.
struct Exit {
  enum class Stop { none, asked, time_limit };

  int code = 0;    // as a shell reports it: 128 more than a fatal signal's number
  int signal = 0;  // that ended the main process, if one did
  Stop stop = Stop::none;
  std::string startup_error;  // why the command never ran
  bool skipped = false;       // it was told to stop before it began
  std::optional<Millis> lasted;
};

Json to_json(const Launch& launch);
Json to_json(const Exit& exit);
Launch launch_from_json(const Json& json);
Exit exit_from_json(const Json& json);

}  // namespace allot
