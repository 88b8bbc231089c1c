#include "kube/driver/reporter.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/inspection.hpp"
#include "kube/driver/answers.hpp"
#include "kube/driver/calls.hpp"
#include "kube/driver/outlook.hpp"
#include "spec/amount_words.hpp"
#include "spec/deadline_answer.hpp"
#include "spec/units.hpp"

namespace allot::kube {
namespace {

constexpr Millis between_passes{500};
constexpr Millis first_word_after{300};  // most pods are bound sooner
constexpr Millis between_reasons{1000};
constexpr int most_in_flight = 100;
// A message that only changes its amounts or names is renewed at this pace, over all pods.
constexpr Millis each_renewal{50};
constexpr Millis least_between_messages{5000};
constexpr int most_verdicts = 20;  // in one pass: each may take a rehearsal
constexpr std::size_t few_calls = 32;
constexpr Millis each_event{50};
constexpr Millis event_burst = each_event * 100;

// Jobs that the core cannot tell apart are told the same.
class Explainer {
 public:
  explicit Explainer(const Scene& scene) : scene_(&scene), state_(&scene.board().state()) {}

  // REQUIRES: the oldest is asked about first.
  Hindrance explain(const Gang& gang) {
    if (!gang.application) return hindrance_of(*scene_, gang, only(gang.space));
    const Job& job = state_->job(gang.application->request.id);
    const bool unique = scene_->now < gang.thwarted_until || job.stage == Stage::claiming ||
                        state_->holds.of(job.id) != nullptr || gang.application->grows ||
                        gang.seeks_promise();
    const auto [known, added] =
        known_.try_emplace({job.form_id, job.queue, job.preemptible, job.priority, job.time_limit,
                            unique ? job.id : 0, gang.space});
    if (added) known->second = hindrance_of(*scene_, gang, only(gang.space));
    if (known->second.reason != reasons::unschedulable) return known->second;
    // New nodes would help only as many as the limits let in.
    const std::optional<QueueId> queue = passed_limit(*state_, job, ahead_);
    if (!queue) return known->second;
    return {reasons::quota, "after the older jobs it would take " + limit_words(*state_, *queue) +
                                "; besides, " + known->second.message};
  }

 private:
  using Key = std::tuple<FormId, QueueId, bool, int, std::optional<Millis>, JobId, std::string>;

  const Scene* scene_;
  const State* state_;
  std::map<Key, Hindrance> known_;
  std::map<QueueId, Usage> ahead_;
};

bool is_unbound(const Member& member) {
  return !member.confirmed && !member.binding && member.pod->gates.empty();
}

// Its keys are in the order in which the API server gives them back.
Json status_of(const QueueBook::Object& object, const QueueReport& report) {
  const auto gpus = [](GpuUnits units) { return format_thousandths(in_thousandths(units).value); };
  const std::string message =
      object.fault +
      (object.accepted && !object.fault.empty() ? "; its last valid spec is in force" : "");
  return {
      {"borrowed", gpus(report.borrowed)}, {"message", message},
      {"quota", gpus(report.quota)},       {"running", report.running_jobs},
      {"share", gpus(report.share)},       {"state", object.fault.empty() ? "Active" : "Invalid"},
      {"used", gpus(report.use)},          {"waiting", report.waiting_jobs},
      {"wanted", gpus(report.waiting)}};
}

}  // namespace

void Reporter::announce(const Pod& pod, const char* type, const char* reason,
                        const std::string& message) {
  const Time now = scene_->clock();
  // A pod itself shows where it went, so that is told only while little else is being written.
  const bool routine = std::string_view(reason) == "Scheduled";
  if (scene_->options->shadow || (routine && scene_->client.pending() > few_calls) ||
      events_paid_until_ - now > Millis{event_burst.value / (routine ? 2 : 1)})
    return;
  events_paid_until_ = std::max(events_paid_until_, now) + each_event;
  scene_->client.send(calls::event(pod, type, reason, message, now), [](const Reply&) {});
}

void Reporter::announce(const Gang& gang, const char* type, const char* reason,
                        const std::string& message) {
  if (!gang.members.empty())
    announce(*std::ranges::min(gang.members, {}, &Member::rank)->pod, type, reason, message);
}

void Reporter::announce(const Gang& gang, const Plan::Notice& notice) {
  if (notice.risk) {
    announce(gang, "Warning", "DeadlineAtRisk", describe(*notice.risk));
  } else {
    announce(
        gang, "Normal", "DeadlinePromised",
        "its deadline, " + format_date_time(deadline_of(gang).value_or(Time{})) + ", is promised");
  }
}

Member* Reporter::told(const std::string& uid, const Reply& reply) {
  --in_flight_;
  behind_ |= !reply.ok();
  Member* member = scene_->roster.member(uid);
  if (member) member->telling = false;
  return member;
}

bool Reporter::tell(Member& member, const Hindrance& hindrance, Millis between_messages) {
  const Pod& pod = *member.pod;
  if (!hindrance.any() ||
      (pod.refusal.reason == hindrance.reason && pod.refusal.message == hindrance.message))
    return false;
  const bool news = pod.refusal.reason != hindrance.reason;
  if (member.telling || in_flight_ >= most_in_flight ||
      scene_->now < member.seen_at + first_word_after ||
      scene_->now < member.told_at + (news ? between_reasons : between_messages))
    return true;
  member.telling = true;
  ++in_flight_;
  const auto then = [this, was = member.pod, hindrance, news](const Reply& reply) {
    if (reply.ok() && news) announce(*was, "Warning", "FailedScheduling", hindrance.message);
    Member* still = told(was->meta.uid, reply);
    if (still != nullptr && reply.status != 409) still->told_at = scene_->clock();
  };
  scene_->client.send(calls::set_condition(pod, hindrance, scene_->now), then);
  return false;
}

bool Reporter::report_pods() {
  std::vector<Gang*> waiting;
  std::int64_t pods = 0;
  for (auto& [id, gang] : scene_->roster.gangs()) {
    if (gang.foreign) break;
    if (!gang.application && !gang.hindrance.any() && !gang.delay.any()) continue;
    waiting.push_back(&gang);
    pods += std::ssize(gang.members);
  }
  const Millis between_messages = std::max(least_between_messages, each_renewal * pods);
  Explainer explainer(*scene_);
  bool left = false;
  for (const Gang* gang : waiting) {
    if (in_flight_ >= most_in_flight) return true;
    Hindrance hindrance = explainer.explain(*gang);
    if (hindrance.any() && !gang->career.started && !gang->verdict.message.empty())
      hindrance.message += "; " + gang->verdict.message;
    for (Member* member : gang->those(is_unbound))
      left |= tell(*member, member->placed() ? gang->delay : hindrance, between_messages);
  }
  return left;
}

// The earliest deadline that could be promised moves with the clock, so the words are renewed only
// when jobs come or go.
bool Reporter::judge(Gang& gang, Millis between_verdicts, int& allowance) {
  const bool settled =
      gang.career.outlook.standing != Outlook::Standing::declined && !gang.verdict.message.empty();
  if (settled || gang.verdict.turnover == scene_->turnover ||
      !scene_->board().state().jobs.contains(gang.id))
    return false;
  if (scene_->now < gang.verdict.at + between_verdicts || allowance-- <= 0) return true;
  const Json answer = deadline_view(*scene_, gang);
  if (answer.is_null()) return false;
  const std::string message = answer.at("message");
  if (decline(*scene_, gang)) announce(gang, "Warning", "DeadlineNotPromised", message);
  gang.verdict = {message, scene_->now, scene_->turnover};
  return false;
}

bool Reporter::tell_promise(Member& member, const Gang& gang, const std::string& progress) {
  const Pod& pod = *member.pod;
  const Outlook::Standing standing = gang.career.outlook.standing;
  const Pod::Condition promise{to_string(standing), gang.verdict.message};
  if (pod.meta.deleting || (pod.promise == promise && pod.progress == progress)) return false;
  if (member.telling || in_flight_ >= most_in_flight ||
      scene_->now < member.promised_at + between_reasons)
    return true;
  member.telling = true;
  ++in_flight_;
  const bool holds = standing == Outlook::Standing::promised;
  scene_->client.send(calls::set_promise(pod, holds, promise, progress, scene_->now),
                      [this, uid = member.uid()](const Reply& reply) {
                        Member* still = told(uid, reply);
                        if (still) still->promised_at = scene_->clock();
                      });
  return false;
}

bool Reporter::report_promises() {
  std::vector<Gang*> due;
  for (auto& [id, gang] : scene_->roster.gangs()) {
    if (gang.foreign) break;
    if (gang.spec.deadline && !gang.ending) due.push_back(&gang);
  }
  const Millis between_verdicts = std::max(least_between_messages, each_renewal * std::ssize(due));
  int allowance = most_verdicts;
  bool left = false;
  for (Gang* gang : due) {
    left |= judge(*gang, between_verdicts, allowance);
    if (gang->verdict.message.empty()) continue;
    const std::string progress = dump(outlook_to_json(gang->career.outlook));
    for (Member* member : gang->members) left |= tell_promise(*member, *gang, progress);
  }
  return left;
}

bool Reporter::report_queues() {
  std::map<std::string, QueueBook::Object>& objects = scene_->world.queues.objects();
  if (objects.empty()) return false;
  std::map<std::string, QueueReport> reports;
  for (QueueReport& report : queue_reports(scene_->board().state(), scene_->now))
    reports[report.name] = report;
  bool left = false;
  for (auto& [uid, object] : objects) {
    const Json status =
        status_of(object, object.accepted ? reports[object.meta.name] : QueueReport{});
    if (dump(status) == object.status) continue;
    if (in_flight_ >= most_in_flight || !writing_queues_.insert(uid).second) {
      left = true;
      continue;
    }
    ++in_flight_;
    scene_->client.send(calls::set_queue_status(object.meta.name, status),
                        [this, key = uid](const Reply& reply) {
                          --in_flight_;
                          behind_ |= !reply.ok();
                          scene_->at(scene_->clock() + between_reasons * (reply.ok() ? 1 : 10),
                                     [this, key] { writing_queues_.erase(key); });
                        });
  }
  return left;
}

std::optional<Time> Reporter::report() {
  if (scene_->options->shadow || (version_ == scene_->version && !behind_)) return std::nullopt;
  if (scene_->now < next_) return next_;
  version_ = scene_->version;
  scene_->now = scene_->clock();
  behind_ = report_queues();
  behind_ |= report_promises();
  behind_ |= report_pods();
  // However many jobs wait, this takes no more than a twentieth of the time.
  const Time done = scene_->clock();
  next_ = done + std::max(between_passes, (done - scene_->now) * 20);
  return behind_ ? std::optional(next_) : std::nullopt;
}

}  // namespace allot::kube
