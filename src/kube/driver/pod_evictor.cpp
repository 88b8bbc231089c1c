#include "kube/driver/pod_evictor.hpp"

#include <algorithm>

#include "kube/driver/answers.hpp"
#include "kube/driver/calls.hpp"

namespace allot::kube {
namespace {

constexpr Millis shield_time{5000};
constexpr Millis eviction_retry_time{2000};

std::vector<const Pod*> pods_of(const std::vector<Member*>& members) {
  std::vector<const Pod*> pods;
  pods.reserve(members.size());
  for (const Member* member : members) pods.push_back(member->pod.get());
  return pods;
}

}  // namespace

DisruptionBudgets::Charges PodEvictor::charges_under_way() {
  std::vector<Member*> members;
  std::erase_if(doomed_, [&](const std::string& uid) {
    Member* member = scene_->roster.member(uid);
    if (member == nullptr || !member->doomed || member->pod->meta.deleting) return true;
    members.push_back(member);
    return false;
  });
  DisruptionBudgets::Charges charges;
  scene_->world.disruption_budgets.charge(pods_of(members), charges);
  return charges;
}

bool PodEvictor::evict(const std::vector<Victim>& victims) {
  DisruptionBudgets::Charges charges = charges_under_way();
  bool allowed = true;
  for (const Victim& victim : victims) {
    DisruptionBudgets::Charges with = charges;
    const std::string refuser =
        scene_->world.disruption_budgets.charge(pods_of(victim.members), with);
    if (refuser.empty()) {
      charges = std::move(with);
      continue;
    }
    shield(*victim.gang);
    allowed = false;
    if (victim.beneficiary == nullptr) continue;
    victim.beneficiary->thwarted_by = refuser;
    victim.beneficiary->thwarted_until = victim.gang->shielded_until + eviction_retry_time;
  }
  for (const Victim& victim : victims) {
    victim.gang->reseat = true;
    scene_->roster.dirty.insert(victim.gang->id);
    if (allowed) doom(victim);
  }
  return allowed;
}

void PodEvictor::doom(const Victim& victim) {
  Gang& gang = *victim.gang;
  Career& career = gang.career;
  const bool whole = victim.members.size() == gang.those(&Member::staying).size();
  ++career.evictions;
  const int shed = whole ? 0 : static_cast<int>(victim.members.size());
  career.last_eviction = {victim.rule, victim.beneficiary ? victim.beneficiary->id : 0, scene_->now,
                          shed};
  career.shedding = whole ? 0 : career.shedding + shed;
  career.displaced = whole;
  career.out_of_time = victim.rule == "time_limit" || victim.rule == "idle_timeout";
  gang.evicted_in = scene_->turnover;
  if (gang.lone && !gang.owner.uid.empty()) scene_->roster.await_replacement(gang);
  scene_->history.evicted(gang, victim.beneficiary, scene_->now);

  const Handle round = std::make_shared<Round>(Round{gang.id});
  round->message = eviction_message(*scene_, gang, only(gang.space));
  for (Member* member : victim.members) {
    if (scene_->options->shadow || (!member->confirmed && !member->binding)) {
      scene_->unplace(*member);
      continue;
    }
    member->doomed = true;
    doomed_.insert(member->uid());
    round->uids.push_back(member->uid());
  }
  if (round->uids.empty()) return;
  if (round->uids.size() == 1) {
    send(round, round->uids[0]);
  } else {
    rehearse(round);
  }
}

// Admission may refuse one pod of several.
void PodEvictor::rehearse(const Handle& round) {
  round->rehearsals = round->uids.size();
  const auto then = [this, round](const Reply& reply) {
    if (!reply.ok() && reply.status != 404 && !std::exchange(round->refused, true))
      note_refusal(reply);
    if (--round->rehearsals > 0) return;
    if (round->refused) {
      spare(*round);
      return;
    }
    // The journal goes first, so that a crash leaves no half of a gang.
    scene_->history.commit(*scene_);
    send(round, round->uids[0]);
  };
  for (const std::string& uid : round->uids)
    scene_->client.send(calls::evict(*scene_->roster.member(uid)->pod, true), then);
}

void PodEvictor::note_refusal(const Reply& reply) {
  if (reply.status != 429) scene_->options->note("an eviction was refused: " + reply.message());
}

void PodEvictor::resume(Gang& gang) {
  const Handle round = std::make_shared<Round>(
      Round{gang.id, {}, true, eviction_message(*scene_, gang, only(gang.space))});
  for (const Member* member : gang.those(&Member::doomed)) {
    doomed_.insert(member->uid());
    send(round, member->uid());
  }
}

void PodEvictor::warn(const Gang& gang, const char* reason, const char* event_reason,
                      const std::string& message) {
  scene_->history.warned(gang, reason, message, scene_->now);
  reporter_->announce(gang, "Warning", event_reason, message);
}

void PodEvictor::go_on(const Handle& round) {
  if (std::exchange(round->begun, true)) return;
  for (std::size_t index = 1; index < round->uids.size(); ++index) send(round, round->uids[index]);
}

void PodEvictor::send(const Handle& round, const std::string& uid) {
  const Member* member = scene_->roster.member(uid);
  if (member == nullptr || member->pod->meta.deleting) {
    go_on(round);
    return;
  }
  scene_->client.send(calls::evict(*member->pod, false), [this, round, uid,
                                                          pod = member->pod](const Reply& reply) {
    if (reply.ok()) reporter_->announce(*pod, "Normal", "Preempted", round->message);
    if (reply.ok() || reply.status == 404) {
      go_on(round);
    } else if (round->begun || reply.status == 0 || reply.status == 409 || reply.status == 504) {
      scene_->at(scene_->clock() + eviction_retry_time, [this, round, uid] { send(round, uid); });
    } else {
      note_refusal(reply);
      spare(*round);
    }
  });
}

void PodEvictor::shield(Gang& gang) {
  gang.shielded_until = scene_->clock() + shield_time;
  scene_->reseat_until(gang, gang.shielded_until);
}

void PodEvictor::spare(const Round& round) {
  Gang* gang = scene_->roster.gang(round.gang);
  if (gang == nullptr) return;
  for (const std::string& uid : round.uids) {
    if (Member* member = scene_->roster.member(uid)) member->doomed = false;
  }
  Career& career = gang->career;
  --career.evictions;
  career.last_eviction.reset();
  career.shedding = 0;
  career.displaced = career.out_of_time = false;
  scene_->history.passed("spare", *gang, scene_->clock());
  shield(*gang);
}

}  // namespace allot::kube
