#pragma once

#include <sys/types.h>

#include <map>
#include <set>
#include <string>
#include <vector>

#include "host/site.hpp"

namespace allot {

// Keeps logins from opening the GPUs, under `policy.outsiders: fence`. It stays up while the server
// is down, and the journal remembers where, so that a later server can lift it.
class Fence {
 public:
  explicit Fence(Site& site);

  // Puts it round these minor numbers, or lifts it, as the settings say. It is cheap if nothing has
  // changed.
  void keep(const std::set<unsigned>& minors);

  bool stands() const { return !placed_.minors.empty() && error_.empty(); }
  // Why it does not, though it should.
  const std::string& error() const { return error_; }

 private:
  struct Place {
    std::string folder;
    bool v1 = false;
    ino_t inode = 0;  // a cgroup that is made anew has no fence
    std::set<unsigned> minors;

    bool operator==(const Place&) const = default;
  };

  Place wanted_place(const std::set<unsigned>& minors);
  void set(const Place& place, const std::set<unsigned>& before) const;
  void apply();
  void save() const;

  Site* site_;
  std::string name_;
  std::string logins_;
  Cgroup logins_cgroup_;
  Place placed_;
  std::map<std::string, Place> ever_;  // by folder, all that it may have denied there
  bool begun_ = false;
  std::string error_;
};

}  // namespace allot
