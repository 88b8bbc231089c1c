#include "os/users.hpp"

#include <grp.h>
#include <pwd.h>

#include <cerrno>
#include <charconv>

namespace allot {
namespace {

// Calls a function like getpwuid_r. The entry's texts point into `buffer`.
template <class Entry, class Key>
bool look_up(int (*get)(Key, Entry*, char*, std::size_t, Entry**), Key key, Entry& entry,
             std::string& buffer) {
  constexpr std::size_t most_bytes = 64 << 20;
  for (buffer.resize(4096); buffer.size() <= most_bytes; buffer.resize(buffer.size() * 4)) {
    Entry* found = nullptr;
    if (get(key, &entry, buffer.data(), buffer.size(), &found) != ERANGE) return found != nullptr;
  }
  return false;
}

std::optional<id_t> as_number(const std::string& text) {
  id_t id = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), id);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return id;
}

}  // namespace

Account User::account() const {
  Account account{uid, gid};
  int count = 32;
  for (bool whole = false; !whole;) {
    account.groups.resize(static_cast<std::size_t>(count));
    whole = getgrouplist(name.c_str(), gid, account.groups.data(), &count) >= 0;
  }
  account.groups.resize(static_cast<std::size_t>(count));
  return account;
}

std::optional<User> find_user(uid_t uid) {
  passwd entry{};
  std::string buffer;
  if (!look_up(getpwuid_r, uid, entry, buffer)) return std::nullopt;
  return User{entry.pw_name, entry.pw_uid, entry.pw_gid, entry.pw_dir, entry.pw_shell};
}

std::optional<uid_t> uid_named(const std::string& user) {
  passwd entry{};
  std::string buffer;
  return look_up(getpwnam_r, user.c_str(), entry, buffer) ? entry.pw_uid : as_number(user);
}

std::optional<gid_t> gid_named(const std::string& group) {
  struct group entry{};
  std::string buffer;
  return look_up(getgrnam_r, group.c_str(), entry, buffer) ? entry.gr_gid : as_number(group);
}

}  // namespace allot
