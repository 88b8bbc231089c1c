#include "kube/driver/conductor.hpp"

#include <algorithm>
#include <ranges>

#include "kube/driver/application.hpp"
#include "kube/driver/outlook.hpp"
#include "kube/driver/seats.hpp"

namespace allot::kube {
namespace {

// Each misfit teaches something, so more in a row mean that nothing is being learnt.
constexpr int most_misfires = 5;
constexpr Millis first_pause{500};

// Long enough for the job that wanted its head's place to choose again.
constexpr Millis whole_time{5000};

// Which of a node's GPUs a device plugin's pod has is only allot's bookkeeping, so like pods can
// trade theirs. Returns the pod that goes in place of this one: the last of them by rank.
Member* last_of_its_like(Scene& scene, Member* going, const std::vector<Member*>& kept) {
  const auto is_like = [&](const Member* other) {
    return other->node == going->node && other->pod->size == going->pod->size &&
           other->pod->claims.empty() && other->rank() > going->rank();
  };
  const auto backwards = kept | std::views::reverse;
  const auto last = std::ranges::find_if(backwards, is_like);
  if (last == backwards.end() || !going->pod->claims.empty()) return going;
  for (const Member* one : {going, *last}) scene.board().clear_gpus(*one);
  std::swap(going->gpus, (*last)->gpus);
  seats_of(scene, {going, *last});
  return *last;
}

// The pods that a shrink leaves out. Unless their places are wanted, those of the highest ranks.
std::vector<Member*> dropped_by(Scene& scene, const Gang& gang, const Plan::Resize& resize) {
  std::vector<Member*> dropped = gang.ranked(&Member::staying);
  Placement keeps = resize.placement;
  if (!resize.cause && keeps.size() >= dropped.size()) return {};
  const auto is_kept = [&](Member* member) {
    const Placement seats = seats_of(scene, {member});
    const auto kept = std::ranges::find_if(keeps, [&](const Replica& replica) {
      return !seats.empty() && replica.node == seats[0].node && replica.gpus == seats[0].gpus &&
             replica.host == seats[0].host;
    });
    if (kept == keeps.end()) return false;
    keeps.erase(kept);
    return true;
  };
  // The core may give it other places for those that are wanted, but a pod cannot move there.
  if (resize.cause && std::erase_if(dropped, is_kept) > 0) keeps.clear();
  dropped.erase(dropped.begin(),
                dropped.begin() + std::min(std::ssize(keeps), std::ssize(dropped)));
  std::vector<Member*> kept = gang.ranked(&Member::staying);
  for (const Member* going : dropped) std::erase(kept, going);
  for (Member*& going : dropped) {
    going = last_of_its_like(scene, going, kept);
    std::erase(kept, going);
  }
  return dropped;
}

// A job that grows in the plan that starts it binds all those pods together.
Plan::Start as_grown(Plan::Start start, const Plan& plan) {
  for (const Plan::Resize& resize : plan.resizes) {
    if (resize.job == start.job && resize.placement.size() > start.placement.size())
      start.placement = resize.placement;
  }
  return start;
}

}  // namespace

void Conductor::carry_out(const Plan& plan) {
  for (const JobId id : plan.over_time) {
    Gang& gang = gang_of(id);
    evictor_->evict({{&gang, gang.those(&Member::staying), "time_limit"}});
  }
  for (const Plan::Notice& notice : plan.notices) {
    Gang& gang = gang_of(notice.job);
    if (const auto news = take_notice(*scene_, gang, notice)) reporter_->announce(gang, *news);
  }
  std::vector<std::pair<Gang*, std::vector<Member*>>> started;
  started.reserve(plan.starts.size());
  for (const Plan::Start& one : plan.starts)
    started.emplace_back(&gang_of(one.job), start(as_grown(one, plan)));
  for (const auto& [beneficiary, victims] : victims_of(plan)) evict(victims, beneficiary);
  for (const auto& [gang, members] : started) {
    if (!members.empty()) launcher_->launch(*gang, members);
  }
  for (const JobId id : plan.rejections) reject(*scene_, gang_of(id));
}

std::vector<Member*> Conductor::start(const Plan::Start& start) {
  Gang& gang = gang_of(start.job);
  scene_->roster.dirty.insert(gang.id);
  if (!gang.application) return {};
  if (gang.application->grows && !scene_->spare) {
    withdraw(*scene_, gang);
    scene_->yielding.insert(gang.id);
    return {};
  }
  Trial trial(*scene_);
  if (const auto misfit = trial.seat_all(*gang.application, start.placement, {})) {
    learn_from(gang, *misfit);
    return {};
  }
  trial.keep();
  std::vector<Member*> members = cast_for(*gang.application, start.placement);
  for (std::size_t index = 0; index < members.size(); ++index) {
    Member& member = *members[index];
    const Replica& replica = start.placement[index];
    member.node = scene_->board().cluster.nodes[replica.node].name;
    member.since = scene_->now;
    if (plugin_gpus(*member.pod).second > 0) member.gpus = replica.gpus;
  }
  // From now on the core is told what the pods have, as for any others.
  if (start.job == gang.id) {
    gang.career.from_hold = scene_->board().state().job(gang.id).from_hold;
    gang.application.reset();
  }
  withdraw(*scene_, gang);
  gang.reseat = true;
  gang.misfires = 0;
  gang.pinned = false;
  return members;
}

void Conductor::learn_from(Gang& gang, const Trial::Misfit& misfit) {
  if (!misfit.specs.empty() && !misfit.crowded && gang.application)
    scene_->table->devices.strike(misfit.specs, misfit.node,
                                  gang.application->request.needs.roles[misfit.role], misfit.why);
  gang.pinned |= misfit.crowded;
  withdraw(*scene_, gang);
  scene_->roster.dirty.insert(gang.id);
  if (++gang.misfires < most_misfires) return;
  gang.misfires = 0;
  scene_->pause(gang, {reasons::unschedulable, misfit.why}, first_pause);
}

std::map<JobId, std::vector<PodEvictor::Victim>> Conductor::victims_of(const Plan& plan) {
  std::map<JobId, std::vector<PodEvictor::Victim>> victims;
  const auto add = [&](Gang& gang, std::vector<Member*> members, const Plan::Cause& cause) {
    if (members.empty()) return;
    const JobId job = cause.is_for_a_job() ? cause.beneficiary : 0;
    victims[job].push_back(
        {&gang, std::move(members), to_string(cause.rule), scene_->roster.gang(gang_id(job))});
  };
  // Whatever comes of it, the core is told again what each of them has.
  const auto mark = [&](JobId job) -> Gang& {
    Gang& gang = gang_of(job);
    gang.reseat = true;
    scene_->roster.dirty.insert(gang.id);
    return gang;
  };
  const auto is_there = [&](JobId job) {
    return job == gang_id(job) && scene_->board().state().jobs.contains(job);
  };
  for (const Plan::Resize& resize : plan.resizes) {
    Gang& gang = mark(resize.job);
    if (is_there(resize.job))
      add(gang, dropped_by(*scene_, gang, resize), resize.cause.value_or(Plan::Cause{Rule::spare}));
  }
  for (const Plan::Eviction& eviction : plan.evictions) {
    Gang& gang = mark(eviction.job);
    if (is_there(eviction.job)) add(gang, gang.those(&Member::staying), eviction.cause);
  }
  return victims;
}

// The claims, by uid, whose devices come free there once the victims and all who leave are gone.
std::set<std::string> Conductor::claims_leaving(
    const Placement& place, const std::vector<PodEvictor::Victim>& victims) const {
  const State& state = scene_->board().state();
  std::set<const Member*> going;
  for (const PodEvictor::Victim& victim : victims)
    going.insert(victim.members.begin(), victim.members.end());
  for (const Replica& replica : place) {
    for (const auto& [job, count] : state.ledger.holders(replica.node)) {
      const Gang* gang = scene_->roster.gang(gang_id(job));
      if (gang == nullptr) continue;
      for (const Member* member : gang->those(&Member::leaving)) going.insert(member);
    }
  }
  std::set<std::string> names;
  for (const Member* member : going) {
    for (const std::string& name : member->pod->claims)
      names.insert(member->pod->meta.space + "/" + name);
  }
  for (const auto& [name, job] : scene_->table->unborne) {
    if (state.departing.contains(job)) names.insert(name);
  }
  std::set<std::string> uids;
  const auto keeps_it = [&](const Member* user) {
    return user->staying() && !going.contains(user);
  };
  for (const std::string& name : names) {
    const Claims::Held* held = scene_->world.claims.find(name);
    if (held != nullptr && std::ranges::none_of(scene_->roster.claimants(name), keeps_it))
      uids.insert(held->claim.meta.uid);
  }
  return uids;
}

// A gang is of no use without its head. The core is told to take it whole or not at all.
bool Conductor::spares_heads(const std::vector<PodEvictor::Victim>& victims) {
  bool spares = true;
  for (const PodEvictor::Victim& victim : victims) {
    Gang& gang = *victim.gang;
    if (victim.members.size() == gang.those(&Member::staying).size() ||
        std::ranges::none_of(victim.members, [](const Member* one) { return one->pod->is_head(); }))
      continue;
    gang.whole_until = scene_->now + whole_time;
    scene_->reseat_until(gang, gang.whole_until);
    spares = false;
  }
  return spares;
}

void Conductor::evict(const std::vector<PodEvictor::Victim>& victims, JobId beneficiary) {
  if (beneficiary == 0) {
    for (const PodEvictor::Victim& victim : victims) {
      if (spares_heads({victim}) && evictor_->evict({victim}))
        victim.gang->trimmed_in = scene_->turnover;
    }
    return;
  }
  Gang& gang = gang_of(beneficiary);
  if (!gang.application) return;
  const Placement place = scene_->board().state().ledger.planned(beneficiary);
  const auto misfit =
      Trial(*scene_).seat_all(*gang.application, place, claims_leaving(place, victims));
  if (misfit) {
    learn_from(gang, *misfit);
  } else if (!spares_heads(victims) || !evictor_->evict(victims)) {
    withdraw(*scene_, gang);
    scene_->roster.dirty.insert(gang.id);
  }
}

}  // namespace allot::kube
