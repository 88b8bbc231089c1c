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

#include "host/gpu/mps.hpp"
#include "host/supervise/examiner.hpp"
#include "os/process.hpp"

namespace allot {
namespace {

constexpr std::int64_t poll_period_ms = 1000;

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
  Supervisor(const Launch& launch, Overseer& overseer)
      : launch_(&launch),
        overseer_(&overseer),
        spawner_(launch, overseer),
        examiner_(launch, spawner_, overseer) {
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    std::signal(SIGCHLD, SIG_DFL);
    signals_ = signal_fd({SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2, SIGALRM,
                          SIGABRT, SIGXCPU, SIGPWR, SIGWINCH});
  }

  Exit run() {
    if (launch_->time_limit) deadline_ = began_ + launch_->time_limit->value;
    try {
      if (preparing()) {
        for (std::size_t rank = 0; rank < launch_->examined(); ++rank)
          mains_.insert(spawner_.script(launch_->stages.prepare, rank));
      } else {
        start_replicas();
      }
      while (busy()) step();
    } catch (const StartupError& error) {
      exit_ = {.code = error.code, .startup_error = error.what()};
    }
    examiner_.give_up();
    detach_from_mps();
    // It catches what forks faster than it could be killed one by one.
    if (geteuid() == 0) launch_->cgroup.kill();
    kill_descendants(inherited_);
    exit_.stage = examiner_.stage();
    exit_.lasted = Millis{uptime_ms() - began_};
    return exit_;
  }

 private:
  bool preparing() const { return examiner_.stage() == RunStage::prepare; }
  // A job that has done its work still has its answers checked.
  bool busy() const { return !mains_.empty() || examiner_.verifying(); }

  void start_replicas() {
    for (std::size_t rank = 0; rank < launch_->replicas.size(); ++rank)
      mains_.insert(spawner_.replica(rank));
    examiner_.begin();
  }

  void step() {
    std::array<pollfd, 3> watched{{{signals_.get(), POLLIN, 0},
                                   {overseer_->orders(), POLLIN, 0},
                                   {overseer_->output(), POLLIN, 0}}};
    // Version 1 of cgroups kills one process for memory, and leaves the rest of the job limping.
    const bool watches_memory =
        launch_->reserves_memory && launch_->cgroup.folders.contains("memory");
    const std::int64_t timeout =
        std::clamp<std::int64_t>(std::min(deadline_, examiner_.due()) - uptime_ms(), 0,
                                 watched[1].fd < 0 || watches_memory ? poll_period_ms : INT_MAX);
    poll(watched.data(), watched.size(), static_cast<int>(timeout));

    if (watched[2].revents != 0) overseer_->pass_output();
    forward_signals();
    reap();
    if (busy()) examiner_.tick();
    if (examiner_.fault() != Exit::Fault::none) fail(examiner_.fault(), examiner_.detail());
    if (!busy()) return;
    if (watches_memory && launch_->cgroup.ran_out_of_memory()) stop(Exit::Stop::none, {});
    if (watched[1].revents != 0) {
      if (const std::optional<Instruction> order = overseer_->take_instruction()) obey(*order);
    }
    if (uptime_ms() >= deadline_) pass_deadline();
  }

  void obey(const Instruction& order) {
    if (order.kind == Instruction::Kind::stop) {
      stop(Exit::Stop::asked, order.time);
    } else if (!stopping_) {
      deadline_ = order.time == end_of_time ? never_ms : began_ + order.time.value;
    }
  }

  void pass_deadline() {
    if (!stopping_) {
      stop(Exit::Stop::time_limit, launch_->stop_grace);
      return;
    }
    detach_from_mps();
    signal_mains(SIGKILL);
    deadline_ = never_ms;
  }

  void forward_signals() {
    signalfd_siginfo received{};
    while (read(signals_.get(), &received, sizeof received) > 0) {
      const auto signal = static_cast<int>(received.ssi_signo);
      // The terminal sends Ctrl-C to the command itself, but a hang-up only to the session's
      // leader.
      const bool has_it = received.ssi_code == SI_KERNEL && signal != SIGHUP;
      if (signal == SIGTERM && !overseer_->shares_terminal()) {
        stop(Exit::Stop::shutdown, launch_->stop_grace);
      } else if (signal != SIGCHLD && !has_it) {
        signal_mains(signal);
      }
    }
  }

  void reap() {
    int status = 0;
    for (pid_t child = 0; (child = waitpid(-1, &status, WNOHANG)) > 0;) {
      inherited_.erase(child);
      if (mains_.erase(child) > 0) {
        main_ended(status);
      } else {
        examiner_.reaped(child, status);
      }
    }
  }

  void main_ended(int status) {
    if (status == 0 && preparing() && !stopping_) {
      if (mains_.empty()) start_replicas();
    } else if (status == 0 && launch_->serves && !stopping_) {
      stop(Exit::Stop::none, launch_->stop_grace);
    }
    if (status == 0 || exit_.code != 0) return;
    exit_.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    exit_.code = exit_code_of(status);
    if (preparing()) fail(Exit::Fault::prepare, "its prepare command " + describe_status(status));
    if (!stopping_) stop(Exit::Stop::none, launch_->stop_grace);
  }

  void fail(Exit::Fault fault, const std::string& detail) {
    if (stopping_) return;
    exit_.fault = fault;
    exit_.detail = detail;
    // Within a grace it could go on filling the disk.
    stop(Exit::Stop::none, fault == Exit::Fault::disk ? Millis{} : launch_->stop_grace);
  }

  void stop(Exit::Stop cause, Millis grace) {
    const std::int64_t end = uptime_ms() + grace.value;
    deadline_ = stopping_ ? std::min(deadline_, end) : end;
    if (std::exchange(stopping_, true)) return;
    exit_.stop = cause;
    examiner_.give_up();
    // The terminal suspends the whole process group, and the grace must end even so.
    for (const int signal : {SIGTSTP, SIGTTIN, SIGTTOU}) std::signal(signal, SIG_IGN);
    // A process that handles the signal needs its GPU to save its work, and leaves in good order.
    if (!std::ranges::all_of(
            mains_, [this](pid_t one) { return catches_signal(one, launch_->stop_signal); }))
      detach_from_mps();
    signal_mains(launch_->stop_signal);
    signal_mains(SIGCONT);
  }

  void detach_from_mps() const {
    if (launch_->mps_folders.empty()) return;
    const std::vector<pid_t> processes =
        launch_->cgroup ? launch_->cgroup.processes() : children_of(getpid());
    for (const std::string& folder : launch_->mps_folders) detach_mps_clients(folder, processes);
  }

  void signal_mains(int signal) const {
    for (const pid_t one : mains_) kill(one, signal);
  }

  const Launch* launch_;
  Overseer* overseer_;
  Spawner spawner_;
  Examiner examiner_;
  Fd signals_;
  // Children from before the job, such as a shell's `>(gzip)`. They are not the job's to end.
  std::set<pid_t> inherited_ = own_children();
  std::set<pid_t> mains_;  // `prepare`, or the replicas that are not yet reaped
  std::int64_t began_ = uptime_ms();
  std::int64_t deadline_ = never_ms;  // the time limit; once stopping, the end of the grace
  bool stopping_ = false;
  Exit exit_;
};

}  // namespace

Exit supervise(const Launch& launch, Overseer& overseer) {
  return Supervisor(launch, overseer).run();
}

}  // namespace allot
