#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>

namespace allot {

// New work is refused for want of disk space.
struct DiskFull : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Keeps disk space for a journal, so that it can record cancels and jobs' ends on a disk that
// others have filled. Most is allotted in advance to SQLite's log, where no other writer can win
// it. The rest is a ballast file, given up when that log nears its end, or to open the journal
// again.
class Headroom {
 public:
  // Comes before the journal is opened. `failure` is why the last commit failed, if it did.
  Headroom(std::string journal, std::string failure);
  Headroom(const Headroom&) = delete;
  Headroom& operator=(const Headroom&) = delete;
  ~Headroom();

  // How long SQLite's log may usually grow.
  std::int64_t log_bytes() const { return reserve_ / 4; }

  // Looks at the disk, and takes space or gives it up. The answers below are as of then.
  void tend();
  // Why there is no room for new work, if there is none.
  const std::optional<std::string>& shortage() const { return shortage_; }
  // Whether there is none for any change: a commit has failed, and another would too.
  bool exhausted() const { return !failure_.empty(); }

  // Tends, and throws DiskFull unless new work of this size can be stored.
  void require(std::size_t bytes);

 private:
  // These return errno, or zero.
  int fill_ballast(std::int64_t bytes) const;
  int take_ballast();
  void drop_ballast();
  void extend_log();
  std::string shortage_for(const std::string& cause) const;

  std::string journal_;
  std::string folder_;
  std::string ballast_;
  std::string failure_;
  std::int64_t reserve_ = 0;       // for the log
  std::int64_t margin_ = 0;        // the ballast's size, and what must be free beside it
  std::int64_t log_allotted_ = 0;  // what the log has got
  std::int64_t free_ = 0;
  bool has_ballast_ = false;
  std::optional<std::string> shortage_;
};

}  // namespace allot
