#include "journal/headroom.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "os/fd.hpp"

namespace allot {
namespace {

// Beyond 16 MiB of log, SQLite's index of it would have to grow too.
constexpr std::int64_t most_reserve = 15 << 20;
constexpr std::int64_t most_margin = 8 << 20;
constexpr std::int64_t one_commit = 128 << 10;
constexpr fsfilcnt_t least_inodes = 16;

struct Disk {
  std::int64_t size = INT64_MAX;
  std::int64_t free = INT64_MAX;
  bool has_inodes = true;
};

// A file system that states no size is taken to have room.
Disk disk_of(const std::string& folder) {
  struct statvfs disk{};
  if (statvfs(folder.c_str(), &disk) != 0 || disk.f_blocks == 0) return {};
  return {static_cast<std::int64_t>(disk.f_blocks * disk.f_frsize),
          static_cast<std::int64_t>(disk.f_bavail * disk.f_frsize),
          disk.f_files == 0 || disk.f_favail >= least_inodes};
}

std::int64_t size_of(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 ? status.st_size : 0;
}

}  // namespace

Headroom::Headroom(std::string journal, std::string failure)
    : journal_(std::move(journal)),
      folder_(std::filesystem::path(journal_).parent_path()),
      ballast_(folder_ + "/ballast"),
      failure_(std::move(failure)) {
  const Disk disk = disk_of(folder_);
  reserve_ = std::min(most_reserve, disk.size / 8);
  margin_ = std::min(most_margin, disk.size / 16);
  has_ballast_ = size_of(ballast_) >= margin_;
  if (exhausted() || disk.free < margin_) drop_ballast();
  if (exhausted()) shortage_ = shortage_for(failure_);
}

// Closing the journal has freed its log, and the next server needs some of that to open it.
Headroom::~Headroom() {
  if (!has_ballast_) fill_ballast(std::min(margin_, disk_of(folder_).free));
}

void Headroom::tend() {
  if (log_allotted_ == 0) extend_log();
  if (exhausted() && fill_ballast(one_commit) == 0) failure_.clear();
  const Disk disk = disk_of(folder_);
  free_ = disk.free;
  shortage_.reset();
  if (exhausted()) {
    shortage_ = shortage_for(failure_);
  } else if (free_ < (has_ballast_ ? 1 : 2) * margin_) {
    shortage_ = shortage_for(fmt::format("{} KiB are free", free_ >> 10));
  } else if (!disk.has_inodes) {
    shortage_ = shortage_for("it has no inodes left");
  } else if (const int error = has_ballast_ ? 0 : take_ballast(); error != 0) {
    shortage_ = shortage_for(std::strerror(error));
  }
  if (shortage_ && size_of(journal_ + "-wal") + one_commit > log_allotted_) {
    drop_ballast();
    extend_log();
  }
}

void Headroom::require(std::size_t bytes) {
  tend();
  if (shortage_) throw DiskFull("the server takes no new work: " + *shortage_);
  // It is written twice: to the log, and from there to the database.
  if (const auto needed = static_cast<std::int64_t>(2 * bytes); needed > free_ - margin_ / 2) {
    throw DiskFull(
        fmt::format("the disk of {} is too full for these jobs: they need {} KiB, and {} are free",
                    folder_, (needed + margin_ / 2) >> 10, free_ >> 10));
  }
}

int Headroom::fill_ballast(std::int64_t bytes) const {
  const Fd file(open(ballast_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  return file ? posix_fallocate(file.get(), 0, bytes) : errno;
}

// Taking the margin too for a moment finds a quota or a limit, which `statvfs` does not show.
int Headroom::take_ballast() {
  const int error = fill_ballast(2 * margin_);
  has_ballast_ = truncate(ballast_.c_str(), error == 0 ? margin_ : 0) == 0 && error == 0;
  if (!has_ballast_) return error != 0 ? error : errno;
  free_ -= margin_;
  extend_log();
  return 0;
}

// The empty file stays, because inodes may run out too.
void Headroom::drop_ballast() {
  if (truncate(ballast_.c_str(), 0) == 0 || errno == ENOENT) has_ballast_ = false;
}

// As much as there is, up to the reserve, but leaving as much again for the database to grow.
// SQLite locks no part of its log, so it loses no lock when this descriptor is closed.
void Headroom::extend_log() {
  const std::string path = journal_ + "-wal";
  const Fd log(open(path.c_str(), O_WRONLY | O_CLOEXEC));
  const std::int64_t has = std::max(log_allotted_, size_of(path));
  const std::int64_t wanted = std::min(reserve_, has + disk_of(folder_).free / 2);
  if (log && fallocate(log.get(), FALLOC_FL_KEEP_SIZE, 0, wanted) == 0) log_allotted_ = wanted;
}

std::string Headroom::shortage_for(const std::string& cause) const {
  return fmt::format("the disk of {} is full ({}), and the server goes on once there is space",
                     folder_, cause);
}

}  // namespace allot
