#include "api/lobby.hpp"

#include <sys/socket.h>

#include <algorithm>

namespace allot {

void Lobby::enter(int socket, const std::string& party) {
  leave(socket);
  places_[socket] = {party, ++entered_};
  parties_[party][entered_] = socket;
  if (places_.size() <= most_) return;
  const auto largest = std::ranges::max_element(parties_, {}, [](const auto& entry) {
    return std::pair(entry.second.size(), ~entry.second.begin()->first);
  });
  const int oldest = largest->second.begin()->second;
  shutdown(oldest, SHUT_RDWR);
  leave(oldest);
}

void Lobby::leave(int socket) {
  const auto place = places_.extract(socket);
  if (!place) return;
  const auto party = parties_.find(place.mapped().party);
  party->second.erase(place.mapped().number);
  if (party->second.empty()) parties_.erase(party);
}

}  // namespace allot
