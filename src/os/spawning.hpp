#pragma once

#include <spawn.h>

#include <string>
#include <vector>

namespace allot {

// As `exec` takes arguments and environments. They point into the strings.
std::vector<char*> pointers_to(std::vector<std::string>& strings);

// For `posix_spawn`: the child inherits neither the signals that this thread blocks nor those that
// the process ignores.
class SpawnAttributes {
 public:
  explicit SpawnAttributes(bool new_session);
  SpawnAttributes(const SpawnAttributes&) = delete;
  SpawnAttributes& operator=(const SpawnAttributes&) = delete;
  ~SpawnAttributes() { posix_spawnattr_destroy(&attributes_); }

  const posix_spawnattr_t* get() const { return &attributes_; }

 private:
  posix_spawnattr_t attributes_{};
};

}  // namespace allot
