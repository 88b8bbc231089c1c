#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "eval/observation.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot::eval {
namespace {

void hear(const Case& played, const Json& event, Observation& observation) {
  const std::string kind = event.at("event");
  if (kind != "start" && kind != "evict" && kind != "reject") return;
  const std::string name = event.at("job");
  const std::string at = format_duration({std::llround(event.at("t").get<double>() * 1000)});
  observation.story.push_back(fmt::format("{}: {} {}", at, kind, name));
  for (const std::size_t job : played.whole) {
    const JobSpec& spec = played.scenario.jobs[job];
    if (kind != "start" || spec.name != name) continue;
    const auto replicas = std::ssize(event.at("replicas"));
    if (replicas < spec.total_replicas()) {
      observation.broken.emplace(
          job, fmt::format("{} of its {} replicas ran at {}", replicas, spec.total_replicas(), at));
    }
  }
}

std::string words_of(const Json& answer) {
  std::vector<std::string> sentences{answer.at("reason").get<std::string>()};
  for (const Json& note : answer.value("notes", Json::array()))
    sentences.push_back(note.get<std::string>());
  return join(sentences, "; ");
}

}  // namespace

Observation simulate(const Case& played) {
  if (played.crash) throw Unplayable("a replay has no scheduler process to crash");
  Observation observation;
  const Replay result = replay(
      played.scenario, {.on_event = [&](const Json& event) { hear(played, event, observation); }});
  observation.outcomes = result.outcomes;
  if (played.told.empty()) return observation;

  // Only now is it known when the end is.
  ReplayOptions asking;
  for (const Telling& telling : played.told)
    asking.inquiries.push_back({telling.job, result.until});
  asking.on_answer = [&](std::size_t index, const Json& answer) {
    observation.told[played.told[index].job] = words_of(answer);
  };
  replay(played.scenario, asking);
  return observation;
}

}  // namespace allot::eval
