#include "journal/format.hpp"

#include <endian.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <stdexcept>

#include "os/fd.hpp"

namespace allot {

void refuse_newer(const std::string& path, std::int64_t found, std::int64_t known) {
  if (found <= known) return;
  throw std::runtime_error(
      fmt::format("{} was written by a newer allot, in format {}, and this one knows only up to "
                  "{}; install the newer one again, or restore a backup from before the upgrade",
                  path, found, known));
}

// SQLite would make a log and its index even to read this.
void refuse_newer_journal(const std::string& path) {
  constexpr off_t user_version_at = 60;
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::uint32_t format = 0;
  if (!file || read_up_to(file.get(), 6, path) != "SQLite" ||
      pread(file.get(), &format, sizeof format, user_version_at) != sizeof format)
    return;
  refuse_newer(path, be32toh(format), journal_format);
}

}  // namespace allot
