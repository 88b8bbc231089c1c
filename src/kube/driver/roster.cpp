#include "kube/driver/roster.hpp"

#include <algorithm>

namespace allot::kube {
namespace {

// Pods and their owners come by separate watches.
constexpr Millis owner_patience{5000};

const std::set<Member*>& listed(const std::map<std::string, std::set<Member*>>& index,
                                const std::string& name) {
  static const std::set<Member*> nobody;
  const auto found = index.find(name);
  return found == index.end() ? nobody : found->second;
}

void note_outcome(const Member& member, const Pod* last, Career& career) {
  if (member.doomed) return;
  const Pod::Phase phase = last ? last->phase : Pod::Phase::pending;
  if (phase == Pod::Phase::succeeded) {
    ++career.succeeded;
    ++career.finished;
  } else if (phase == Pod::Phase::failed && !last->meta.deleting) {
    career.failure = last->status_reason;
  } else {
    career.lost_a_pod = true;
  }
  if (last != nullptr && last->exit_code && career.exit_code.value_or(0) == 0)
    career.exit_code = last->exit_code;
}

// Whether only that owner's pods can join it. A JobSet's gang, or a label's, outlives their Jobs.
bool hinges_on(const Gang& gang, const std::string& owner_uid) {
  return gang.lone ? gang.owner.uid == owner_uid : gang.key.find(owner_uid) != std::string::npos;
}

void read_marks(Member& member, const Lineage& lineage, World& world) {
  member.peer = read_for_peers(*member.pod, lineage, *world.peer_choice, world.peers);
  if (member.peer.lacks_an_object) world.look_for_peers();
  member.keys = keys_of(*member.pod, lineage);
  if (member.keys.contains("queue")) member.peer.if_no_queue.clear();
  member.keys.merge(std::exchange(member.peer.keys, {}));
  member.by_owner = member.peer.gang.value_or(lineage.gang.value_or(Lineage::Gang{}));
  member.created = lineage.created;
}

}  // namespace

bool Roster::is_ours(const Pod& pod) const {
  return peers_->answers_to(pod.scheduler) || (shadow_ && pod.wants_gpus());
}

void Roster::put(Pod pod, Time now) {
  const std::string uid = pod.meta.uid;
  // Another scheduler has evicted for it there.
  if (pod.node.empty() && !pod.meta.deleting && !is_ours(pod)) pod.node = pod.nominated_node;
  if (pod.over() && !open_) outcomes[uid] = pod.phase == Pod::Phase::succeeded;
  if (pod.over() || (pod.node.empty() && (pod.meta.deleting || !is_ours(pod)))) {
    drop(uid, &pod);
    return;
  }
  const auto [entry, added] = members_.try_emplace(uid);
  Member& member = entry->second;
  if (added) {
    member.seen_at = now;
    member.shadowed = shadow_ && is_ours(pod) && (open_ || pod.node.empty());
  } else {
    index(member, false);
  }
  const bool reworded = added || pod.meta.labels != member.pod->meta.labels ||
                        pod.meta.annotations != member.pod->meta.annotations ||
                        pod.meta.owner != member.pod->meta.owner;
  if (added || (reworded && !member.placed())) unsorted_.insert(uid);
  if (!pod.node.empty() && !member.shadowed) confirm(member, pod, now);
  member.pod = std::make_shared<const Pod>(std::move(pod));
  index(member, true);
  if (member.gang) dirty.insert(member.gang->id);
}

void Roster::confirm(Member& member, const Pod& pod, Time now) {
  if (member.placed() && member.node != pod.node) {
    departed.push_back(member);
    member.gpus.clear();
  }
  if (member.node != pod.node) member.since = open_ ? now : std::min(pod.bound_at, now);
  member.node = pod.node;
  member.confirmed = true;
}

void Roster::drop(const std::string& uid, const Pod* last) {
  const auto found = members_.find(uid);
  if (found == members_.end()) return;
  Member& member = found->second;
  if (member.gang) note_outcome(member, last, member.gang->career);
  leave(member);
  index(member, false);
  unsorted_.erase(uid);
  orphans_.erase(uid);
  if (member.placed() || !member.pod->claims.empty()) departed.push_back(std::move(member));
  members_.erase(found);
}

void Roster::index(Member& member, bool present) {
  const Pod& pod = *member.pod;
  for (const auto& [list, names] :
       {std::pair{&claimants_, &pod.claims}, {&mounters_, &pod.volume_claims}}) {
    for (const std::string& name : *names) {
      const auto entry = list->try_emplace(pod.meta.space + "/" + name).first;
      if (present) {
        entry->second.insert(&member);
      } else {
        entry->second.erase(&member);
      }
      if (entry->second.empty()) list->erase(entry);
    }
  }
}

void Roster::leave(Member& member) {
  Gang* gang = std::exchange(member.gang, nullptr);
  if (gang == nullptr) return;
  std::erase(gang->members, &member);
  gang->unread = true;
  dirty.insert(gang->id);
}

void Roster::join(Member& member, const std::string& key, const std::string& name, bool lone) {
  const Pod& pod = *member.pod;
  const auto known = keys_.find(key);
  Gang* gang = known == keys_.end() ? nullptr : &gangs_.at(known->second);
  // A label can be used again, for pods that do not replace those that ran out of time.
  if (gang != nullptr && (gang->career.out_of_time || !gang->rejection.empty()) &&
      key.starts_with("gang ") && (pod.meta.owner.uid.empty() || pod.meta.owner != gang->owner))
    gang = nullptr;
  if (Gang* earlier = gang == nullptr && lone ? replaced_by(member) : nullptr) {
    gang = earlier;
    keys_.erase(gang->key);
    gang->key = key;
  }
  if (gang == nullptr) {
    Gang made{.key = key, .space = pod.meta.space, .foreign = !is_ours(pod), .lone = lone};
    // A time stamp has only whole seconds.
    made.career.submitted = open_ ? member.seen_at : std::min(pod.meta.created, member.seen_at);
    if (made.foreign) {
      made.id = next_foreign_id();
    } else {
      christen_(made);
    }
    gang = &gangs_.emplace(made.id, std::move(made)).first->second;
  }
  keys_[key] = gang->id;
  gang->name = name;
  if (gang->spec.name.empty()) gang->spec.name = gang->full_name();
  if (!pod.meta.owner.uid.empty()) gang->owner = pod.meta.owner;
  if (member.gang != gang) {
    leave(member);
    member.gang = gang;
    gang->members.push_back(&member);
    gang->abandoned = false;
  }
  gang->unread = true;
  dirty.insert(gang->id);
}

Gang* Roster::replaced_by(const Member& member) {
  const auto found = bereaved_.find(member.pod->meta.owner.uid);
  if (found == bereaved_.end() || member.gang != nullptr) return nullptr;
  Gang* earlier = gang(found->second.extract(found->second.begin()).value());
  if (found->second.empty()) bereaved_.erase(found);
  return earlier && std::ranges::all_of(earlier->members, &Member::leaving) ? earlier : nullptr;
}

void Roster::enrol(Member& member) {
  const Meta& meta = member.pod->meta;
  const std::string& replicas = value_of(member.keys, "replicas");
  if (const auto label = member.keys.find("gang"); label != member.keys.end()) {
    join(member, "gang " + meta.space + "/" + label->second, label->second, false);
  } else if (!member.by_owner.key.empty()) {
    join(member, member.by_owner.key, member.by_owner.name, false);
  } else if (!replicas.empty() && replicas != "1" && !meta.owner.uid.empty()) {
    join(member, "owner " + meta.owner.uid, meta.owner.name, false);
  } else {
    join(member, meta.uid, meta.name, true);
  }
}

void Roster::unsort_where_owners_changed(const World::News& news) {
  if (news.new_owners) unsorted_.merge(orphans_);
  if (news.owners_in.empty() && !news.peers) return;
  for (const auto& [uid, member] : members_) {
    const Meta& meta = member.pod->meta;
    const bool depends = !meta.owner.uid.empty() || !peers_->read.empty();
    if (!member.placed() && depends && (news.peers || news.owners_in.contains(meta.space)))
      unsorted_.insert(uid);
  }
}

void Roster::abandon_where_owners_went(const World::News& news) {
  if (news.deleted_owners.empty()) return;
  for (auto& [id, gang] : gangs_) {
    if (!gang.career.displaced) continue;
    for (const std::string& uid : news.deleted_owners) {
      if (!hinges_on(gang, uid)) continue;
      gang.abandoned = true;
      dirty.insert(id);
    }
  }
}

std::optional<Time> Roster::sort(World& world, Time now) {
  unsort_where_owners_changed(world.news);
  std::vector<Member*> pods;
  for (const std::string& uid : std::exchange(unsorted_, {})) pods.push_back(&members_.at(uid));
  // Ids, and so places in line, go by age. Within a second, versions tell that best.
  std::ranges::sort(pods, {}, [](const Member* member) {
    const Meta& meta = member->pod->meta;
    return std::pair(meta.created, revision_of(meta.version));
  });
  std::optional<Time> again;
  for (Member* member : pods) {
    if (member->gang != nullptr && member->placed()) continue;
    if (!is_ours(*member->pod)) {
      enrol(*member);
      continue;
    }
    const Lineage lineage = world.owners.lineage_of(member->pod->meta);
    const Time due = member->seen_at + owner_patience;
    if (lineage.missing) {
      world.look_for(*lineage.missing);
      orphans_.insert(member->uid());
    }
    if (lineage.missing != nullptr && now < due && !member->placed()) {
      unsorted_.insert(member->uid());
      again = std::min(again.value_or(due), due);
      continue;
    }
    read_marks(*member, lineage, world);
    enrol(*member);
  }
  abandon_where_owners_went(world.news);
  return again;
}

void Roster::remove(Gang& gang) {
  if (const auto key = keys_.find(gang.key); key != keys_.end() && key->second == gang.id)
    keys_.erase(key);
  if (const auto found = bereaved_.find(gang.owner.uid); found != bereaved_.end()) {
    found->second.erase(gang.id);
    if (found->second.empty()) bereaved_.erase(found);
  }
  gangs_.erase(gangs_.find(gang.id));
}

void Roster::open() {
  open_ = true;
  outcomes = {};
}

Member* Roster::member(const std::string& uid) {
  const auto found = members_.find(uid);
  return found == members_.end() ? nullptr : &found->second;
}

Gang* Roster::gang(JobId id) {
  const auto found = gangs_.find(id);
  return found == gangs_.end() ? nullptr : &found->second;
}

const Gang* Roster::gang(JobId id) const {
  const auto found = gangs_.find(id);
  return found == gangs_.end() ? nullptr : &found->second;
}

const std::set<Member*>& Roster::claimants(const std::string& claim) const {
  return listed(claimants_, claim);
}

const std::set<Member*>& Roster::mounters(const std::string& claim) const {
  return listed(mounters_, claim);
}

}  // namespace allot::kube
