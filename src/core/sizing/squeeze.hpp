#pragma once

#include <optional>

#include "core/placer.hpp"
#include "core/sizing/sketch.hpp"

namespace allot {

// Making room for a job by shrinking and moving those that have sizes. Nobody is stopped for it.

struct Want {
  Job job;  // with the form of the size that it wants
  std::size_t size = 0;
  Time ends;  // for the pledges
};

// What a job of the state wants at one of its sizes.
Want want_of(const State& state, const Job& job, std::size_t size);
// All that jobs have above their needs and could yield.
GpuUnits all_leftovers(const State& state);

// Gives the job its size on what is free in the sketch, and says whether it could.
bool place(Sketch& sketch, Placer& placer, const Want& want);
// Puts a job that is sized by slice and was lifted out wherever it fits best, at a size with which
// it finishes by `target`. Says whether it could.
bool put_back(Sketch& sketch, const Job& job, Time target);
// A job that was lifted out goes on at whatever size is left for it, if any.
void save_if_possible(Sketch& sketch, const Job& job);
// Takes out of a claim the sized victims that can go on with fewer replicas, though they may then
// miss their deadlines. Returns what each keeps, and the rule that took the rest.
std::vector<std::pair<Redraw, Rule>> shrink_instead(const State& state, Action& claim);
// The sketch with the job in it, if that is sound and fair.
std::optional<Sketch> make_room(const Sketch& sketch, Placer& placer, const Want& want);

// The sketch as a claim of the job's. Those that it lifts out are stopped by the rule.
Action action_of(const Sketch& sketch, JobId job, Rule rule);
// A claim for a waiting job for which some shrink and others are evicted by the usual rules.
std::optional<Action> shrink_and_evict(const State& state, Placer& placer, const Want& want);
// A claim for a waiting job that does not fit in what is free, if shrinking helps.
std::optional<Action> find_squeeze(const State& state, Placer& placer, const Job& job,
                                   bool may_evict);

}  // namespace allot
