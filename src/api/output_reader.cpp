#include "api/output_reader.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <nlohmann/json.hpp>

#include "os/process.hpp"
#include "os/spawning.hpp"
#include "os/timer.hpp"
#include "spec/json.hpp"

namespace allot {
namespace {

constexpr std::int64_t most_bytes = 1 << 20;
constexpr std::int64_t patience_seconds = 10;

// The last byte that the child writes. Before it stand the file's bytes, or a cause.
constexpr char was_read = '+';
constexpr char was_absent = '0';
constexpr char was_refused = '-';

// The child gets no environment, and no descriptor but the channel.
Fd spawn_reader(const Fd& channel) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    posix_spawn_file_actions_adddup2(&actions, channel.get(), fd);
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  posix_spawn_file_actions_addchdir_np(&actions, "/");
  const SpawnAttributes attributes(true);

  std::string program = "allot";
  std::string command = "read-output";
  const std::array<char*, 3> arguments{program.data(), command.data(), nullptr};
  pid_t child = 0;
  const int error = posix_spawn(&child, "/proc/self/exe", &actions, attributes.get(),
                                arguments.data(), &arguments.back());
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot start a reader");
  // The pid is still the child's, because that waits for its order.
  return {static_cast<int>(syscall(SYS_pidfd_open, child, 0)), "pidfd_open"};
}

// It goes by the channel, because anyone can read a process's arguments.
std::string order_for(const OutputFile& file) {
  const Excerpt& excerpt = file.excerpt;
  return dump({{"path", bytes_to_json(file.path)},
               {"uid", file.owner.uid},
               {"gid", file.owner.gid},
               {"groups", file.owner.groups},
               {"offset", excerpt.offset},
               {"tail", excerpt.tail ? Json(*excerpt.tail) : Json()}});
}

class Reader final : public Errand {
 public:
  Reader(EventLoop& loop, OutputFile file, std::function<void(Response)> reply)
      : file_(std::move(file)), reply_(std::move(reply)), timer_(loop, [this] {
          finish(refusal(504, "did not answer within " + std::to_string(patience_seconds) + " s"));
        }) {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
      throw_errno("socketpair");
    const Fd ours(ends[0]);
    const Fd theirs(ends[1]);
    watch_.emplace(loop, ours.get(), EPOLLIN, [this] { receive(); });
    child_ = spawn_reader(theirs);
    const std::string order = order_for(file_);
    // If this fails the child finds no whole order, and says so.
    send(ours.get(), order.data(), order.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    shutdown(ours.get(), SHUT_WR);
    channel_ = watch_->fd();
    timer_.set(patience_seconds * 1000);
  }
  ~Reader() override { signal_process(child_.get(), SIGKILL); }

 private:
  void receive() {
    std::array<char, 65536> buffer;
    ssize_t got = 0;
    while (std::ssize(bytes_) <= most_bytes + 1 &&
           (got = recv(channel_, buffer.data(), buffer.size(), MSG_DONTWAIT)) > 0) {
      bytes_.append(buffer.data(), static_cast<std::size_t>(got));
    }
    if (got >= 0 || errno != EAGAIN) finish(result());
  }

  Response result() {
    const char outcome = bytes_.empty() ? '\0' : bytes_.back();
    if (!bytes_.empty()) bytes_.pop_back();
    if (outcome == was_read) return {200, std::move(bytes_), "application/octet-stream"};
    if (outcome == was_absent && file_.may_be_absent) return {200, "", "application/octet-stream"};
    if (outcome != was_absent && outcome != was_refused) bytes_ = "its reader was stopped";
    return refusal(409, "is not a readable file: " + bytes_);
  }

  Response refusal(unsigned status, const std::string& problem) const {
    return error_response(status, file_.description + ", which " + problem);
  }

  void finish(Response response) const {
    const auto reply = reply_;  // a copy: it destroys this reader
    reply(std::move(response));
  }

  OutputFile file_;
  std::function<void(Response)> reply_;
  Timer timer_;
  std::optional<EventLoop::Watch> watch_;
  int channel_ = -1;
  Fd child_;
  std::string bytes_;
};

std::string carry_out(const Json& order) {
  become({order.at("uid"), order.at("gid"), order.at("groups")});
  prctl(PR_SET_PDEATHSIG, SIGKILL);  // set only now, because a change of user clears it
  const std::string path = bytes_from_json(order.at("path"));
  // Opening a device or a FIFO can have effects of its own, so it looks first.
  const Fd found(open(path.c_str(), O_PATH | O_CLOEXEC));
  if (!found)
    return std::strerror(errno) + std::string(1, errno == ENOENT ? was_absent : was_refused);
  struct stat status{};
  if (fstat(found.get(), &status) != 0 || !S_ISREG(status.st_mode))
    throw std::runtime_error("it is not a regular file");
  const std::string same = "/proc/self/fd/" + std::to_string(found.get());
  const Fd file(open(same.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC), "open");
  Excerpt excerpt{order.at("offset")};
  if (!order.at("tail").is_null()) excerpt.tail = order["tail"].get<std::int64_t>();
  return read_excerpt(file.get(), excerpt) + was_read;
}

}  // namespace

std::string read_excerpt(int file, const Excerpt& excerpt) {
  const std::int64_t most = std::min(excerpt.tail.value_or(most_bytes), most_bytes);
  const std::int64_t from =
      excerpt.tail ? std::max<std::int64_t>(lseek(file, 0, SEEK_END) - most, 0) : excerpt.offset;
  if (lseek(file, from, SEEK_SET) < 0) return "";  // past the end of any file
  return read_up_to(file, static_cast<std::size_t>(most), "read");
}

std::unique_ptr<Errand> start_reading(EventLoop& loop, OutputFile file,
                                      std::function<void(Response)> reply) {
  return std::make_unique<Reader>(loop, std::move(file), std::move(reply));
}

void read_for_server() {
  std::string result;
  try {
    result = carry_out(parse_json(read_up_to(STDIN_FILENO, std::string::npos, "read")));
  } catch (const std::exception& error) {
    result = error.what() + std::string(1, was_refused);
  }
  write_all(STDOUT_FILENO, result, "write");
}

}  // namespace allot
