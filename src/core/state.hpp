#pragma once

#include <map>
#include <set>
#include <unordered_map>
#include <utility>
#include <vector>

#include "core/course.hpp"
#include "core/grid.hpp"
#include "core/hold.hpp"
#include "core/ledger.hpp"
#include "core/timers.hpp"

namespace allot {

// A running job that may be evicted. Those that a queue gives up most readily come first.
struct Evictable {
  int priority = 0;
  bool keeps_its_turn = false;
  std::int64_t seniority = 0;
  JobId job = 0;
  GpuUnits least_loss;  // one replica if it can shrink, else all that it has
  NodeId node = 0;      // of its first replica
  bool gang = false;

  auto operator<=>(const Evictable&) const = default;
};

// The jobs of one queue, without those of the queues below it.
struct Members {
  std::set<Evictable> evictable;
  std::map<GpuUnits, int> least_losses;  // of those, counted
  std::int64_t running = 0;
  std::int64_t waiting = 0;
  GpuUnits wanted;                        // by the waiting
  std::map<int, int> waiting_priorities;  // of those without a place or a promise, counted
};

// The GPUs that are set aside for a reservation.
struct Reserved {
  Reservation reservation;
  QueueId queue = 0;
  std::map<NodeId, GpuSet> gpus;
};

// What has happened that could let a waiting job act where it could not.
struct Changes {
  std::vector<NodeId> nodes;    // where something came free, or became evictable
  std::vector<QueueId> queues;  // whose use or demand changed
  bool loosened = false;        // room came free in the queues
  bool everything = false;

  bool urgent() const { return everything || loosened || !nodes.empty(); }
  bool any() const { return urgent() || !queues.empty(); }
};

// All that the rules are applied to. It points to nothing but the cluster, so a copy can be played
// forward by itself.
class State {
 public:
  State(const Cluster& cluster, Rules first_rules);

  const Cluster& cluster() const { return ledger.cluster(); }
  const QueueTree& tree() const { return shares.tree(); }
  const Job& job(JobId id) const { return jobs.at(id); }
  Job& job(JobId id) { return jobs.at(id); }

  const Course& course(JobId id) const { return courses.at(id); }
  Course& course(JobId id) { return courses.at(id); }
  const Course* find_course(JobId id) const {
    const auto found = courses.find(id);
    return found == courses.end() ? nullptr : &found->second;
  }

  // The job that a request would be. It is not entered.
  Job make_job(const JobRequest& request);
  // The first of that many places by age, which no job that is entered later will come before.
  std::int64_t take_ranks(std::int64_t count) {
    return std::exchange(arrivals_, arrivals_ + count);
  }
  // A job's stage, its resources, and what makes it evictable change only between these two.
  void withdraw(Job& job);
  void enter(Job& job, Stage stage, Placement present, Placement planned);
  // With all that it had.
  void reenter(Job& job);
  // Gives a job the form of one of its sizes. REQUIRES: it is withdrawn.
  void set_size(Job& job, std::size_t size);
  // REQUIRES: it is withdrawn.
  void forget(Job& job);

  void configure(Rules next);
  void set_in_service(const Target& target, bool in_service);
  // Fits the quotas to what is in service and can be powered.
  void measure_capacity();

  Charge charge_of(const Placement& placement) const;
  Charge charge_of(const Form& form, const Variant& variant, int replicas) const;
  Charge least_charge(const Job& job, const Variant& variant) const {
    return charge_of(*job.form, variant, job.form->least);
  }
  // Whether no job has any of the place now, whatever is planned there.
  bool is_vacant(const Placement& placement) const;
  void touch(const Placement& placement);

  Time now;
  Rules rules;
  Forms forms;
  Ledger ledger;
  Shares shares;
  Timers timers;
  Holds holds;
  std::vector<Reserved> reservations;
  std::unordered_map<JobId, Job> jobs;
  std::vector<Members> members;    // by queue
  std::vector<GpuUnits> user_use;  // by user
  std::set<JobId> claims;          // the jobs that are claiming
  std::set<JobId> departing;       // those that are leaving or resizing
  std::set<JobId> growable;        // those that run below their full size
  std::unordered_map<JobId, Course> courses;
  std::map<JobId, Pledge> pledges;
  std::set<JobId> sized;   // those with several sizes that have a planned place
  std::set<JobId> dated;   // those that may yet meet a deadline, or are owed one
  std::set<JobId> choosy;  // those that wait for a slice above their least
  std::set<JobId> promised;
  std::set<JobId> drafts;
  Millis resize_lead;  // the longest that one of the sized may take to leave its place
  Grid grid;
  GpuUnits unpowered;  // in service, but beyond what the budgets carry at their limits
  std::map<NodeId, GpuSet> throttled;

  std::map<NodeId, Tenure> tenures;
  bool has_hours = false;
  bool any_closed = false;
  Time next_shift = end_of_time;  // when a node next closes or opens
  Millis longest_grace;           // of any job so far
  // Whether a job may be refused a free place for more than holds, reservations and pledges.
  bool is_constrained() const { return has_hours || grid.any(); }
  bool only_holds_hinder() const {
    return reservations.empty() && pledges.empty() && !is_constrained();
  }

  Changes changes;
  // Where a claim has come or gone since the last decision began.
  std::vector<NodeId> claims_changed_at;

 private:
  void count(const Job& job, int sign);
  void count_steered(const Job& job, int sign);
  void rebook(Job& job);
  void leave_holds(const Job& job, const Placement& planned);
  void follow_power(const Job& job, Placement present, Placement planned);
  void measure_beyond();

  std::map<std::pair<QueueId, std::string>, UserId> users_;
  std::int64_t arrivals_ = 0;
};

}  // namespace allot
