#pragma once

#include "cli/slurm/commands.hpp"
#include "slurm/columns.hpp"

namespace allot::slurm {

// A job in Slurm's terms, by the letters of `squeue --format`.
Fields fields_of(const Json& job, const std::string& node);
// An array's tasks that have not started share a line, unless `singly`.
std::vector<Fields> list_jobs(const Client& client, bool with_ended, bool singly);

// Adds the options by which both `squeue` and `scancel` choose jobs.
std::vector<Option> with_filters(std::vector<Option> own);

class Filter {
 public:
  // `states` is the command's name for that option.
  Filter(const Options& options, const char* states, Words ids);

  bool wants_ended() const;
  bool passes(const Fields& job) const;

 private:
  std::map<char, Words> wanted_;
  Words states_;
  Words ids_;
};

}  // namespace allot::slurm
