#pragma once

#include <map>
#include <optional>
#include <vector>

#include "core/action.hpp"
#include "core/state.hpp"

namespace allot {

// Changes to what jobs are planned to have, tried out beside the state without touching it.
class Sketch {
 public:
  // While it lives, the queues count the sketch as done.
  class Supposed {
   public:
    explicit Supposed(const Sketch& sketch) : sketch_(&sketch) { sketch.suppose(+1); }
    Supposed(const Supposed&) = delete;
    Supposed& operator=(const Supposed&) = delete;
    ~Supposed() { sketch_->suppose(-1); }

   private:
    const Sketch* sketch_;
  };

  explicit Sketch(const State& state) : state_(&state) {}

  const State& state() const { return *state_; }
  const std::map<JobId, Redraw>& changes() const { return changes_; }
  std::vector<Redraw> redraws() const;
  const Placement& placement(JobId id) const;
  std::size_t size(JobId id) const;

  // With no placement, the job is lifted out.
  void set(JobId id, std::size_t size, Placement placement);
  void lift(JobId id) { set(id, size(id), {}); }
  // It is for this job, which is then not changed for others.
  void pin(JobId id) { pinned_ = id; }
  bool is_pinned(JobId id) const { return pinned_ == id; }
  // Gives the job what it is planned to have, if that is still free. Says whether it did.
  bool restore(JobId id);

  bool has_room(const Placement& placement) const;
  // What is in service and unplanned there, and not taken up by a job that is leaving.
  Stock free(NodeId node) const;
  // That, wherever it may differ from what the ledger has free.
  std::map<NodeId, Stock> free_stocks() const;
  // All the GPUs in service that are unplanned.
  GpuUnits free_gpus() const;

  GpuUnits use(QueueId queue) const;
  // What a queue is due: its share, or only the part of that which its quota covers.
  enum class Due { share, quota };
  // By how much less the queue and those above it would fall short of that, with `more`.
  GpuUnits relief(QueueId leaf, GpuUnits more, Due due = Due::share) const;
  // By how much more all queues fall short of it than without the sketch.
  GpuUnits added_shortfall(Due due = Due::share) const;

 private:
  const Stock& planned(NodeId node) const;
  void suppose(int sign) const;

  const State* state_;
  std::map<JobId, Redraw> changes_;
  std::map<NodeId, Stock> planned_;
  std::map<QueueId, GpuUnits> added_;
  std::optional<JobId> pinned_;
};

// What a claim would change.
Sketch sketch_of(const State& state, const Action& claim);

}  // namespace allot
