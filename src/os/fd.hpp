#pragma once

#include <string>
#include <string_view>
#include <utility>

namespace allot {

// Throws std::system_error for errno, as "`what`: No such file or directory".
[[noreturn]] void throw_errno(const std::string& what);

// Owns a file descriptor.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  // Takes the result of a system call, and throws if that failed.
  Fd(int fd, const std::string& what);
  Fd(Fd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Fd& operator=(Fd&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Fd();

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

void write_all(int fd, std::string_view bytes, const std::string& what);
// Reads to the end, or until it has `most` bytes.
std::string read_up_to(int fd, std::size_t most, const std::string& what);
// The last `most` bytes of a file.
std::string read_last(int fd, std::size_t most, const std::string& what);

// How many descriptors this process may have open.
std::size_t descriptor_limit();

}  // namespace allot
