#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace allot {

// The connections for which the server is waiting: to send a request, or to take an answer. When
// there are too many, the party that has the most loses its oldest, so a newcomer always gets in.
class Lobby {
 public:
  explicit Lobby(std::size_t most) : most_(most) {}

  // `party` is a user or an address. This may shut a socket down, which its owner then closes.
  void enter(int socket, const std::string& party);
  // It need not be there.
  void leave(int socket);

 private:
  struct Place {
    std::string party;
    std::uint64_t number = 0;
  };

  std::size_t most_;
  std::uint64_t entered_ = 0;
  std::map<int, Place> places_;
  std::map<std::string, std::map<std::uint64_t, int>> parties_;
};

}  // namespace allot
