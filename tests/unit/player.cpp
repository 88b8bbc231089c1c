#include "unit/player.hpp"

#include <algorithm>
#include <stdexcept>

#include "core/inspection.hpp"
#include "unit/audit.hpp"

namespace allot {
namespace {

constexpr int most_late_instants = 20'000;

std::string because(const Plan::Cause& cause) {
  return std::string(" by ") + to_string(cause.rule) + " for " + std::to_string(cause.beneficiary);
}

std::string kind_of_fault(const Script& script, Player::Audits audits) {
  Player player(script, audits);
  const std::string& fault = player.finish();
  return fault.substr(0, fault.find(':'));
}

}  // namespace

Player::Player(const Script& script, Audits audits)
    : script_(&script),
      audits_(audits),
      scheduler_(script.cluster, packing_policy(script.cluster), script.rules) {
  note("nodes" + to_string(script.cluster));
  note("rules" + to_string(script.rules));
}

bool Player::step() {
  const std::vector<Cue>& cues = script_->cues;
  Time next = std::min(wake_at_, next_cue_ < cues.size() ? cues[next_cue_].at : end_of_time);
  for (const auto& [id, actor] : actors_) next = std::min(next, actor.answer_at);
  if (next == end_of_time || !fault_.empty()) return false;
  now_ = next;
  try {
    give_due_answers();
    for (; next_cue_ < cues.size() && cues[next_cue_].at <= now_; ++next_cue_)
      perform(cues[next_cue_]);
    decide();
  } catch (const std::logic_error& error) {
    fault_ = std::string("exception: ") + error.what();
  }
  if (next_cue_ == cues.size() && ++late_instants_ > most_late_instants) fault_ = "never at rest";
  return fault_.empty();
}

const std::string& Player::finish() {
  while (step()) {
  }
  if (fault_.empty()) fault_ = stale_state(scheduler_);
  if (fault_.empty()) fault_ = missed_action(scheduler_);
  return fault_;
}

void Player::improvise(const Cue& cue) {
  perform(cue);
  wake_at_ = now_;
}

void Player::perform(const Cue& cue) {
  using Kind = Cue::Kind;
  if (cue.kind == Kind::submit) {
    submit(cue);
    return;
  }
  if (cue.kind <= Kind::cancel) {
    if (actors_.contains(cue.request.id)) perform_on_job(cue);
    return;
  }
  note(to_string(cue));
  if (cue.kind <= Kind::resume)
    scheduler_.set_in_service(cue.target, cue.kind == Kind::resume, now_);
  if (cue.kind == Kind::reserve) scheduler_.reserve(cue.reservation, now_, false);
  if (cue.kind == Kind::unreserve) scheduler_.cancel_reservation(cue.reservation.id);
  if (cue.kind == Kind::configure) scheduler_.configure(cue.rules, now_);
  if (cue.kind != Kind::fail) return;
  for (const JobId id : jobs_on(scheduler_.state(), cue.target)) {
    scheduler_.stopping(id, now_);
    answer(id);
  }
}

void Player::perform_on_job(const Cue& cue) {
  const JobId id = cue.request.id;
  const Job& job = scheduler_.state().job(id);
  if (cue.kind == Cue::Kind::amend) {
    if (job.stage != Stage::waiting || job.ran.any() || scheduler_.never_runs(cue.request)) return;
    note(to_string(cue));
    scheduler_.amend(cue.request, now_);
  } else if (cue.kind == Cue::Kind::cancel && job.has_resources()) {
    note(to_string(cue));
    scheduler_.stopping(id, now_);
    actors_.at(id).ending = true;
    await_answer(id);
  } else {
    end(id);
  }
}

void Player::submit(const Cue& cue) {
  note(to_string(cue));
  if (scheduler_.never_runs(cue.request)) {
    note("> never runs");
    return;
  }
  scheduler_.submit(cue.request, now_);
  actors_[cue.request.id] = {cue.answer_time, cue.failing_starts};
}

void Player::end(JobId id) {
  note("end " + std::to_string(id));
  scheduler_.end(id, now_);
  actors_.erase(id);
}

void Player::await_answer(JobId id) {
  Actor& actor = actors_.at(id);
  actor.answer_at = std::min(actor.answer_at, now_ + actor.answer_time);
}

void Player::answer(JobId id) {
  Actor& actor = actors_.at(id);
  actor.answer_at = end_of_time;
  if (actor.ending) {
    end(id);
  } else if (scheduler_.state().job(id).stage == Stage::resizing) {
    note("resized " + std::to_string(id));
    if (!scheduler_.resized(id, now_)) note("> its new place is not free");
  } else {
    note("stopped " + std::to_string(id));
    scheduler_.stopped(id, now_);
  }
}

void Player::give_due_answers() {
  std::vector<JobId> due;
  for (const auto& [id, actor] : actors_) {
    if (actor.answer_at <= now_) due.push_back(id);
  }
  for (const JobId id : due) answer(id);
}

// Returns whether a start failed.
bool Player::follow(const Plan& plan) {
  for (const JobId id : plan.over_time) {
    note("> over time " + std::to_string(id));
    actors_.at(id).ending = true;
    await_answer(id);
  }
  for (const Plan::Start& start : plan.starts)
    note("> start " + std::to_string(start.job) + to_string(start.placement));
  for (const Plan::Resize& resize : plan.resizes) {
    note((resize.cause ? "> shrink " : "> grow ") + std::to_string(resize.job) +
         to_string(resize.placement) + (resize.cause ? because(*resize.cause) : ""));
    await_answer(resize.job);
  }
  for (const Plan::Eviction& eviction : plan.evictions) {
    note("> evict " + std::to_string(eviction.job) + because(eviction.cause));
    await_answer(eviction.job);
  }
  for (const Plan::Notice& notice : plan.notices)
    note((notice.risk ? "> risk " : "> promise ") + std::to_string(notice.job));
  note_holds();
  bool failed = false;
  for (const Plan::Start& start : plan.starts) {
    Actor& actor = actors_.at(start.job);
    if (actor.failing_starts == 0) continue;
    --actor.failing_starts;
    actor.answer_at = end_of_time;
    failed = true;
    note("start failed " + std::to_string(start.job));
    scheduler_.start_failed(start.job, now_);
  }
  for (const JobId id : plan.rejections) {
    note("> reject " + std::to_string(id));
    end(id);
  }
  return failed;
}

void Player::decide() {
  const bool audits = audits_ == Audits::always;
  for (std::size_t left = 10 + 4 * actors_.size(); left > 0; --left) {
    give_due_answers();
    const Plan plan = scheduler_.decide(now_);
    wake_at_ = plan.wake_at.value_or(end_of_time);
    const bool failed = follow(plan);
    if (audits) fault_ = stale_state(scheduler_);
    if (wake_at_ < now_) fault_ = "asks to be woken in the past";
    if (!fault_.empty()) return;
    if (wake_at_ == now_ || failed) continue;
    if (!audits) return;
    fault_ = missed_action(scheduler_);
    // On a copy, since another decision might make up for what this one forgot.
    const Plan again = Scheduler(scheduler_).decide(now_);
    if (fault_.empty() && (again.wake_at != plan.wake_at || !again.starts.empty()))
      fault_ = "not settled: deciding again gives another plan";
    return;
  }
  fault_ = "too many decisions in one instant";
}

void Player::note(const std::string& line) {
  transcript_ += std::to_string(now_.value / 1000) + "s " + line + "\n";
}

void Player::note_holds() {
  std::string holds;
  for (const Hold& hold : scheduler_.state().holds.all) {
    holds += " {" + std::to_string(hold.job) + to_string(hold.place) +
             (hold.rooms.empty() ? "}" : " and room}");
  }
  if (holds != holds_) note("> holds" + holds);
  holds_ = std::move(holds);
}

Script shortened(Script script, Player::Audits audits) {
  const std::string kind = kind_of_fault(script, audits);
  for (std::size_t before = 0; before != script.cues.size();) {
    before = script.cues.size();
    for (std::size_t index = before; index-- > 0;) {
      Script shorter = script;
      shorter.cues.erase(shorter.cues.begin() + static_cast<std::ptrdiff_t>(index));
      if (kind_of_fault(shorter, audits) == kind) script = std::move(shorter);
    }
  }
  return script;
}

}  // namespace allot
