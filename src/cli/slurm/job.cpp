// The first process of a job from `sbatch` or `srun`. It makes the job look like one of Slurm's.

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cli/slurm/commands.hpp"
#include "cli/slurm/inside.hpp"
#include "host/supervise/spawn.hpp"
#include "os/process.hpp"

namespace allot::slurm {
namespace {

// Out of the way of those that scripts open for themselves.
constexpr int script_descriptor = 240;

std::string take_variable(const char* name) {
  std::string value = variable(name);
  unsetenv(name);
  return value;
}

void open_files() {
  const Facts facts = own_facts();
  const bool append = !take_variable(variables::append).empty() || variable("ALLOT_ATTEMPT") != "1";
  for (const auto& [descriptor, name] : {std::pair(STDIN_FILENO, variables::input),
                                         {STDOUT_FILENO, variables::output},
                                         {STDERR_FILENO, variables::error}}) {
    const std::string pattern = take_variable(name);
    if (pattern.empty()) continue;
    redirect(descriptor, file_name(pattern, facts), append);
    if (descriptor == STDOUT_FILENO) dup2(STDOUT_FILENO, STDERR_FILENO);
  }
}

// In memory, since the job's folder may be on a file system that runs no programs.
std::string runnable(std::string script) {
  if (!script.starts_with("#!")) script.insert(0, "#!/bin/bash\n");
  const std::string what = "cannot keep the script";
  const Fd file(memfd_create("script", MFD_CLOEXEC), what);
  write_all(file.get(), script, what);
  // A file that is open for writing cannot be run.
  const Fd reading(open(("/proc/self/fd/" + std::to_string(file.get())).c_str(), O_RDONLY), what);
  if (dup2(reading.get(), script_descriptor) < 0) throw_errno(what);
  return "/proc/" + std::to_string(getpid()) + "/fd/" + std::to_string(script_descriptor);
}

}  // namespace

int begin_job(Words words) {
  if (variable("ALLOT_ATTEMPT").empty() || words.empty())
    throw InputError("only a job that sbatch or srun has submitted runs this");
  describe_job();
  // So that the script finds these, whether or not they or Slurm's own are installed.
  install_commands(own_folder() + "/bin");
  set_variable("PATH", own_folder() + "/bin:" + variable("PATH"));
  const std::string script = take_variable(variables::script);
  if (script.empty()) return srun_as(std::move(words), true);
  open_files();
  words[0] = runnable(script);
  const auto run_script = [&] {
    set_variable("SLURM_TASK_PID", std::to_string(getpid()));
    execute(words);
  };
  return run_tasks({run_script}, care_for(true));
}

}  // namespace allot::slurm
