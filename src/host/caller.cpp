#include "host/caller.hpp"

#include <unistd.h>

#include <algorithm>

#include "os/process.hpp"
#include "os/users.hpp"

namespace allot {

bool Caller::runs_the_server() const { return account.uid == geteuid(); }

bool Caller::administers(const People& admins) const {
  return runs_the_server() || as_person(admins).admin;
}

Person Caller::as_person(const People& admins) const {
  const auto in_group = [this](const std::string& group) {
    const std::optional<gid_t> gid = gid_named(group);
    return gid && (*gid == account.gid || std::ranges::count(account.groups, *gid) > 0);
  };
  Person person{name, std::to_string(account.uid), in_group};
  person.admin = runs_the_server() || admins.include(person);
  return person;
}

bool is_served(const std::string& user) {
  const std::optional<uid_t> uid = geteuid() == 0 ? uid_named(user) : geteuid();
  return uid && user_name(*uid) == user;
}

}  // namespace allot
