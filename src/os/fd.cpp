#include "os/fd.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>

namespace allot {

void throw_errno(const std::string& what) {
  throw std::system_error(errno, std::generic_category(), what);
}

Fd::Fd(int fd, const std::string& what) : fd_(fd) {
  if (fd < 0) throw_errno(what);
}

Fd::~Fd() {
  if (fd_ >= 0) close(fd_);
}

void write_all(int fd, std::string_view bytes, const std::string& what) {
  while (!bytes.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(fd, bytes.data(), bytes.size()));
    if (written < 0) throw_errno(what);
    bytes.remove_prefix(static_cast<std::size_t>(written));
  }
}

std::string read_up_to(int fd, std::size_t most, const std::string& what) {
  std::string bytes;
  std::array<char, 65536> buffer;
  while (bytes.size() < most) {
    const ssize_t got =
        TEMP_FAILURE_RETRY(read(fd, buffer.data(), std::min(buffer.size(), most - bytes.size())));
    if (got < 0) throw_errno(what);
    if (got == 0) break;
    bytes.append(buffer.data(), static_cast<std::size_t>(got));
  }
  return bytes;
}

std::string read_last(int fd, std::size_t most, const std::string& what) {
  lseek(fd, std::max<off_t>(lseek(fd, 0, SEEK_END) - static_cast<off_t>(most), 0), SEEK_SET);
  return read_up_to(fd, most, what);
}

std::size_t descriptor_limit() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  return files.rlim_cur;
}

}  // namespace allot
