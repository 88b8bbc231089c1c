#include "os/account.hpp"

#include <grp.h>
#include <unistd.h>

#include "os/fd.hpp"

namespace allot {

Account own_account() {
  Account account{geteuid(), getegid()};
  account.groups.resize(static_cast<std::size_t>(getgroups(0, nullptr)));
  if (getgroups(static_cast<int>(account.groups.size()), account.groups.data()) < 0)
    throw_errno("getgroups");
  return account;
}

void become(const Account& account) {
  if (account.uid == geteuid()) return;
  if (setgroups(account.groups.size(), account.groups.data()) != 0 ||
      setresgid(account.gid, account.gid, account.gid) != 0 ||
      setresuid(account.uid, account.uid, account.uid) != 0) {
    throw_errno("cannot become user " + std::to_string(account.uid));
  }
}

}  // namespace allot
