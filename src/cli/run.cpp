#include <sys/resource.h>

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

// Keeps a request open that the server answers when the job is no longer `running`.
class StateWatch final : public StopSource {
 public:
  StateWatch(const Client& client, std::string job) : client_(&client), job_(std::move(job)) {}

  int fd() override {
    try {
      if (!connection_ && !std::exchange(just_failed_, false))
        connection_ = client_->send("GET", job_ + "/stop");
    } catch (const std::runtime_error&) {
      connection_ = Fd();  // the job outlives its server
    }
    return connection_.get();
  }

  bool stop_requested() override {
    try {
      client_->receive(std::exchange(connection_, {}));
      return true;
    } catch (const std::runtime_error&) {
      just_failed_ = true;
      return false;
    }
  }

 private:
  const Client* client_;
  std::string job_;
  Fd connection_;
  bool just_failed_ = false;
};

void say_why_it_waits(const Client& client, const std::string& job) {
  const Json why = client.get(job + "/why");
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

void report(const Client& client, const std::string& job, const Attempt& attempt,
            const Exit& exit) {
  if (!exit.startup_error.empty()) note(exit.startup_error);
  try {
    const Json ended = client.post(job + "/exit", to_json(exit));
    if (exit.stop != Exit::Stop::none)
      note("job " + cell(ended.at("id")) + " was stopped: " + cell(ended.at("message")));
    return;
  } catch (const std::runtime_error&) {
    if (exit.stop == Exit::Stop::time_limit) note("the job was stopped at its time_limit");
  }
  // The next server finds it there. Failing that, the command's status still matters most.
  try {
    attempt.write_exit(exit);
  } catch (const std::runtime_error& error) {
    note(std::string("the job's end could not be recorded: ") + error.what());
  }
}

// While the job waits, signals do what they always do, and the server notices this process ending.
int run(const Arguments& arguments) {
  if (!arguments.command)
    throw InputError("give a command after --, as in: allot run -- python train.py");
  Json body = to_json(job_from_flags(arguments));
  body["submitter"] = this_submitter();
  body["submitter"]["attach"] = true;
  const Client client = connect(arguments);
  const std::string job = job_path(cell(client.post("/v1/jobs", body).at("id")));

  const Json answer = despite_restarts(restart_patience_seconds, [&] {
    say_why_it_waits(client, job);
    return client.get(job + "/launch");
  });
  if (answer.at("launch").is_null()) {
    throw std::runtime_error("job " + cell(answer["job"]["id"]) +
                             " did not start: " + cell(answer["job"]["message"]));
  }
  StateWatch watch(client, job);
  const Exit exit = supervise(launch_from_json(answer["launch"]), Session::shared, watch);
  report(client, job, Attempt(bytes_from_json(answer.at("folder"))), exit);
  if (exit.signal != 0 && exit.stop == Exit::Stop::none) die_by(exit.signal);
  return exit.code;
}

}  // namespace

Command run_command() {
  return with_job_flags({.name = "run",
                         .help = "Wait for GPUs, then run a command in this terminal",
                         .run = run,
                         .failure_status = own_error});
}

}  // namespace allot
