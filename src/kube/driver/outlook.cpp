#include "kube/driver/outlook.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "core/progress.hpp"
#include "kube/driver/answers.hpp"
#include "kube/driver/sizing.hpp"
#include "spec/deadline_answer.hpp"
#include "spec/limits.hpp"
#include "spec/units.hpp"

namespace allot::kube {
namespace {

using Standing = Outlook::Standing;

constexpr std::array standing_names{"", "NotPromised", "Promised", "AtRisk"};

Standing standing_named(const std::string& name) {
  const auto* found = std::ranges::find(standing_names, name);
  return found == standing_names.end() ? Standing::unjudged
                                       : static_cast<Standing>(found - standing_names.begin());
}

Risk risk_named(const std::string& name) {
  for (const Risk risk : {Risk::estimate, Risk::hardware, Risk::delay}) {
    if (name == to_string(risk)) return risk;
  }
  return Risk::displaced;
}

// A promise holds only for the keys that it was given for.
std::string promised_keys(const Gang& gang) {
  return value_of(gang.keys, "deadline") + ";" + value_of(gang.keys, "estimate") + ";" +
         value_of(gang.keys, "speeds");
}

// What is left of its work when a run ends. Only pods that allot evicts are told in time to save.
Millis saved_by(const Gang& gang, Time now) {
  const Outlook& outlook = gang.career.outlook;
  const auto [kind, period] = gang.spec.checkpoint;
  if (kind == Checkpoint::Kind::signal && gang.career.displaced) return outlook.done(now);
  if (kind != Checkpoint::Kind::period) return outlook.saved;
  return outlook.done(now - Millis{std::max(now - outlook.since, {}).value % period.value});
}

void change_speed(const Scene& scene, Gang& gang, double speed) {
  const Career& career = gang.career;
  Outlook& outlook = gang.career.outlook;
  if (speed == 0) {
    outlook.saved = saved_by(gang, scene.now);
  } else if (outlook.speed == 0) {
    outlook.since =
        career.started.value_or(scene.now) + (career.stopped ? gang.spec.restart_cost : Millis{});
  } else {
    // Pods that are bound together lose nothing, though they were placed in steps.
    const bool restarts = std::ranges::any_of(gang.members, &Member::confirmed);
    const Time resumes =
        std::max(outlook.since, scene.now + (restarts ? gang.spec.restart_cost : Millis{}));
    outlook.since = resumes - time_for((outlook.done(scene.now) - outlook.saved).real(), speed);
  }
  outlook.speed = speed;
}

bool has_lost_a_pod(const Gang& gang) {
  return gang.career.lost_a_pod || gang.career.failure ||
         std::ranges::any_of(gang.members,
                             [](const Member* one) { return one->leaving() && !one->doomed; });
}

void note_change(Scene& scene, Gang& gang) {
  gang.career.outlook.changed_at = scene.now;
  gang.verdict = {};
  scene.history.changed(gang);
}

// The annotation can be edited, so it may say anything.
std::optional<Outlook> outlook_on(const Pod& pod) {
  if (pod.progress.empty()) return std::nullopt;
  try {
    Outlook outlook = outlook_from_json(Json::parse(pod.progress));
    outlook.standing = standing_named(pod.promise.reason);
    const auto is_time = [](Millis time) { return time >= long_ago && time <= end_of_time; };
    if (outlook.saved >= Millis{} && is_time(outlook.saved) && is_time(outlook.since) &&
        outlook.speed >= 0 && outlook.speed <= limits::most_speed)
      return outlook;
  } catch (const Json::exception&) {
    return std::nullopt;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Time> deadline_of(const Gang& gang) {
  if (!gang.spec.deadline) return std::nullopt;
  return gang.spec.deadline->at(gang.career.created, {});
}

void track_work(Scene& scene, Gang& gang) {
  if (!gang.spec.deadline && !gang.spec.estimate) return;
  Outlook& outlook = gang.career.outlook;
  if (std::string keys = promised_keys(gang); keys != outlook.keys) {
    outlook.keys = std::move(keys);
    outlook.standing = Standing::unjudged;
    note_change(scene, gang);
  }
  const auto pods = static_cast<int>(std::ranges::count_if(gang.members, &Member::alive));
  const double speed = pods == 0 || gang.awaits_its_start() ? 0 : speed_at(gang, pods);
  if (speed == outlook.speed) return;
  change_speed(scene, gang, speed);
  note_change(scene, gang);
}

Past with_outlook(const Scene& scene, const Gang& gang, const JobRequest& request, Past past) {
  if (!request.terms.estimate || !gang.spec.estimate) return past;
  const Outlook& outlook = gang.career.outlook;
  // The request's estimate is for its own pods, which may not be all.
  const double scale = gang.spec.estimate->real() / request.terms.estimate->real();
  past.work = time_for(outlook.done(scene.now).real(), scale);
  past.promised = outlook.standing == Standing::promised;
  past.at_risk = outlook.standing == Standing::at_risk;
  return past;
}

std::optional<Plan::Notice> take_notice(Scene& scene, Gang& gang, Plan::Notice notice) {
  Career& career = gang.career;
  const Standing standing = notice.risk ? Standing::at_risk : Standing::promised;
  if (std::exchange(career.outlook.standing, standing) == standing) return std::nullopt;
  // The core sees only that the job has less than it had.
  if (notice.risk == Risk::displaced &&
      (has_lost_a_pod(gang) || scene.nodes_changed_in == scene.turnover))
    notice.risk = Risk::hardware;
  career.outlook.risk = notice.risk.value_or(Risk::displaced);
  note_change(scene, gang);
  scene.history.noticed(gang, notice, scene.now);
  return notice;
}

bool decline(Scene& scene, Gang& gang) {
  if (gang.career.outlook.standing != Standing::unjudged) return false;
  gang.career.outlook.standing = Standing::declined;
  note_change(scene, gang);
  return true;
}

Json deadline_view(const Scene& scene, const Gang& gang) {
  // The core does not keep the cause of a risk through a new leader, or new nodes.
  return deadline_answer(question_for(scene, only(gang.space)), gang.id, gang.career.outlook.risk);
}

std::string deadline_outcome(const Gang& gang, Time ended) {
  const std::optional<Time> deadline = deadline_of(gang);
  if (!deadline) return "";
  const Millis late{(ended - *deadline).value / 1000 * 1000};
  return ", " + (late > Millis{} ? format_duration(late) + " after" : "by") + " its deadline" +
         (gang.career.outlook.standing >= Standing::promised ? ", which was promised" : "");
}

const char* to_string(Standing standing) {
  return standing_names.at(static_cast<std::size_t>(standing));
}

Json outlook_to_json(const Outlook& outlook) {
  return {{"keys", outlook.keys},
          {"standing", to_string(outlook.standing)},
          {"risk", to_string(outlook.risk)},
          {"saved_ms", outlook.saved.value},
          {"since_ms", outlook.since.value},
          {"speed", outlook.speed},
          {"changed_ms", outlook.changed_at.value}};
}

Outlook outlook_from_json(const Json& json) {
  return {.keys = json.at("keys"),
          .standing = standing_named(json.at("standing")),
          .risk = risk_named(json.at("risk")),
          .saved = {json.at("saved_ms")},
          .since = {json.at("since_ms")},
          .speed = json.at("speed"),
          .changed_at = {json.at("changed_ms")}};
}

void recall_outlook(Gang& gang) {
  for (const Member* member : gang.members) {
    const std::optional<Outlook> found = outlook_on(*member->pod);
    if (found && found->changed_at > gang.career.outlook.changed_at) gang.career.outlook = *found;
  }
}

}  // namespace allot::kube
