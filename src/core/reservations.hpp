#pragma once

#include "core/state.hpp"

namespace allot {

// Sets GPUs aside, and returns how many there are to be had. If too few, it does so only if told to
// `insist`.
int add_reservation(State& state, const Reservation& reservation, bool insist);
void remove_reservation(State& state, ReservationId id);

// Drops the reservations that are over, and moves the others off hardware that has gone out of
// service or has a job in the way.
void review_reservations(State& state);
// The preemptible jobs that must be told to stop now, to be gone in time.
std::map<JobId, ReservationId> due_to_leave(const State& state);
// When a reservation next begins, ends or needs a job to leave.
Time next_reservation_change(const State& state);

}  // namespace allot
