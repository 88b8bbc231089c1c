#pragma once

#include "slurm/forms.hpp"
#include "slurm/tasks.hpp"

namespace allot::slurm {

// What a job's first process and `srun` both do, inside the job.

// Sets the `SLURM_*` variables that depend on the job's id and place.
void describe_job();
// A folder that is the job's until this run ends.
std::string own_folder();
Facts own_facts();
// With the signal of `--signal`, if that is for the script, or else if it is for tasks.
Care care_for(bool script);
// Opens a file in place of a standard descriptor. Throws.
void redirect(int descriptor, const std::string& path, bool append);
void set_variable(const std::string& name, const std::string& value);

}  // namespace allot::slurm
