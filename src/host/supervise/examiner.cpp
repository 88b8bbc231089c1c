#include "host/supervise/examiner.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "os/process.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

constexpr Millis probe_period{1000};
constexpr Millis probe_patience{10'000};
constexpr Millis verify_patience{600'000};  // without a ready_timeout
constexpr Millis disk_period{2000};
constexpr Millis disk_patience{600'000};
constexpr int fatal_misses = 3;

}  // namespace

Examiner::Examiner(const Launch& launch, Spawner& spawner, Overseer& overseer)
    : launch_(&launch),
      spawner_(&spawner),
      overseer_(&overseer),
      stage_(next_stage(launch.stages, std::nullopt)) {
  if (launch.stages.ready_timeout) deadline_ = uptime_ms() + launch.stages.ready_timeout->value;
  if (launch.measured_folder.empty()) return;
  disk_.emplace(
      spawner, [&launch] { check_folder_size(launch.measured_folder, launch.disk); }, disk_period,
      disk_patience);
}

void Examiner::begin() { enter(next_stage(launch_->stages, RunStage::prepare)); }

void Examiner::give_up() {
  probe_.reset();
  disk_.reset();
  if (verifier_ > 0) kill(std::exchange(verifier_, 0), SIGKILL);
  deadline_ = never_ms;
}

void Examiner::pass_stage() {
  if (rank_ + 1 < launch_->examined()) {
    enter(stage_, rank_ + 1);
  } else {
    enter(next_stage(launch_->stages, stage_));
  }
}

void Examiner::enter(RunStage stage, std::size_t rank) {
  rank_ = rank;
  const Stages& stages = launch_->stages;
  if (std::exchange(stage_, stage) != stage) overseer_->reached(stage);
  probe_.reset();
  misses_ = 0;
  last_miss_.clear();
  if (stage == RunStage::ready) {
    probe(stages.ready);
  } else if (stage == RunStage::verify) {
    if (!stages.ready_timeout) deadline_ = uptime_ms() + verify_patience.value;
    verifier_ = spawner_->script(stages.verify, rank);
  } else {
    deadline_ = never_ms;
    if (!stages.live.empty()) probe(stages.live);
  }
}

void Examiner::probe(const std::string& probe) {
  const auto check = [probe, serves = launch_->serves] {
    try_probe(serves ? with_own_port(probe) : probe);
  };
  Probe& made = probe_.emplace(*spawner_, check, probe_period, probe_patience);
  made.aim_at(rank_);
  if (launch_->serves && stage_ == RunStage::ready) made.hurry(uptime_ms());
}

void Examiner::tick() {
  if (probe_) probe_->tick();
  if (disk_) disk_->tick();
  if (uptime_ms() < deadline_) return;
  const std::string limit =
      format_duration(launch_->stages.ready_timeout.value_or(verify_patience));
  if (stage_ == RunStage::ready) {
    fail(Exit::Fault::ready_timeout,
         fmt::format("it was not ready within its ready_timeout of {}{}", limit,
                     last_miss_.empty() ? "" : "; the last probe failed: " + last_miss_));
  } else {
    fail(Exit::Fault::ready_timeout,
         fmt::format("its {} command had not ended within {}{}", to_string(stage_),
                     launch_->stages.ready_timeout ? "its ready_timeout of " : "", limit));
  }
}

void Examiner::reaped(pid_t child, int status) {
  if (child == verifier_) {
    verifier_ = 0;
    if (status == 0) {
      pass_stage();
    } else {
      fail(Exit::Fault::verify, "its verify command " + describe_status(status));
    }
  } else if (const auto result = probe_ ? probe_->reaped(child, status) : std::nullopt) {
    judge(*result);
  } else if (const auto size = disk_ ? disk_->reaped(child, status) : std::nullopt) {
    if (exit_code_of(status) != 1) return;  // it passed, or it could not measure
    fail(Exit::Fault::disk, fmt::format("it put {} in its scratch space, and has a disk of {}",
                                        size->cause, format_size(launch_->disk)));
  }
}

void Examiner::judge(const Probe::Result& result) {
  misses_ = result.passed ? 0 : misses_ + 1;
  last_miss_ = result.cause;
  if (stage_ == RunStage::ready) {
    if (result.passed) pass_stage();
  } else if (result.passed && probe_) {
    rank_ = (rank_ + 1) % launch_->examined();
    probe_->aim_at(rank_);
  } else if (misses_ >= fatal_misses) {
    fail(Exit::Fault::live,
         fmt::format("its live probe failed {} times in a row: {}", misses_, last_miss_));
  }
}

void Examiner::fail(Exit::Fault fault, std::string detail) {
  fault_ = fault;
  detail_ = std::move(detail);
  give_up();
}

std::int64_t Examiner::due() const {
  return std::min({deadline_, probe_ ? probe_->due() : never_ms, disk_ ? disk_->due() : never_ms});
}

}  // namespace allot
