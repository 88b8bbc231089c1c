#pragma once

#include "api/client.hpp"
#include "slurm/script.hpp"
#include "slurm/translation.hpp"

namespace allot::slurm {

using Words = std::vector<std::string>;

// Each takes what was typed after its name.
int sbatch(Words words);
int srun(Words words);
// The same, for one that has been given a job of its own.
int srun_as(Words words, bool is_whole_job);
int squeue(Words words);
int scancel(Words words);
int sinfo(Words words);
int scontrol(Words words);
// The first process of a job that `sbatch` or `srun` has submitted.
int begin_job(Words words);

// dispatch.cpp
// Runs one of those, if the program or the words after `allot slurm` name it.
std::optional<int> dispatch(const std::string& program, const Words& words);
// Links each command's name in the folder to this program.
void install_commands(const std::string& folder);
// Prints what `--help` or `--version` asks for. Returns whether either was given.
bool print_about(const Options& options, const std::vector<Option>& known);

// submission.cpp
Machine machine_of(const Client& client);
// The keys of a job that runs `begin_job` with these words. Its `env` has `script`, if there is
// one.
Json job_for(const Client& client, const Options& options, const std::string& name,
             const Words& words, const Script* script);
// This process as the API's `submitter`, with what `--export` leaves of its environment.
Json submitter_for(const Options& options);

}  // namespace allot::slurm
