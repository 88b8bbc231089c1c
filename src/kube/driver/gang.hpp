#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "kube/objects/job_keys.hpp"

namespace allot::kube {

struct Gang;
struct Gauge;

inline constexpr Time long_ago{-end_of_time.value};

// A pod that has not ended: any of allot's, or another scheduler's once it is on a node.
struct Member {
  std::shared_ptr<const Pod> pod;
  Gang* gang = nullptr;  // null until its owners are known
  Labels keys;
  Lineage::Gang by_owner;  // its key is empty if its owners make no gang
  Time seen_at;

  std::string node;        // where it is, or is being bound to
  bool confirmed = false;  // the cluster has it there
  bool binding = false;    // a binding for it has been sent
  bool doomed = false;     // allot is evicting it
  bool shadowed = false;   // where it really runs is ignored
  Time since;
  std::uint64_t launch = 0;       // that which is to bind it
  std::vector<std::size_t> gpus;  // of its node's, those that stand for its device plugin's

  Time told_at = long_ago;
  bool telling = false;

  const std::string& uid() const { return pod->meta.uid; }
  bool placed() const { return !node.empty(); }
  bool leaving() const { return placed() && (doomed || pod->meta.deleting); }
  bool staying() const { return placed() && !leaving(); }
};

// What a job has been through. The journal keeps it across restarts, as far as that is kept.
struct Career {
  struct Eviction {
    std::string rule;
    JobId beneficiary = 0;
    Time at;
  };

  Time submitted;
  std::optional<Time> first_started;
  std::optional<Time> started;  // this run
  std::optional<Time> stopped;  // the last run
  Millis ran;                   // in runs that are over
  bool from_hold = false;
  bool was_ready = false;  // in this run
  bool displaced = false;  // allot ended its last run, so pods may come to replace those
  bool out_of_time = false;
  int evictions = 0;
  std::optional<Eviction> last_eviction;
  int succeeded = 0;  // pods
  int finished = 0;   // those of them that need not run again beside the others
  bool lost_a_pod = false;
  std::optional<std::string> failure;  // why a pod failed
  std::optional<int> exit_code;
  std::optional<Time> really_started;  // in shadow mode too
  std::vector<std::string> recorded;   // the pods that the journal last gave it, by uid
};

struct Ending {
  const char* state;
  std::string reason;
  std::string message;
  Time at;
};

// What the core has been asked for a gang's waiting pods.
struct Application {
  JobRequest request;
  std::vector<std::vector<Member*>> cast;  // by role
  std::vector<std::string> uids;           // of those
  std::vector<std::shared_ptr<Gauge>> gauges;
  bool fickle = false;  // it depends on what is free, and is worked out anew when that changes
};

// A job: a lone pod, or pods that start together and are evicted together.
struct Gang {
  JobId id = 0;
  std::string key;
  std::string space;
  std::string name;
  Reference owner;
  bool foreign = false;  // another scheduler's pod, which only takes up room
  bool lone = true;
  std::vector<Member*> members;
  std::vector<std::string> pod_names;  // of its latest pods, though they may have gone

  Labels selector;  // of its first pod
  Labels keys;      // they stay as they are while it runs
  bool unread = true;
  JobSpec spec;
  Hindrance fault;
  int replicas = 1;
  int least = 1;
  int excused = 0;  // of the least, pods that have succeeded and will not come again

  Career career;
  std::optional<Ending> ending;
  bool announced = false;
  std::int64_t evicted_in = -1;  // the scene's turnover at the time

  Hindrance hindrance;  // what keeps its waiting pods from the core
  Hindrance delay;      // what keeps its placed ones from being bound
  std::optional<Application> application;
  bool fickle = false;  // that, or the lack of one, depends on what is free
  bool pinned = false;  // the core's own choice of nodes would not do
  bool reseat = false;
  int misfires = 0;
  int failures = 0;
  std::string rejection;             // once its `max_wait` has passed
  std::optional<Time> broken_since;  // it runs with too few pods, and more wait
  std::string thwarted_by;           // the disruption budget that last kept it from evicting
  Time thwarted_until = long_ago;
  Hindrance pause;
  Time paused_until = long_ago;
  Time shielded_until = long_ago;
  Time checked_at = long_ago;  // when it is to be looked at next

  std::string full_name() const { return space + "/" + name; }
  template <class Test>
  std::vector<Member*> those(Test test) const {
    std::vector<Member*> found;
    for (Member* member : members) {
      if (std::invoke(test, *member)) found.push_back(member);
    }
    return found;
  }
};

// The core knows a gang as up to three jobs: what stays or else what waits, what waits beside what
// stays, and what is leaving. Other schedulers' pods, and claims without a pod, count from
// `first_foreign_id`.
inline constexpr JobId id_span = JobId{1} << 44;
inline constexpr JobId first_foreign_id = id_span / 2;
inline JobId rest_id(JobId gang) { return gang + id_span; }
inline JobId leaving_id(JobId gang) { return gang + 2 * id_span; }
inline JobId gang_id(JobId job) { return job % id_span; }

// No queue of a user's can have these names.
inline constexpr const char* foreign_queue = "(other schedulers)";
inline constexpr const char* stray_queue = "(no queue)";

}  // namespace allot::kube
