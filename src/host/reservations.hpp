#pragma once

#include <map>
#include <string>
#include <vector>

#include "host/site.hpp"

namespace allot {

// The reservations that are not over. The scheduler chooses their GPUs, anew after a restart.
class Reservations {
 public:
  // Tells the scheduler of those that the last server knew.
  explicit Reservations(Site& site);

  // Takes the keys `gpus`, `from`, `until`, `queue` and `models`. Throws InputError, also if too
  // few GPUs can be set aside.
  ReservationId add(const Value& keys, const std::string& actor);
  // Returns whether there was one.
  bool cancel(ReservationId id, const std::string& actor);

  std::vector<Booking> bookings() const;
  const std::vector<std::string>& models_of(ReservationId id) const {
    return entries_.at(id).models;
  }

 private:
  struct Entry {
    Reservation reservation;
    std::vector<std::string> models;
  };

  Entry read(const Value& keys, const std::string& actor) const;
  int book(Entry& entry, bool insist);
  void save();

  Site* site_;
  std::map<ReservationId, Entry> entries_;
  ReservationId last_id_ = 0;
};

}  // namespace allot
