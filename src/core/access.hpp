#pragma once

#include <map>

#include "core/state.hpp"

namespace allot {

// Whether the job could evict the holder by `reclaim` or `priority`, if that ran.
bool outranks(const State& state, const Job& job, const Hold& hold);
// Whether the job is evicted when the holder can start.
bool is_guest(const Hold& hold, const Job& job);
// The longest time limit with which a firm job may pass the hold.
Millis window_of(const State& state, const Hold& hold);
// What a held node has to spare once its holder has started.
Stock spare_beside(const State& state, const Hold& hold, NodeId node);
// Whether the job must keep off the reservation's GPUs, if it starts now.
bool keeps_off(const State& state, const Job& job, const Reserved& reserved);

// What holds, reservations and pledges leave for one job.
class Access {
 public:
  enum class Manner {
    polite,    // it uses nothing that is held, unless it outranks the holder
    passing,   // it uses what it is allowed to
    heedless,  // as if nothing were held, and no node ever closed
  };

  // `ends` is when it will be gone, if that is known by more than its time limit.
  Access(const State& state, const Job& job, Manner manner, std::optional<Time> ends = {});

  const Job& job() const { return *job_; }
  Time ends() const { return ends_; }
  bool is_heedless() const { return manner_ == Manner::heedless; }
  bool binds(const Hold& hold) const;
  // Whether the node is in service, and stays so for as long as the job needs.
  bool may_use(NodeId node) const;
  // The hold that the job must leave room for there, if any.
  const Hold* hold_on(NodeId node) const;
  // With those that it shuns.
  GpuSet reserved_on(NodeId node) const;
  // Whether a hold, a reservation, a pledge or its hours may leave it less there than is free.
  bool keeps_something_on(NodeId node) const;
  // Leaves of what is free there only what the job may use.
  void narrow(NodeId node, Stock& stock) const;
  // The nodes where a replica fits in what is free, but the job may use less, and what it may use.
  std::map<NodeId, Stock> narrowed() const;

 private:
  const State* state_;
  const Job* job_;
  Manner manner_;
  Time ends_;
};

}  // namespace allot
