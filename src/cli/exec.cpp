#include <nlohmann/json.hpp>

#include "cli/connect.hpp"
#include "cli/output.hpp"
#include "host/supervise/supervisor.hpp"
#include "os/process.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

// Puts the command in the job's cgroup, and ends it with the job's run.
class Guest final : public Overseer {
 public:
  Guest(const Client& client, std::string job, std::string tag)
      : client_(&client), job_(std::move(job)), tag_(std::move(tag)) {}

  void enclose() override { client_->post(job_ + "/join", {{"tag", tag_}}); }
  bool shares_terminal() const override { return true; }
  void reached(RunStage /*stage*/) override {}

  int orders() override {
    try {
      if (!connection_ && !std::exchange(just_failed_, false))
        connection_ = client_->send("GET", job_ + "/exec?tag=" + tag_);
    } catch (const ServerDown&) {
      connection_ = Fd();  // the job outlives its server
    }
    return connection_.get();
  }

  std::optional<Instruction> take_instruction() override {
    try {
      client_->receive(std::exchange(connection_, {}));
      return Instruction{};
    } catch (const std::runtime_error&) {
      just_failed_ = true;
      return std::nullopt;
    }
  }

 private:
  const Client* client_;
  std::string job_;
  std::string tag_;
  Fd connection_;
  bool just_failed_ = false;
};

// Only the job's surroundings: its cgroup, its limit and its stages are its shepherd's to see to.
Launch launch_beside(const Launch& job, const Arguments& arguments) {
  const std::optional<Value> chosen = arguments.value("replica");
  const auto rank = chosen ? read_integer(*chosen, 0, std::ssize(job.replicas) - 1) : 0;
  Launch launch{.command = arguments.command.value_or(std::vector<std::string>()),
                .environment = job.environment,
                .replicas = {job.replicas.at(static_cast<std::size_t>(rank))},
                .workdir = job.workdir,
                .umask = job.umask,
                .stop_signal = SIGKILL};
  if (!variable("TERM").empty()) launch.replicas[0].push_back("TERM=" + variable("TERM"));
  return launch;
}

int exec(const Arguments& arguments) {
  if (!arguments.command || arguments.command->empty())
    throw InputError("give a command after --, as in: allot exec 12 -- nvidia-smi");
  const Client client = connect(arguments);
  const std::string job = job_path(arguments.operands[0]);
  const Json run = client.get(job + "/exec");
  Guest guest(client, job, run.at("tag"));
  const Exit exit = supervise(launch_beside(launch_from_json(run.at("launch")), arguments), guest);
  if (!exit.startup_error.empty()) note(exit.startup_error);
  if (exit.stop == Exit::Stop::asked) note("the job's run is over, and the command with it");
  return exit.code;
}

}  // namespace

Command exec_command() {
  return {
      .name = "exec",
      .help = "Run a command beside a running job, with its GPUs and inside its limits",
      .run = exec,
      .flags = {{"--replica", "RANK", "Whose GPUs it gets, in a gang (default: 0)"}, socket_flag()},
      .operands = {"ID", 1, 1},
      .takes_command = true,
      .failure_status = 125};
}

}  // namespace allot
