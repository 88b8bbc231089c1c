#include "slurm/tasks.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <set>

#include "os/process.hpp"

namespace allot::slurm {
namespace {

constexpr std::int64_t never = INT64_MAX;
constexpr std::int64_t between_looks_ms = 60'000;

class Carer {
 public:
  explicit Carer(const Care& care) : care_(&care) {
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    std::signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_SETMASK, nullptr, &mask_);
    signals_ = signal_fd({SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2, SIGALRM});
    if (care.warning_signal != 0) look_at_ = 0;
  }

  void start(const std::function<void()>& task) {
    const pid_t child = fork();
    if (child < 0) throw_errno("cannot start a task");
    // Both do it, so that it is done before either goes on.
    if (grouped_) setpgid(child, child);
    if (child > 0) {
      tasks_.insert(child);
      return;
    }
    sigprocmask(SIG_SETMASK, &mask_, nullptr);
    try {
      task();
    } catch (const std::exception& error) {
      std::fprintf(stderr, "allot: %s\n", error.what());
    }
    _exit(errno == ENOENT ? 2 : 1);
  }

  int wait() {
    while (reap()) {
      const std::int64_t left = std::min(look_at_, kill_at_) - uptime_ms();
      pollfd watched{signals_.get(), POLLIN, 0};
      poll(&watched, 1, static_cast<int>(std::clamp<std::int64_t>(left, 0, between_looks_ms)));
      forward_signals();
      if (uptime_ms() >= look_at_) look();
      if (uptime_ms() < kill_at_) continue;
      kill_at_ = never;
      signal_all(SIGKILL);
    }
    return status_;
  }

 private:
  // Returns whether there is more to wait for.
  bool reap() {
    int status = 0;
    pid_t child = 0;
    while ((child = waitpid(-1, &status, WNOHANG)) > 0) {
      if (tasks_.erase(child) == 0) continue;
      const int code = exit_code_of(status);
      if (!giving_up_) status_ = std::max(status_, code);
      if (care_->patience) kill_at_ = std::min(kill_at_, uptime_ms() + care_->patience->value);
      if (code == 0 || !care_->kill_on_bad_exit) continue;
      giving_up_ = true;
      signal_all(SIGKILL);
    }
    return !tasks_.empty() || ((stopping_ || care_->awaits_all) && child == 0);
  }

  void forward_signals() {
    signalfd_siginfo received{};
    while (read(signals_.get(), &received, sizeof received) > 0) {
      const auto signal = static_cast<int>(received.ssi_signo);
      // A terminal's signals reach the tasks by themselves.
      if (signal == SIGCHLD || (!grouped_ && received.ssi_code == SI_KERNEL)) continue;
      stopping_ = stopping_ || signal == SIGTERM;
      if (signal == SIGUSR1 || signal == SIGUSR2 || signal == SIGALRM) {
        signal_tasks(signal);
      } else {
        signal_all(signal);
      }
    }
  }

  void look() {
    const std::int64_t left = care_->until_warning().value_or(end_of_time).value;
    look_at_ = left > 0 ? uptime_ms() + std::min(left, between_looks_ms) : never;
    if (left <= 0) signal_tasks(care_->warning_signal);
  }

  void signal_tasks(int signal) const {
    for (const pid_t task : tasks_) kill(task, signal);
  }

  void signal_all(int signal) const {
    for (const pid_t task : tasks_) kill(grouped_ ? -task : task, signal);
  }

  const Care* care_;
  // In a group of its own, a task could not read from the terminal.
  bool grouped_ = isatty(STDIN_FILENO) == 0;
  sigset_t mask_{};
  Fd signals_;
  std::set<pid_t> tasks_;
  std::int64_t look_at_ = never;
  std::int64_t kill_at_ = never;
  bool stopping_ = false;
  bool giving_up_ = false;
  int status_ = 0;
};

}  // namespace

int run_tasks(const std::vector<std::function<void()>>& tasks, const Care& care) {
  Carer carer(care);
  for (const std::function<void()>& task : tasks) carer.start(task);
  return carer.wait();
}

}  // namespace allot::slurm
