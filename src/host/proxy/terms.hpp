#pragma once

#include <sys/types.h>

#include <optional>
#include <set>
#include <vector>

#include "core/amounts.hpp"

// What the server's loop and the proxy's thread tell each other. The proxy's times are uptimes.
namespace allot {

struct ServiceTerms {
  uid_t owner = 0;
  int least = 1;  // replicas, unless it has none
  int most = 1;
  int concurrency = 0;  // zero: any
  std::optional<Millis> sleep_after;
  Millis longest_hold;
  // In another protocol than HTTP, the silence after a replica's last word that is not yet
  // idleness.
  Millis longest_lull;
};

// The replicas of a service that have been ready and still hold their GPUs.
struct Lineup {
  struct Crew {
    int attempt = 0;
    std::vector<int> ports;
    bool open = true;  // to new requests

    bool operator==(const Crew&) const = default;
  };

  std::vector<Crew> crews;
  bool growing = false;  // others are starting

  bool operator==(const Lineup&) const = default;
};

struct Demand {
  int held = 0;
  int active = 0;
  int waiting = 0;      // as `ServiceLoad` has it
  std::set<int> spent;  // the crews, by attempt, that have no request and will get none
};

}  // namespace allot
