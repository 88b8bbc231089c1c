#pragma once

#include <optional>

#include "core/placer.hpp"
#include "core/sizing/sketch.hpp"

namespace allot {

// Getting a job a size with which it meets its deadline, and judging whether that can be promised.

// Before the waiting jobs have had their turn, a deadline gets no more than its queue's share and
// passes no higher priority. After, it may also have what none of them could use.
enum class Turn { before_others, after_others };

struct Footing {
  std::optional<Action> claim;  // none if the job has such a size already
  std::size_t size = 0;
  Time finish;
  Millis lead;
  bool promised = false;
  bool hopeful = false;  // it is on time only if others leave sooner than they must
};

// Whether one job's deadline is served before the other's, of the same queue.
bool is_more_urgent(const State& state, const Job& one, const Job& other);
// One that meets it, if that is better than what the job has.
std::optional<Footing> find_footing(const State& state, Placer& placer, const Job& job, Turn turn);
// The soonest deadline that the job could be promised, now or by a pledge.
std::optional<Time> earliest_promise(const State& state, Placer& placer, const Job& job);

}  // namespace allot
