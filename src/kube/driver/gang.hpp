#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "core/plan.hpp"
#include "kube/objects/job_keys.hpp"
#include "kube/peers/reading.hpp"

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
  Time created;            // its own time stamp, or that of the job that owns it
  PeerReading peer;        // its keys and its gang are among those above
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
  Time promised_at = long_ago;  // when it was last told of its deadline
  bool telling = false;

  const std::string& uid() const { return pod->meta.uid; }
  bool placed() const { return !node.empty(); }
  bool leaving() const { return placed() && (doomed || pod->meta.deleting); }
  bool staying() const { return placed() && !leaving(); }
  bool alive() const { return placed() && !pod->meta.deleting; }
  // Heads go first, and "w-2" before "w-10". The first are bound first and evicted last.
  auto rank() const {
    return std::tuple(!pod->is_head(), pod->meta.name.size(), std::string_view(pod->meta.name));
  }
};

// How far a job has come with its estimate, and what it has been told of its deadline.
struct Outlook {
  enum class Standing { unjudged, declined, promised, at_risk };

  std::string keys;  // those that the standing is for
  Standing standing = Standing::unjudged;
  Risk risk = Risk::displaced;  // why, if it is at risk
  Millis saved;                 // the work of runs that are over
  Time since;                   // when this run would have begun, had it always had this speed
  double speed = 0;             // zero unless it runs
  Time changed_at;

  Millis done(Time now) const {
    const double run = std::max(now - since, {}).real() * speed;
    return saved + Millis{static_cast<std::int64_t>(std::min(run, end_of_time.real()))};
  }
};

// What a job has been through. The journal keeps it across restarts, as far as that is kept.
struct Career {
  struct Eviction {
    std::string rule;
    JobId beneficiary = 0;
    Time at;
    int shed = 0;  // if it was a shrink, how many pods went
  };

  Time submitted;
  Time created = end_of_time;  // of its oldest pod or that one's job; a deadline counts from then
  std::optional<Time> first_started;
  std::optional<Time> started;  // this run
  std::optional<Time> stopped;  // the last run
  Millis ran;                   // in runs that are over
  bool from_hold = false;
  bool was_ready = false;    // in this run
  bool displaced = false;    // allot ended its last run, so pods may come to replace those
  bool out_of_time = false;  // past its `time_limit` or its `idle_timeout`
  int evictions = 0;
  std::optional<Eviction> last_eviction;
  int succeeded = 0;  // pods
  int finished = 0;   // those of them that need not run again beside the others
  bool lost_a_pod = false;
  std::optional<std::string> failure;  // why a pod failed
  std::optional<int> exit_code;
  std::optional<Time> really_started;  // in shadow mode too
  std::vector<std::string> recorded;   // the pods that the journal last gave it, by uid
  int shedding = 0;                    // of those, how many its last shrink has yet to take
  Outlook outlook;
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
  bool grows = false;    // the gang runs, and these take only what is spare
  bool presses = false;  // it runs, and would be late without these
};

// A job: a lone pod, or pods that start together and are evicted together.
struct Gang {
  JobId id = 0;
  std::string key;
  std::string space;
  std::string name;
  Reference owner;
  bool abandoned = false;  // it is displaced, and what alone could replace its pods is deleted
  bool foreign = false;    // another scheduler's pod, which only takes up room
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
  int excused = 0;           // of the least, pods that have succeeded and will not come again
  int ended = 0;             // such pods, whether or not `replicas` still counts them
  std::vector<Speed> sizes;  // if it runs at these only, the smallest first

  Career career;
  std::optional<Ending> ending;
  bool announced = false;
  std::int64_t evicted_in = -1;  // the scene's turnover at the time
  std::int64_t trimmed_in = -1;  // likewise, when it was shrunk for no other job

  // The words of its standing, as its pods are given them.
  struct Verdict {
    std::string message;
    Time at = long_ago;
    std::int64_t turnover = -1;
  } verdict;

  Hindrance hindrance;  // what keeps its waiting pods from the core
  Hindrance delay;      // what keeps its placed ones from being bound
  std::optional<Application> application;
  bool fickle = false;    // that, or the lack of one, is worked out anew when what is free changes
  bool gathered = false;  // it has applied since its last run
  bool pinned = false;    // the core's own choice of nodes would not do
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
  Time whole_until = long_ago;  // the core would have shrunk it by its head
  Time checked_at = long_ago;   // when it is to be looked at next

  std::string full_name() const { return space + "/" + name; }
  bool seeks_promise() const { return spec.deadline && spec.estimate; }
  // It has its place, but something keeps all its pods from being bound.
  bool awaits_its_start() const {
    return delay.any() && std::ranges::none_of(members, [](const Member* member) {
             return member->staying() && member->confirmed;
           });
  }
  template <class Test>
  std::vector<Member*> those(Test test) const {
    std::vector<Member*> found;
    for (Member* member : members) {
      if (std::invoke(test, *member)) found.push_back(member);
    }
    return found;
  }
  template <class Test>
  std::vector<Member*> ranked(Test test) const {
    std::vector<Member*> found = those(test);
    std::ranges::sort(found, {}, &Member::rank);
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
