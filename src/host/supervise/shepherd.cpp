// The shepherd's side of an attempt's folder.

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "host/supervise/attempt.hpp"
#include "host/supervise/log_pipe.hpp"
#include "host/supervise/supervisor.hpp"
#include "os/files.hpp"
#include "os/process.hpp"

namespace allot {
namespace {

class Shepherd final : public Overseer {
 public:
  Shepherd(const Attempt& attempt, const Launch& launch)
      : attempt_(&attempt), launch_(&launch), log_(launch.log_limit, launch.account.uid) {}

  void enclose() override {
    launch_->cgroup.enter();
    if (launch_->cgroup) rank_for_oom_killer(getpid(), launch_->reserves_memory);
    become(launch_->account);
  }
  void lend_output() const override { log_.attach(); }
  bool shares_terminal() const override { return false; }

  int orders() override { return Attempt::control_fd; }

  // The server writes each request in one piece.
  std::optional<Instruction> take_instruction() override {
    std::int64_t word = 0;
    if (read(Attempt::control_fd, &word, sizeof word) != sizeof word) return std::nullopt;
    return word < 0 ? Instruction{Instruction::Kind::limit, {~word}}
                    : Instruction{Instruction::Kind::stop, {word}};
  }

  int output() override { return log_.reading_end(); }
  void pass_output() override { log_.pass(); }
  void finish_output() { log_.finish(); }

  void reached(RunStage stage) override { attempt_->write_stage(stage); }

 private:
  const Attempt* attempt_;
  const Launch* launch_;
  LogPipe log_;
};

}  // namespace

void Attempt::shepherd() const {
  if (fcntl(control_fd, F_SETFD, FD_CLOEXEC) != 0)
    throw InputError("only the server starts a shepherd");
  prctl(PR_SET_NAME, "allot-shepherd");
  const Launch launch =
      launch_from_json(parse_json(try_read_file(path("launch.json")).value_or("")));
  launch.shepherds_cgroup.enter();
  Shepherd overseer(*this, launch);
  write_file(path("launched"), "");
  sync_path(folder_);
  sync_path(path(".."));

  const Exit ended = supervise(launch, overseer);
  overseer.finish_output();
  if (!ended.startup_error.empty())
    std::fprintf(stderr, "allot: %s\n", ended.startup_error.c_str());
  write_exit(ended);
}

}  // namespace allot
