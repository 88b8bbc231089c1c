#include "host/supervise/supervisor.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <set>
#include <utility>

#include "host/supervise/spawn.hpp"
#include "os/process.hpp"

namespace allot {
namespace {

constexpr std::int64_t never = INT64_MAX;

// Those that have ended but are not yet reaped are among them.
std::set<pid_t> own_children() {
  // Usually there is none, and then /proc need not be read.
  siginfo_t any{};
  if (waitid(P_ALL, 0, &any, WEXITED | WNOHANG | WNOWAIT) != 0) return {};
  const std::vector<pid_t> children = children_of(getpid());
  return {children.begin(), children.end()};
}

// As the subreaper, this process inherits each descendant whose parent dies, however it detached
// itself. So killing children until there are none ends the whole tree. A child's pid cannot be
// reused before it is reaped here, so no stranger is hit.
void kill_descendants(const std::set<pid_t>& spared) {
  while (true) {
    std::set<pid_t> children = own_children();
    for (const pid_t child : spared) children.erase(child);
    if (children.empty()) return;
    for (const pid_t child : children) kill(child, SIGKILL);
    for (const pid_t child : children) waitpid(child, nullptr, 0);
  }
}

class Supervisor {
 public:
  Supervisor(const Launch& launch, StopSource& stop_source)
      : launch_(&launch), stop_source_(&stop_source) {
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    std::signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_SETMASK, nullptr, &original_mask_);
    signals_ = signal_fd({SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2, SIGALRM,
                          SIGABRT, SIGXCPU, SIGPWR, SIGWINCH});
  }

  Exit run(Session session) {
    const std::int64_t began = uptime_ms();
    try {
      const Fd output = prepare_to_spawn(*launch_);
      for (std::size_t rank = 0; rank < launch_->replicas.size(); ++rank) {
        replicas_.insert(spawn_replica(*launch_, rank, session, output, original_mask_));
      }
      if (launch_->time_limit) deadline_ = uptime_ms() + launch_->time_limit->value;
      while (!replicas_.empty()) step();
    } catch (const StartupError& error) {
      exit_ = {.code = error.code, .startup_error = error.what()};
    }
    kill_descendants(inherited_);
    exit_.lasted = Millis{uptime_ms() - began};
    return exit_;
  }

 private:
  void step() {
    std::array<pollfd, 2> watched{{{signals_.get(), POLLIN, 0}, {stop_source_->fd(), POLLIN, 0}}};
    std::int64_t timeout = std::clamp<std::int64_t>(deadline_ - uptime_ms(), 0, INT_MAX);
    if (watched[1].fd < 0) timeout = std::min<std::int64_t>(timeout, 1000);
    poll(watched.data(), watched.size(), static_cast<int>(timeout));

    forward_signals();
    reap();
    if (replicas_.empty()) return;
    if (watched[1].revents != 0) {
      if (const auto grace = stop_source_->stop_requested()) stop(Exit::Stop::asked, *grace);
    }
    if (uptime_ms() < deadline_) return;
    if (stopping_) {
      signal_replicas(SIGKILL);
      deadline_ = never;
    } else {
      stop(Exit::Stop::time_limit, launch_->stop_grace);
    }
  }

  void forward_signals() {
    signalfd_siginfo received{};
    while (read(signals_.get(), &received, sizeof received) > 0) {
      const auto signal = static_cast<int>(received.ssi_signo);
      // The terminal sends Ctrl-C to the command itself, but a hang-up only to the session's
      // leader.
      const bool has_it = received.ssi_code == SI_KERNEL && signal != SIGHUP;
      if (signal != SIGCHLD && !has_it) signal_replicas(signal);
    }
  }

  void reap() {
    int status = 0;
    for (pid_t child = 0; (child = waitpid(-1, &status, WNOHANG)) > 0;) {
      inherited_.erase(child);
      if (replicas_.erase(child) == 0 || status == 0 || exit_.code != 0) continue;
      exit_.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
      exit_.code = WIFSIGNALED(status) ? 128 + exit_.signal : WEXITSTATUS(status);
      if (!stopping_) stop(Exit::Stop::none, launch_->stop_grace);
    }
  }

  void stop(Exit::Stop cause, Millis grace) {
    const std::int64_t end = uptime_ms() + grace.value;
    deadline_ = stopping_ ? std::min(deadline_, end) : end;
    if (std::exchange(stopping_, true)) return;
    exit_.stop = cause;
    // The terminal suspends the whole process group, and the grace must end even so.
    for (const int signal : {SIGTSTP, SIGTTIN, SIGTTOU}) std::signal(signal, SIG_IGN);
    signal_replicas(launch_->stop_signal);
    signal_replicas(SIGCONT);
  }

  void signal_replicas(int signal) const {
    for (const pid_t replica : replicas_) kill(replica, signal);
  }

  const Launch* launch_;
  StopSource* stop_source_;
  sigset_t original_mask_{};
  Fd signals_;
  // Children from before the job, such as a shell's `>(gzip)`. They are not the job's to end.
  std::set<pid_t> inherited_ = own_children();
  std::set<pid_t> replicas_;       // those not yet reaped
  std::int64_t deadline_ = never;  // the time limit; once stopping, the end of the grace
  bool stopping_ = false;
  Exit exit_;
};

}  // namespace

Exit supervise(const Launch& launch, Session session, StopSource& stop_source) {
  return Supervisor(launch, stop_source).run(session);
}

}  // namespace allot
