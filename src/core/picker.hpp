#pragma once

#include "core/pacer.hpp"
#include "core/placer.hpp"
#include "core/round.hpp"

namespace allot {

// Finds the first waiting job, in the order of the rules, that can start, evict or hold.
class Picker {
 public:
  explicit Picker(const Cluster& cluster) : pacer_(cluster.nodes.size()) {}

  const Backlog& backlog() const { return backlog_; }
  void add(const State& state, const Job& job);
  void remove(const State& state, const Job& job) { backlog_.remove(state, job); }

  // Takes the state's changes.
  void begin_round(State& state);
  // Nothing if no job has anything to do, which ends the round.
  std::optional<Action> next(const State& state, Placer& placer);
  // Gives a resting line its turn, if one is due, and says whether it did.
  bool wake_one() { return pacer_.wake_one(backlog_); }
  Time next_turn() const { return pacer_.next_turn(); }

 private:
  // A queue with something below it that is worth trying.
  struct Contender {
    std::uint64_t pick = 0;
    GpuUnits smallest;
    std::int64_t oldest = 0;
  };

  void enlist(const State& state, QueueId leaf);
  std::optional<Action> next_below(const State& state, Placer& placer, QueueId queue);
  std::optional<Action> next_in_lane(const State& state, Placer& placer, QueueId queue);
  std::optional<Action> try_line(const State& state, Placer& placer, Line& line, const Job& job,
                                 const Round::Due& due, const Round::Outlook& outlook);
  std::optional<Action> try_start(const State& state, Placer& placer, Line& line, const Job& job);
  std::optional<Action> try_hold(const State& state, Line& line, const Job& job);
  std::optional<Action> try_evict(const State& state, Line& line, const Job& job,
                                  Round::Due::Look look, bool near, bool claims_quota);

  Backlog backlog_;
  Round round_;
  Pacer pacer_;
  std::vector<Contender> contenders_;  // by queue
  std::uint64_t picks_ = 0;
};

}  // namespace allot
