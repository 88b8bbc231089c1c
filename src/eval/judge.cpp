#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "eval/observation.hpp"
#include "sim/summary.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot::eval {
namespace {

std::string label_of(const Case& played, std::size_t job) {
  return "job " + in_quotes(played.scenario.jobs[job].name);
}

// As whole words, in any case.
bool has_phrase(const std::string& text, const std::string& phrase) {
  const std::string padded = " " + lower(text) + " ";
  const auto in_word = [&](std::size_t at) {
    return std::isalnum(static_cast<unsigned char>(padded[at])) != 0;
  };
  const std::string wanted = lower(phrase);
  for (std::size_t at = padded.find(wanted, 1); at != std::string::npos;
       at = padded.find(wanted, at + 1)) {
    if (!in_word(at - 1) && !in_word(at + wanted.size())) return true;
  }
  return false;
}

// The simulator's own judge is given one expectation at a time.
std::vector<Check> judge_expectations(const Case& played, const Observation& observation) {
  std::vector<Check> checks;
  Scenario single = played.scenario;
  const Replay seen{.outcomes = observation.outcomes};
  for (Expectation expected : played.scenario.expectations) {
    expected.origin = {};
    single.expectations = {expected};
    const std::vector<std::string> unmet = unmet_expectations(single, seen);
    const std::string met =
        fmt::format("{}: {} {}", label_of(played, expected.job), expected.key, expected.wanted);
    checks.push_back({unmet.empty(), unmet.empty() ? met : unmet.front(),
                      std::ranges::count(played.controls, expected.job) > 0});
  }
  return checks;
}

Check judge_telling(const Case& played, const Observation& observation, const Telling& telling) {
  const std::string label = label_of(played, telling.job);
  if (observation.outcomes[telling.job].state != Outcome::State::waiting)
    return {false, label + " was not waiting, so it was not told " + telling.what};
  const std::string& text = observation.told.at(telling.job);
  const bool met = std::ranges::any_of(
      telling.phrases, [&](const std::string& phrase) { return has_phrase(text, phrase); });
  return {met, fmt::format("{} was {}told {}", label, met ? "" : "not ", telling.what)};
}

}  // namespace

MilliGpus gpus_running(const Scenario& scenario, const std::vector<Outcome>& outcomes,
                       const std::string& queue) {
  MilliGpus sum;
  for (std::size_t job = 0; job < outcomes.size(); ++job) {
    const JobSpec& spec = scenario.jobs[job];
    if (spec.queue != queue || outcomes[job].state != Outcome::State::running) continue;
    for (const Part& part : spec.parts())
      sum += part.gpus * (spec.roles.empty() ? outcomes[job].replicas : part.replicas);
  }
  return sum;
}

std::vector<Check> judge(const Case& played, const Observation& observation) {
  std::vector<Check> checks = judge_expectations(played, observation);
  for (const std::size_t job : played.whole) {
    const auto broken = observation.broken.find(job);
    const bool met = broken == observation.broken.end();
    checks.push_back(
        {met, label_of(played, job) + ": " + (met ? "never in part" : broken->second)});
  }
  for (const Telling& telling : played.told)
    checks.push_back(judge_telling(played, observation, telling));
  for (const auto& [queue, wanted] : played.gpus) {
    const MilliGpus has = gpus_running(played.scenario, observation.outcomes, queue);
    const std::string but = ", not " + format_thousandths(wanted.value);
    checks.push_back(
        {has == wanted, fmt::format("queue {}: ended with {} GPUs{}", in_quotes(queue),
                                    format_thousandths(has.value), has == wanted ? "" : but)});
  }
  if (observation.restless)
    checks.push_back(
        {false, "jobs never came to rest at " + format_duration(*observation.restless)});
  return checks;
}

}  // namespace allot::eval
