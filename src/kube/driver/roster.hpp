#pragma once

#include <functional>
#include <map>
#include <set>
#include <unordered_map>

#include "kube/driver/gang.hpp"
#include "kube/driver/world.hpp"

namespace allot::kube {

// The pods, and the jobs that they make up.
class Roster {
 public:
  // Gives a new job its id, and what is remembered of it.
  using Christen = std::function<void(Gang&)>;

  Roster(bool shadow, const PeerChoice& peers, Christen christen)
      : shadow_(shadow), peers_(&peers), christen_(std::move(christen)) {}

  void put(Pod pod, Time now);
  // `last` may be null.
  void drop(const std::string& uid, const Pod* last);
  // Finds the gang of each pod that needs one. Returns when to try again for those whose owners
  // have yet to be seen.
  std::optional<Time> sort(World& world, Time now);
  // Reads a gang's keys, if they or the queues have changed.
  static void read(Gang& gang, World& world);
  void remove(Gang& gang);
  // Its controller's next new pod takes its place.
  void await_replacement(const Gang& gang) { bereaved_[gang.owner.uid].insert(gang.id); }
  // The first lists are in.
  void open();

  Member* member(const std::string& uid);
  Gang* gang(JobId id);
  const Gang* gang(JobId id) const;
  std::map<JobId, Gang>& gangs() { return gangs_; }
  const std::map<JobId, Gang>& gangs() const { return gangs_; }
  // The pods that name this ResourceClaim, or this PersistentVolumeClaim, by its full name.
  const std::set<Member*>& claimants(const std::string& claim) const;
  const std::set<Member*>& mounters(const std::string& claim) const;
  JobId next_foreign_id() { return next_foreign_++; }

  std::set<JobId> dirty;
  std::vector<Member> departed;  // until their seats and claims are cleared
  // Until it is open: whether each pod that has ended succeeded.
  std::unordered_map<std::string, bool> outcomes;

 private:
  using Index = std::map<std::string, std::set<Member*>>;

  // Whether the pod is allot's to schedule.
  bool is_ours(const Pod& pod) const;
  void confirm(Member& member, const Pod& pod, Time now);
  void index(Member& member, bool present);
  void join(Member& member, const std::string& key, const std::string& name, bool lone);
  void leave(Member& member);
  void enrol(Member& member);
  Gang* replaced_by(const Member& member);
  void unsort_where_owners_changed(const World::News& news);
  void abandon_where_owners_went(const World::News& news);

  bool shadow_;
  const PeerChoice* peers_;
  bool open_ = false;
  Christen christen_;
  std::unordered_map<std::string, Member> members_;
  std::set<std::string> unsorted_;
  std::set<std::string> orphans_;  // an owner of theirs is missing
  std::map<JobId, Gang> gangs_;
  std::unordered_map<std::string, JobId> keys_;
  std::map<std::string, std::set<JobId>> bereaved_;  // lone jobs, by their owners' uids
  Index claimants_;
  Index mounters_;
  JobId next_foreign_ = first_foreign_id;
};

}  // namespace allot::kube
