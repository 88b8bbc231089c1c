#include "host/supervise/log_pipe.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "spec/units.hpp"

namespace allot {
namespace {

constexpr std::size_t chunk_bytes = 1 << 16;
constexpr std::size_t tail_bytes = 1 << 14;
// Whatever holds the pipe beyond the job's own processes must not keep the shepherd.
constexpr int most_last_chunks = 64;

// On a full disk the output is lost, and the job goes on.
void append(std::string_view bytes) {
  [[maybe_unused]] const ssize_t written = write(STDOUT_FILENO, bytes.data(), bytes.size());
}

}  // namespace

LogPipe::LogPipe(Mib limit, uid_t owner)
    : limit_(limit),
      room_(std::max<std::int64_t>((limit.value << 20) - lseek(STDOUT_FILENO, 0, SEEK_END), 0)) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw_errno("pipe");
  reader_ = Fd(ends[0]);
  writer_ = Fd(ends[1]);
  if (fcntl(ends[0], F_SETFL, O_NONBLOCK) != 0 ||
      fchown(ends[1], owner, static_cast<gid_t>(-1)) != 0)
    throw_errno("pipe");
}

void LogPipe::attach() const {
  dup2(writer_.get(), STDOUT_FILENO);
  dup2(writer_.get(), STDERR_FILENO);
}

bool LogPipe::pass() {
  static std::array<char, chunk_bytes> buffer;
  const ssize_t size = read(reader_.get(), buffer.data(), buffer.size());
  if (size <= 0) return false;
  const std::string_view bytes(buffer.data(), static_cast<std::size_t>(size));
  const auto fitting = static_cast<std::size_t>(std::min<std::int64_t>(size, room_));
  append(bytes.substr(0, fitting));
  room_ -= static_cast<std::int64_t>(fitting);
  if (fitting == bytes.size()) return true;
  if (held_back_ == 0) {
    append(
        fmt::format("\nallot: the log has reached its limit of {}, so only its end is still "
                    "kept; use `output` for more\n",
                    format_size(limit_)));
  }
  held_back_ += std::ssize(bytes.substr(fitting));
  tail_ += bytes.substr(fitting);
  tail_.erase(0, tail_.size() - std::min(tail_.size(), tail_bytes));
  return true;
}

void LogPipe::finish() {
  for (int chunks = 0; chunks < most_last_chunks && pass();) ++chunks;
  append(tail_);
}

}  // namespace allot
