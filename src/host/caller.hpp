#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "os/account.hpp"
#include "spec/people.hpp"

namespace allot {

using TokenId = std::int64_t;

// Who makes a request, according to the kernel or to a token.
struct Caller {
  Account account;
  std::string name;
  std::optional<TokenId> token;

  // Root, or whoever else started the server. No limit on users applies to them.
  bool runs_the_server() const;
  bool administers(const People& admins) const;
  // It refers to this caller.
  Person as_person(const People& admins) const;
};

// Whether this server takes jobs from a user of that name: as root from any, else from its own.
bool is_served(const std::string& user);

}  // namespace allot
