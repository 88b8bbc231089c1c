#pragma once

#include <cstddef>
#include <string>

#include "spec/json.hpp"
#include "spec/node_terms.hpp"

namespace allot {

// The body of POST /v1/withdraw, on a server and on a cluster.
struct WithdrawalOrder {
  Value target;
  Millis grace = default_withdrawal_grace;
  std::string reason;
};

WithdrawalOrder read_withdrawal(const Value& body);
// It names no job: an owner is told nothing of other users' work. `now` is since 1970.
Json withdrawal_answer(const std::string& node, std::size_t stopping, Millis now, Millis free_in);

}  // namespace allot
