#include "spec/deadline_answer.hpp"

#include <fmt/format.h>

#include <array>
#include <nlohmann/json.hpp>

#include "core/sizing/pace.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

const char* cause_of(Risk risk) {
  return std::array{"its work takes longer than its estimate",
                    "hardware that it needs has failed or was drained",
                    "it started, or changed size, later than planned",
                    "the place that was kept for it is not free"}
      .at(static_cast<std::size_t>(risk));
}

// What follows from there being no promise.
std::string outlook(const Question& question, const Job& job, const Course& course, Time expected,
                    std::optional<Time> earliest) {
  if (!course.work) return "It has no estimate, so it runs as best it can";
  std::string text = "It runs as best it can";
  if (course.overran) return text;
  const State& state = question.scheduler->state();
  const Time limit = job.ends_by(state.now);
  if (job.time_limit && !floor_for(state, job, limit))
    return text + ", but its time_limit would end it before its estimated work is done";
  if (expected != end_of_time && expected <= limit)
    text += fmt::format(", and at its present size ends at {}", question.clock_time(expected));
  if (!earliest) {
    return text +
           ". No time can be promised yet: the GPUs that it needs are another queue's due, or "
           "their jobs have no estimate or time_limit" +
           (job.give_up_at && !job.has_resources()
                ? ", or they do not come free within its max_wait"
                : "");
  }
  return fmt::format("{}. The earliest that could be promised is {} (in {})", text,
                     question.clock_time(*earliest),
                     format_duration(in_whole_seconds(*earliest - question.now)));
}

}  // namespace

Json deadline_answer(const Question& question, JobId id, std::optional<Risk> risk) {
  const State& state = question.scheduler->state();
  const Course* course = state.find_course(id);
  if (course == nullptr || !course->deadline) return nullptr;
  const Job& job = state.job(id);
  const bool promised = course->standing == Course::Standing::promised;
  const bool at_risk = course->standing == Course::Standing::at_risk;
  const Time expected = job.size > 0 ? expected_finish(state, job) : end_of_time;
  std::optional<Time> earliest = promised || !course->is_timed()
                                     ? std::nullopt
                                     : question.scheduler->earliest_promise(id, question.now);
  // Only a size that is not tried for this deadline would do, and that is no offer.
  if (earliest <= course->deadline) earliest.reset();
  const std::string at = question.clock_time(*course->deadline);
  std::string message = fmt::format("Its deadline, {}, ", at);
  if (promised) {
    message += "is promised";
  } else {
    const char* state_of_it = *course->deadline < question.now ? "has passed" : "is not promised";
    message += at_risk ? fmt::format("was promised, but is at risk: {}",
                                     cause_of(risk.value_or(course->risk)))
                       : state_of_it;
    message += ". " + outlook(question, job, *course, expected, earliest);
  }
  return {{"at", at},
          {"promised", promised},
          {"at_risk", at_risk},
          {"expected", expected == end_of_time ? Json() : Json(question.clock_time(expected))},
          {"earliest", earliest ? Json(question.clock_time(*earliest)) : Json()},
          {"earliest_in_seconds",
           earliest ? thousandths_to_json((*earliest - question.now).value) : Json()},
          {"message", message}};
}

std::string describe(Risk risk) {
  return fmt::format("its promised deadline is at risk: {}", cause_of(risk));
}

}  // namespace allot
