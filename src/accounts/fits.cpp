#include "accounts/fits.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "spec/answer.hpp"
#include "spec/limits.hpp"
#include "spec/text.hpp"

namespace allot {
namespace {

constexpr JobId first_trial_id = JobId{1} << 62;  // above any driver's
constexpr int most_rounds = 128;
constexpr int most_decisions = 16;

// Returns how many of its replicas start.
int try_out(Scheduler& trial, const JobRequest& request, Time now) {
  trial.submit(request, now, {.returning = true});
  for (int count = 0; count < most_decisions; ++count) {
    if (trial.decide(now).wake_at != now) break;
  }
  return static_cast<int>(trial.ledger().placement(request.id).size());
}

}  // namespace

const std::vector<std::string>& fit_keys() {
  static const auto keys = split(
      "queue gpus gpu_memory mig models min_gpu_memory cpus memory disk selector within isolation "
      "priority preemptible time_limit",
      " ");
  return keys;
}

// An elastic job starts as large as fits, but on one model, and with one share of each GPU. So
// more such jobs follow it until one has to wait.
Json replicas_that_fit(const Question& question, JobSpec job, bool ranked) {
  job.roles.clear();
  job.speeds.clear();
  job.deadline.reset();
  job.max_wait.reset();
  job.min_replicas = 1;
  Scheduler trial = *question.scheduler;
  int total = 0;
  int together = 0;
  std::string reason;
  for (int round = 0; round < most_rounds && total < limits::replicas && reason.empty(); ++round) {
    job.replicas = static_cast<int>(limits::replicas) - total;
    JobRequest request = question.compiler->request(first_trial_id + round, job, question.now);
    request.may_evict = request.may_hold = false;
    if (ranked) request.rank = request.id;
    if (const std::optional<Refusal> never = trial.never_runs(request)) {
      job.replicas = 1;
      reason = "it " + describe(*never, trial.state().cluster(), question.label, &job, {},
                                question.phrases);
      break;
    }
    const int started = try_out(trial, request, question.now);
    total += started;
    together = std::max(together, started);
    if (started > 0) continue;
    Question next = question;
    next.scheduler = &trial;
    next.label = [&](JobId id) { return id < first_trial_id ? question.label(id) : "those"; };
    reason = wait_reason(next, request.id);
  }
  const std::string count = (reason.empty() ? "at least " : "") + count_of(total, "replica");
  return {{"replicas", total},
          {"in_one_job", together},
          {"at_least", reason.empty()},
          {"reason", text_or_null(reason)},
          {"message",
           fmt::format("{} would start now{}{}", count,
                       together < total ? fmt::format(", up to {} in one job", together) : "",
                       total == 0 ? ": " + reason : "")}};
}

}  // namespace allot
