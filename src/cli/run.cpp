#include "cli/run.hpp"

#include <sys/resource.h>

#include <array>
#include <csignal>
#include <nlohmann/json.hpp>

#include "cli/connect.hpp"
#include "cli/job_flags.hpp"
#include "cli/output.hpp"
#include "host/supervise/attempt.hpp"
#include "host/supervise/supervisor.hpp"

namespace allot {
namespace {

constexpr int own_error = 125;

// Keeps a request open that the server answers when the job is to stop, or to stop sooner, or has
// another time limit.
class StateWatch final : public Overseer {
 public:
  StateWatch(const Client& client, std::string job, const Json& run)
      : client_(&client),
        job_(std::move(job)),
        tag_(run.at("tag")),
        confined_(!run.at("launch").value("cgroup", Json()).empty()),
        limit_(millis_from_json(run["launch"].at("time_limit_ms")).value_or(end_of_time)) {}

  // The server moves the process that asks.
  void enclose() override {
    if (!confined_) return;
    despite_restarts(restart_patience_seconds,
                     [&] { return client_->post(job_ + "/join", {{"tag", tag_}}); });
  }
  bool shares_terminal() const override { return true; }

  void reached(RunStage stage) override {
    untold_ = stage;
    connection_ = Fd();
  }

  int orders() override {
    try {
      if (untold_) client_->post(job_ + "/stage", {{"tag", tag_}, {"stage", to_string(*untold_)}});
      untold_.reset();
      if (!connection_ && !std::exchange(just_failed_, false))
        connection_ = client_->send(
            "GET", job_ + (grace_ ? "/stop?grace_ms=" : "/stop?limit_ms=") +
                       std::to_string(std::max(grace_.value_or(limit_), Millis{}).value));
    } catch (const std::runtime_error&) {
      connection_ = Fd();  // the job outlives its server
    }
    return connection_.get();
  }

  std::optional<Instruction> take_instruction() override {
    try {
      const Json order = Json::parse(client_->receive(std::exchange(connection_, {})));
      if (order.contains("limit_ms")) {
        limit_ = {order["limit_ms"]};
        return Instruction{Instruction::Kind::limit, limit_};
      }
      interrupted_ = order.at("interrupted");
      return Instruction{Instruction::Kind::stop, grace_.emplace(Millis{order.at("grace_ms")})};
    } catch (const std::runtime_error&) {
      just_failed_ = true;
      return std::nullopt;
    }
  }

  // Whether the server has stopped the job in order to run it again.
  bool interrupted() const { return interrupted_; }

 private:
  const Client* client_;
  std::string job_;
  std::string tag_;
  bool confined_;
  Millis limit_;
  std::optional<RunStage> untold_;
  Fd connection_;
  std::optional<Millis> grace_;
  bool interrupted_ = false;
  bool just_failed_ = false;
};

// How this process took signals before `supervise` took them over.
class SignalSettings {
 public:
  SignalSettings() {
    sigprocmask(SIG_SETMASK, nullptr, &mask_);
    for (std::size_t signal = 1; signal < actions_.size(); ++signal)
      sigaction(static_cast<int>(signal), nullptr, &actions_[signal]);
  }

  void restore() const {
    for (std::size_t signal = 1; signal < actions_.size(); ++signal)
      sigaction(static_cast<int>(signal), &actions_[signal], nullptr);
    sigprocmask(SIG_SETMASK, &mask_, nullptr);
  }

 private:
  sigset_t mask_{};
  std::array<struct sigaction, 32> actions_{};
};

void say_why_it_waits(const Client& client, const std::string& job) {
  const Json why = client.get(job + "/why?brief=1");
  if (why.at("state") != "waiting") return;
  note("job " + cell(why["id"]) + " waits: " + cell(why["reason"]) +
       (why.at("pretend") ? " (pretend GPUs)" : ""));
}

// Ends as the command did, so that a shell's loop stops at Ctrl-C and a crash reads as one.
void die_by(int signal) {
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  std::signal(signal, SIG_DFL);
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, signal);
  sigprocmask(SIG_UNBLOCK, &set, nullptr);
  std::raise(signal);
}

bool is_allots_doing(const Exit& exit, const Json& job) {
  return (exit.stop != Exit::Stop::none && !exit.skipped) || exit.fault != Exit::Fault::none ||
         job.at("end_reason") == "memory";
}

// Tells the server how a run ended. Returns whether the job will run again.
bool report(const Client& client, const std::string& job, const Json& run, const Exit& exit,
            bool interrupted) {
  if (!exit.startup_error.empty()) note(exit.startup_error);
  Json body = to_json(exit);
  body["tag"] = run.at("tag");
  try {
    const Json now = despite_restarts(interrupted ? restart_patience_seconds : 0,
                                      [&] { return client.post(job + "/exit", body); });
    const bool again = now.at("ended_at").is_null();
    if (again && exit.stop == Exit::Stop::none) return true;  // `say_why_it_waits` tells why
    if (again || is_allots_doing(exit, now)) {
      note("job " + cell(now.at("id")) + " was stopped" +
           (again ? ", and will run again: " : ": ") + cell(now.at("message")));
    }
    return again;
  } catch (const std::runtime_error&) {
    if (exit.stop == Exit::Stop::time_limit) note("the job was stopped at its time_limit");
    if (interrupted)
      throw std::runtime_error("the job was evicted, and no server is there to start it again");
  }
  // The next server finds it there. Failing that, the command's status still matters most.
  try {
    Attempt(bytes_from_json(run.at("folder"))).write_exit(exit);
  } catch (const std::runtime_error& error) {
    note(std::string("the job's end could not be recorded: ") + error.what());
  }
  return false;
}

// The next run that the server has for the job. Throws if the job ends first.
Json await_launch(const Client& client, const std::string& job) {
  while (true) {
    Json run = despite_restarts(restart_patience_seconds, [&] {
      say_why_it_waits(client, job);
      return client.get(job + "/launch");
    });
    if (!run.at("launch").is_null()) return run;
    const Json& now = run.at("job");
    if (now.at("state") != "stopping") {
      throw std::runtime_error(
          "job " + cell(now.at("id")) + " did not start" +
          (now.at("attempt") > 0 && now.at("last_eviction").is_object() ? " again: " : ": ") +
          cell(now.at("message")));
    }
    // It was given its GPUs and told to stop before this process had seen either.
    report(client, job, run, {.stop = Exit::Stop::asked, .skipped = true}, true);
  }
}

int run(const Arguments& arguments) {
  if (!arguments.command)
    throw InputError("give a command after --, as in: allot run -- python train.py");
  Json job = to_json(job_from_flags(arguments));
  pin_dates(job);
  job["submitter"] = this_submitter();
  return run_attached(connect(arguments), std::move(job));
}

}  // namespace

// While the job waits, signals do what they always do, and the server notices this process ending.
int run_attached(const Client& client, Json keys) {
  keys["submitter"]["attach"] = true;
  const Json taken = client.post("/v1/jobs", keys);
  const std::string job = job_path(cell(taken.at("id")));
  print_notes("job " + cell(taken["id"]), taken);

  const SignalSettings signals;
  while (true) {
    const Json run = await_launch(client, job);
    StateWatch watch(client, job, run);
    const Exit exit = supervise(launch_from_json(run["launch"]), watch);
    const bool interrupted = watch.interrupted() && exit.stop == Exit::Stop::asked;
    if (interrupted) signals.restore();  // so that Ctrl-C ends a wait for the server
    if (report(client, job, run, exit, interrupted)) {
      signals.restore();
      continue;
    }
    // A command that failed its checks may well have left in good order.
    if (exit.fault != Exit::Fault::none) return exit.code == 0 ? 1 : exit.code;
    if (exit.signal != 0 && exit.stop == Exit::Stop::none) die_by(exit.signal);
    return exit.code;
  }
}

Command run_command() {
  return with_job_flags({.name = "run",
                         .help = "Wait for GPUs, then run a command in this terminal",
                         .run = run,
                         .failure_status = own_error});
}

}  // namespace allot
