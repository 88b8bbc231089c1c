#pragma once

#include "slurm/options.hpp"

namespace allot::slurm {

// A batch script, with its `#SBATCH` lines read.
struct Script {
  std::string text;  // with Unix line ends
  Options options;
  std::vector<std::string> notes;
};

// Whether it has a directive.
bool is_script(std::string_view text);
// `file` is for messages. Throws InputError.
Script read_script(std::string_view text, const std::string& file);

}  // namespace allot::slurm
