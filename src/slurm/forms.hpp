#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/amounts.hpp"
#include "spec/value.hpp"

namespace allot::slurm {

// Slurm's ways of writing values. The readers throw InputError.

// M, M:S, H:M:S, D-H, D-H:M or D-H:M:S, rounded up to minutes. Nothing if it is unlimited.
std::optional<Millis> read_time(const Value& value);
// "1:05", "2:00:00" or "3-00:00:00".
std::string format_time(std::int64_t seconds);
// MiB, unless K, M, G or T follows.
Mib read_memory(const Value& value);
// "now+1hour", "16:00", "tomorrow", "2027-03-01T09:00" and the like, as a time since 1970.
Millis read_moment(const Value& value, Millis now);

// "[B:]USR1[@SECONDS]"
struct Warning {
  int signal = 0;
  Millis before{60'000};   // the end of the time limit
  bool to_script = false;  // or else to the tasks of `srun`
};
Warning read_warning(const Value& value);

// The names in "n[01-03,7],login".
std::vector<std::string> read_host_list(const Value& value);

// What stands for each % in a file's name.
struct Facts {
  std::string job;
  std::string array;
  std::string index;
  std::string name;
  std::string user;
  std::string node;
  std::string step = "batch";
  std::string task = "0";
};
inline constexpr const char* no_index = "4294967294";
std::string file_name(std::string_view pattern, const Facts& facts);

}  // namespace allot::slurm
