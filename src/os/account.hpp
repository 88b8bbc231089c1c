#pragma once

#include <sys/types.h>

#include <vector>

namespace allot {

// Whose rights a process has.
struct Account {
  uid_t uid = 0;
  gid_t gid = 0;
  std::vector<gid_t> groups;
};

Account own_account();
// Gives up root for good. A process that is not root must have that uid already. Throws if it
// cannot, and the process must then run nothing.
void become(const Account& account);

}  // namespace allot
