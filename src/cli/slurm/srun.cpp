#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <set>
#include <span>

#include "cli/connect.hpp"
#include "cli/output.hpp"
#include "cli/run.hpp"
#include "cli/slurm/commands.hpp"
#include "cli/slurm/inside.hpp"
#include "host/supervise/spawn.hpp"
#include "os/process.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot::slurm {
namespace {

constexpr std::int64_t most_tasks = 1024;
constexpr useconds_t lock_pause_us = 50'000;

// The tasks that one `srun` starts in a job.
struct Step {
  std::int64_t tasks = 1;
  Words gpus;
  std::size_t gpus_per_task = 0;  // zero if each sees all
  std::size_t tasks_per_gpu = 1;
  std::vector<Fd> locks;
  Facts facts;
};

Fd open_in_own_folder(const std::string& name, int flags) {
  return Fd(
      open((own_folder() + "/" + name).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | flags, 0600));
}

std::string next_step_number() {
  for (int number = 0;; ++number) {
    if (open_in_own_folder(fmt::format("step-{}", number), O_EXCL)) return std::to_string(number);
    if (errno != EEXIST) throw_errno(own_folder());
  }
}

// Steps that run side by side each get GPUs of their own, and wait until there are enough.
void take_gpus(std::size_t count, Step& step) {
  const Words all = step.gpus;
  for (;; usleep(lock_pause_us)) {
    const Fd turn = open_in_own_folder("gpus", 0);
    flock(turn.get(), LOCK_EX);
    step.gpus.clear();
    for (const std::string& gpu : all) {
      Fd lock = open_in_own_folder("gpu-" + gpu, 0);
      if (flock(lock.get(), LOCK_EX | LOCK_NB) != 0) continue;
      step.locks.push_back(std::move(lock));
      step.gpus.push_back(gpu);
      if (step.gpus.size() == count) return;
    }
    step.locks.clear();
  }
}

// An option that was not typed may come from a variable.
void take_from(Options& options, const char* name, const char* option) {
  if (!options.has(option) && !variable(name).empty())
    options.read(srun_options(), {fmt::format("--{}={}", option, variable(name))},
                 {std::make_shared<std::string>(name)});
}

// What `--export` leaves out of a step. The job's own variables stay.
void narrow_environment(const Options& options) {
  const Words all = own_environment();
  for (const std::string& entry : all) {
    if (!entry.starts_with("SLURM") && !entry.starts_with("ALLOT_") && !entry.starts_with("CUDA_"))
      unsetenv(entry.substr(0, entry.find('=')).c_str());
  }
  for (const std::string& entry : exported(options, all))
    set_variable(entry.substr(0, entry.find('=')), entry.substr(entry.find('=') + 1));
}

Step plan_step(Options options) {
  if (!tasks_in(options)) take_from(options, "SLURM_NTASKS", "ntasks");
  if (gpus_in(options, 1).count == 0) {
    take_from(options, "SLURM_GPUS_PER_TASK", "gpus-per-task");
    take_from(options, "SLURM_NTASKS_PER_GPU", "ntasks-per-gpu");
  }
  check_nodes(options, variable("SLURMD_NODENAME"));
  Step step{.tasks = tasks_in(options).value_or(1),
            .gpus = split(variable("CUDA_VISIBLE_DEVICES"), ",")};
  if (step.tasks > most_tasks)
    throw InputError(fmt::format("{} tasks is above the limit of {}", step.tasks, most_tasks));
  const auto wanted = static_cast<std::size_t>(gpus_in(options, step.tasks).count);
  if (wanted > step.gpus.size())
    throw InputError(
        fmt::format("it asks for {} GPUs, and the job has {}", wanted, step.gpus.size()));
  if (options.has("gpus-per-task"))
    step.gpus_per_task = wanted / static_cast<std::size_t>(step.tasks);
  if (options.has("ntasks-per-gpu") && !step.gpus.empty()) {
    step.gpus_per_task = 1;
    step.tasks_per_gpu = static_cast<std::size_t>(options.count("ntasks-per-gpu", 1));
  }
  if (wanted > 0 && !options.has("overlap")) take_gpus(wanted, step);
  if (wanted > 0 || lower(options.text("gres")) == "none") step.gpus.resize(wanted);
  step.facts = own_facts();
  step.facts.step = next_step_number();
  return step;
}

void describe_step(const Options& options, const Step& step) {
  for (const char* name : {"SLURM_NTASKS", "SLURM_NPROCS", "SLURM_STEP_NUM_TASKS",
                           "SLURM_TASKS_PER_NODE", "SLURM_STEP_TASKS_PER_NODE"})
    set_variable(name, std::to_string(step.tasks));
  for (const char* name : {"SLURM_STEP_ID", "SLURM_STEPID"}) set_variable(name, step.facts.step);
  set_variable("SLURM_STEP_NODELIST", step.facts.node);
  set_variable("SLURM_STEP_NUM_NODES", "1");
  set_variable("SLURM_LAUNCH_NODE_IPADDR", "127.0.0.1");
  if (options.has("cpus-per-task"))
    set_variable("SLURM_CPUS_PER_TASK", options.text("cpus-per-task"));
  if (options.has("export")) narrow_environment(options);
}

// Each line of the task then passes through a `sed`, which outlives it by a moment.
void label_lines(int descriptor, const std::string& task) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw_errno("cannot label the output");
  if (fork() == 0) {
    dup2(ends[0], STDIN_FILENO);
    dup2(descriptor, STDOUT_FILENO);
    execute({"sed", "-u", "s/^/" + task + ": /"});
  }
  dup2(ends[1], descriptor);
}

void become_task(const Options& options, const Step& step, std::size_t rank, const Words& command) {
  Facts facts = step.facts;
  facts.task = std::to_string(rank);
  for (const char* name : {"SLURM_PROCID", "SLURM_LOCALID"}) set_variable(name, facts.task);
  set_variable("SLURM_TASK_PID", std::to_string(getpid()));
  const std::span all(step.gpus);
  const auto own = step.gpus_per_task > 0 && !all.empty()
                       ? all.subspan(rank / step.tasks_per_gpu * step.gpus_per_task % all.size(),
                                     step.gpus_per_task)
                       : all;
  set_variable("CUDA_VISIBLE_DEVICES", join({own.begin(), own.end()}, ","));
  if (!own.empty()) set_variable("SLURM_GPUS_ON_NODE", std::to_string(all.size()));
  if (options.has("input") || rank > 0)
    redirect(STDIN_FILENO, file_name(options.text("input", "/dev/null"), facts), false);
  if (options.has("output"))
    redirect(STDOUT_FILENO, file_name(options.text("output"), facts), true);
  if (options.has("output")) dup2(STDOUT_FILENO, STDERR_FILENO);
  if (options.has("error")) redirect(STDERR_FILENO, file_name(options.text("error"), facts), true);
  if (options.has("label")) {
    for (const int descriptor : {STDOUT_FILENO, STDERR_FILENO}) label_lines(descriptor, facts.task);
  }
  execute(command);
}

// Before any task runs, since several may write to one file.
void empty_files(const Options& options, const Step& step) {
  Facts facts = step.facts;
  for (std::int64_t rank = 0; rank < step.tasks && options.text("open-mode") != "append"; ++rank) {
    facts.task = std::to_string(rank);
    for (const char* name : {"output", "error"}) {
      std::error_code absent;
      if (options.has(name))
        std::filesystem::resize_file(file_name(options.text(name), facts), 0, absent);
    }
  }
}

int run_step(const Options& options, const Words& command, bool is_whole_job) {
  if (options.has("chdir") && !is_whole_job) std::filesystem::current_path(options.text("chdir"));
  if (!options.has("quiet") && !is_whole_job) std::ranges::for_each(options.notes(), note);
  if (options.has("time") && !is_whole_job)
    note("--time has no effect inside a job, whose own limit holds");
  const Step step = plan_step(options);
  describe_step(options, step);
  empty_files(options, step);
  std::vector<std::function<void()>> tasks;
  for (std::size_t rank = 0; std::cmp_less(rank, step.tasks); ++rank)
    tasks.emplace_back([&, rank] { become_task(options, step, rank, command); });
  Care care = care_for(false);
  care.kill_on_bad_exit =
      options.has("kill-on-bad-exit") && options.text("kill-on-bad-exit") != "0";
  if (const std::int64_t seconds = options.count("wait", 0, 0); seconds > 0)
    care.patience = Millis{seconds * 1000};
  care.awaits_all = options.has("label");
  return run_tasks(tasks, care);
}

}  // namespace

int srun(Words words) { return srun_as(std::move(words), false); }

int srun_as(Words words, bool is_whole_job) {
  Options options;
  const Words command = options.read(srun_options(), words);
  if (print_about(options, srun_options())) return 0;
  if (command.empty()) throw InputError("give a command");
  const std::string own = variable("ALLOT_JOB_ID");
  if (const std::string other = options.text("jobid", own); other != own) {
    // A task's own id is not of the form 12_3.
    if (other.find('_') != std::string::npos)
      throw InputError("--jobid takes a task's own id; use: allot exec " + other);
    words.insert(words.begin(),
                 {own_program(), "exec", other, "--", own_program(), "slurm", "srun"});
    execute(words);
  }
  take_from(options, "SLURM_KILL_BAD_EXIT", "kill-on-bad-exit");
  take_from(options, "SLURM_WAIT", "wait");
  take_from(options, "SRUN_CPUS_PER_TASK", "cpus-per-task");
  if (!variable("SLURM_LABELIO").empty()) options.read(srun_options(), {"--label"});
  if (!own.empty()) {
    if (variable("SLURM_JOB_ID") != own) describe_job();
    return run_step(options, command, is_whole_job);
  }
  const Client client = connect({});
  Json job = job_for(client, options, std::filesystem::path(command[0]).filename(), words, nullptr);
  if (options.has("immediate"))
    job["max_wait"] = options.text("immediate").empty() ? "1" : options.text("immediate");
  job["submitter"] = submitter_for(options);
  return run_attached(client, std::move(job));
}

}  // namespace allot::slurm
