#pragma once

#include <functional>

#include "slurm/resources.hpp"

namespace allot::slurm {

// What a job's own process needs beyond the `SLURM_*` variables. It goes by these.
namespace variables {
inline constexpr const char* script = "ALLOT_SLURM_SCRIPT";
inline constexpr const char* output = "ALLOT_SLURM_OUTPUT";  // if the key `output` cannot say it
inline constexpr const char* error = "ALLOT_SLURM_ERROR";
inline constexpr const char* input = "ALLOT_SLURM_INPUT";
inline constexpr const char* append = "ALLOT_SLURM_APPEND";
inline constexpr const char* signal = "ALLOT_SLURM_SIGNAL";
}  // namespace variables

struct Submission {
  std::string name;  // unless the options give one
  std::string user;
  Machine machine;
  Millis now;  // since 1970
  // The ids of the user's jobs of that name that have not ended.
  std::function<std::vector<std::string>(const std::string& name)> namesakes;
};

// A job in allot's terms, but for its command.
struct Translation {
  Json& keys;
  std::vector<std::string> env;  // NAME=value
  std::vector<std::string> notes;
};

// What `sbatch` and `srun` have in common. Throws InputError for what cannot be honoured.
void translate(const Options& options, const Submission& submission, Translation& job);
// What only a batch job has: its array and its files.
void translate_batch(const Options& options, const Submission& submission, Translation& job);

// What `--export` keeps of an environment, and what it adds. Another job's `SLURM_*` is dropped.
std::vector<std::string> exported(const Options& options, std::vector<std::string> environment);

}  // namespace allot::slurm
