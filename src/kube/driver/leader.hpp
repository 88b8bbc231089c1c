#pragma once

#include "kube/driver/books.hpp"
#include "kube/driver/conductor.hpp"
#include "kube/driver/releaser.hpp"
#include "kube/driver/steward.hpp"

namespace allot::kube {

// The scheduler of a cluster, for as long as this process has the lease. It begins from fresh
// lists, so it knows of all that the last leader bound.
class Leader {
 public:
  Leader(EventLoop& loop, const Options& options);
  Leader(const Leader&) = delete;
  Leader& operator=(const Leader&) = delete;
  ~Leader();

  // Takes in what has changed, decides and acts, for a slice of time. Returns how long the loop may
  // sleep. Throws InputError if the configuration makes no sense on this cluster.
  std::optional<std::int64_t> settle();
  // Whether it has read the cluster, and can be asked about it.
  bool ready() const { return scene_.table != nullptr; }
  Scene& scene() { return scene_; }
  Steward& steward() { return steward_; }
  Observer& observer() { return observer_; }
  Books& books() { return books_; }

 private:
  void run_agenda();
  void take_news();
  void rebuild();
  void recover();
  void sync();
  void decide(Time until);
  void mind_fickle_jobs();
  void mind_journal();
  void wake_at(std::optional<Time> time);

  Scene scene_;
  Reporter reporter_{scene_};
  Launcher launcher_{scene_, reporter_};
  PodEvictor evictor_{scene_, reporter_};
  Conductor conductor_{scene_, launcher_, evictor_, reporter_};
  Steward steward_{scene_, evictor_};
  Releaser releaser_{scene_};
  Observer observer_;
  Books books_;
  std::optional<Time> wake_;
  std::optional<Time> core_wakes_;
  std::uint64_t decided_on_ = 0;  // the scene's version then
  std::uint64_t reviewed_on_ = 0;
  Time next_rebuild_;
  std::size_t clutter_limit_ = 0;
  std::set<JobId> fickle_;
  std::uint64_t fickle_version_ = 0;
  Time next_fickle_;
  Time next_commit_;
  std::string trouble_;
};

}  // namespace allot::kube
