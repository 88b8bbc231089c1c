#pragma once

#include <optional>
#include <string>

#include "os/account.hpp"

namespace allot {

// An entry of the machine's user database.
struct User {
  std::string name;
  uid_t uid = 0;
  gid_t gid = 0;
  std::string home;
  std::string shell;

  // With the groups that a login would have.
  Account account() const;
};

std::optional<User> find_user(uid_t uid);
// These take a name or a number. A number need not be in the database.
std::optional<uid_t> uid_named(const std::string& user);
std::optional<gid_t> gid_named(const std::string& group);

}  // namespace allot
