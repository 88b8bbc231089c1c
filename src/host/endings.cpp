#include "host/endings.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "host/restore.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

constexpr Millis first_pause{1000};
constexpr Millis longest_pause{300'000};
constexpr Millis good_run{600'000};  // after which the pauses start over

const char* failed_in(RunStage stage) {
  if (stage == RunStage::verify) return "verify";
  return stage == RunStage::running ? "running" : "startup";
}

const char* reason_for(Exit::Fault fault) {
  constexpr std::array names{"", "prepare", "ready_timeout", "verify", "live", "disk"};
  return names.at(static_cast<std::size_t>(fault));
}

std::string memory_message(const JobRecord& job) {
  const Mib limit = job.reserved().memory;
  const std::optional<Mib> peak = job.enclosure.peak_memory;
  const std::string used = peak ? "; its peak was " + approximate_size(*peak) : "";
  if (!limit.any())
    return "it was killed because the machine ran out of memory, and it had reserved none" + used;
  return fmt::format("it was killed for running out of memory: its limit is {}{}",
                     format_size(limit), used);
}

// The commonest slip with a service is to tell it the port on which allot listens.
std::string port_hint(const JobRecord& job, const Exit& exit) {
  if (!job.is_crew() || exit.stage != RunStage::ready) return "";
  const std::string port = std::to_string(job.spec.port.number);
  if (std::ranges::count(split(join(job.spec.command, " "), " =:"), port) == 0) return "";
  return "; a replica must listen on $ALLOT_PORT, since allot has " + port;
}

}  // namespace

Ending time_limit_ending(const JobRecord& job) {
  return {
      JobState::cancelled, "time_limit",
      "it reached its time_limit of " + format_duration(job.spec.time_limit.value_or(Millis{}))};
}

Ending lost_ending(const JobRecord& job) {
  const char* cause = job.submitter.client ? "its `allot run` ended without reporting a result"
                                           : "its shepherd was killed, so its result is unknown";
  if (job.boot != boot_id()) cause = "the machine restarted while it ran";
  if (is_disowned(job)) cause = "the journal was restored from a copy that was made while it ran";
  return {JobState::failed, "lost", cause, failed_in(job.stage)};
}

Ending ending_for(const JobRecord& job, const Exit& exit) {
  const auto failed = [&](const char* reason, std::string message) {
    return Ending{JobState::failed, reason, std::move(message), failed_in(exit.stage), exit.code};
  };
  if (!exit.startup_error.empty())
    return {JobState::failed, "not_started", exit.startup_error, "startup", exit.code};
  // A job that ended by itself keeps its own result, even if a stop was on its way.
  if (exit.stop != Exit::Stop::none) {
    Ending ending = job.is_ending() ? job.ending : time_limit_ending(job);
    if (!exit.skipped) ending.exit_code = exit.code;
    return ending;
  }
  if (job.enclosure.out_of_memory) return failed("memory", memory_message(job));
  if (exit.fault != Exit::Fault::none) return failed(reason_for(exit.fault), exit.detail);
  const char* when = exit.stage == RunStage::running ? "" : " before it was ready";
  if (exit.signal != 0)
    return failed("signal", "it was killed by signal " + format_signal(exit.signal) + when);
  const std::string message =
      fmt::format("it exited with status {}{}{}", exit.code, when, port_hint(job, exit));
  if (exit.code != 0) return failed("exit", message);
  if (exit.stage != RunStage::running && !job.spec.stages.verify.empty())
    return failed("exit", message + ", so it was never verified");
  if (exit.stage != RunStage::running && job.is_crew()) return failed("exit", message);
  return {JobState::succeeded, "exit", message, "", 0};
}

bool blames_hardware(const JobRecord& job, const Exit& exit) {
  return job.halt.reason == "fail" && exit.stop == Exit::Stop::none && exit.code != 0;
}

// Outside the units, a shutdown may reach the job before its shepherd.
bool ended_by_shutdown(const JobRecord& job, const Exit& exit) {
  return exit.stop == Exit::Stop::shutdown ||
         (exit.stop == Exit::Stop::none && exit.fault == Exit::Fault::none &&
          exit.signal == SIGTERM && job.boot != boot_id());
}

bool goes_again(const JobRecord& job, const Ending& ending) {
  if (ending.state == JobState::cancelled) return false;
  if (job.is_ending()) return false;
  // Whoever presses Ctrl-C wants it to end.
  if (job.submitter.client && ending.exit_code == 128 + SIGINT) return false;
  return job.spec.restart_always ||
         (ending.state == JobState::failed && job.restarts.count < job.spec.retries);
}

void plan_restart(JobRecord& job, Ending cause, Time now) {
  Restarts& restarts = job.restarts;
  const bool anew = restarts.count == 0 || now - job.since > good_run;
  restarts.pause = anew ? first_pause : std::min(restarts.pause * 2, longest_pause);
  restarts.not_before = now + restarts.pause;
  restarts.cause = std::move(cause);
  ++restarts.count;
}

std::string describe_resize(const JobRecord& job, const Grants& next,
                            const std::optional<Eviction>& cause) {
  const auto size = [](const Grants& grants) {
    return std::pair(grants.size(), grants.at(0).share);
  };
  std::string what = count_of(std::ssize(next), "replica");
  const auto& slice = next[0].slice;
  if (job.spec.replicas == 1) what = slice ? "a " + slice->profile + " slice" : "a whole GPU";
  std::string text = "it grows to " + what;
  if (size(next) < size(job.grants)) text = (cause ? "it was shrunk to " : "it shrinks to ") + what;
  if (size(next) == size(job.grants)) text = "it was moved, still with " + what + ",";
  if (!cause) return text.ends_with(',') ? text + " to make room" : text;
  const std::string other =
      cause->beneficiary_id ? fmt::format("job {} ({})", *cause->beneficiary_id, cause->beneficiary)
                            : cause->beneficiary;
  return fmt::format("{} for {} by the rule {}", text, other, cause->rule);
}

std::string describe_restart(const JobRecord& job, Time now) {
  const Restarts& restarts = job.restarts;
  const Ending& cause = restarts.cause;
  const Millis left = std::max(restarts.not_before.value_or(now) - now, Millis{1});
  return fmt::format("attempt {} {}: {}; {} in {}", job.attempt,
                     cause.failed_in.empty() ? "ended" : "failed in " + cause.failed_in,
                     cause.message,
                     job.spec.restart_always
                         ? "it starts again"
                         : fmt::format("retry {} of {} follows", restarts.count, job.spec.retries),
                     format_duration(in_whole_seconds(left)));
}

}  // namespace allot
