#pragma once

#include <sys/types.h>

#include <set>
#include <string>
#include <vector>

#include "os/fd.hpp"

// How the servers of one machine tell each other which GPUs they have. Each writes a file of its
// own, under a name that nobody can guess and take first, and holds a write lock on it, which only
// the file's owner can take.

namespace allot {

// The GPUs of one attempt, and how to tell that it still runs while its server is down.
struct GpuUse {
  std::set<std::string> gpus;
  std::string cgroup;  // a folder
  std::string tag;     // a variable; only if it has no cgroup
};

struct Claim {
  std::string state_folder;
  std::set<std::string> gpus;  // which count only while the server lives
  std::vector<GpuUse> uses;

  // As found by a reader.
  std::string path;
  uid_t owner = 0;
  bool live = false;
};

// Those of this boot. Anyone can put a file there, so whatever is no claim is passed over.
std::vector<Claim> read_claims(const std::vector<std::string>& folders);

class ClaimFile {
 public:
  // Writes to the first folder that will take it. Throws std::system_error if none does.
  void write(const std::vector<std::string>& folders, const Claim& claim);
  void remove();

  const std::string& path() const { return path_; }
  bool exists() const;

 private:
  void write_in(const std::string& folder, const std::string& text);

  std::string path_;
  Fd locked_;
};

}  // namespace allot
