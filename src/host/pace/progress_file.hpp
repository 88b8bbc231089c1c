#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "core/amounts.hpp"

namespace allot {

// What a job has written to its ALLOT_PROGRESS_FILE.
struct ProgressReport {
  std::optional<double> done;  // from 0 to 1
  std::string problem;         // if there is no `done`; empty if there is no report yet
  Millis written;              // since 1970
};

// Reads the last line: "0.42", "42%", "step 420 of 1,000", `{"done": 420, "total": 1000}`.
// The file is its owner's to replace with anything, and the server may be root.
ProgressReport read_progress_file(const std::string& path, uid_t owner);

}  // namespace allot
