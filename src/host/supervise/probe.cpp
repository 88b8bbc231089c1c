#include "host/supervise/probe.hpp"

#include <ftw.h>
#include <netdb.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "os/http_client.hpp"
#include "os/process.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

constexpr std::size_t quoted_bytes = 200;
constexpr std::int64_t least_period_ms = 20;

std::string last_line(const Fd& report) {
  const std::vector<std::string> lines =
      split(read_last(report.get(), quoted_bytes, "a probe's output"), "\n");
  return lines.empty() ? "" : lines.back();
}

void try_port(const std::string& port) {
  const addrinfo wanted{.ai_socktype = SOCK_STREAM};
  addrinfo* loopbacks = nullptr;
  if (getaddrinfo(nullptr, port.c_str(), &wanted, &loopbacks) != 0) loopbacks = nullptr;
  for (const addrinfo* one = loopbacks; one != nullptr; one = one->ai_next) {
    const Fd probe(socket(one->ai_family, SOCK_STREAM, 0));
    if (connect(probe.get(), one->ai_addr, one->ai_addrlen) == 0) return;
  }
  throw std::runtime_error("nothing listens on port " + port);
}

// A server that has just started rarely has a certificate for this name, and nothing secret is
// sent.
void try_url(const std::string& url) {
  const HttpReply reply = http_request({.url = url, .verify_certificate = false});
  if (reply.status >= 400)
    throw std::runtime_error("it answered with HTTP status " + std::to_string(reply.status));
}

}  // namespace

Probe::~Probe() {
  if (trying_ <= 0) return;
  kill(trying_, SIGKILL);
  kill(-trying_, SIGKILL);
}

void Probe::tick() {
  const std::int64_t now = uptime_ms();
  if (now < due_) return;
  if (trying_ > 0) {
    kill(trying_, SIGKILL);
    due_ = never_ms;
    return;
  }
  began_ = now;
  report_ = Fd(memfd_create("probe", MFD_CLOEXEC));
  trying_ = spawner_->check(report_.get(), check_, rank_);
  due_ = now + (trying_ > 0 ? patience_ : period_).value;
}

std::optional<Probe::Result> Probe::reaped(pid_t child, int status) {
  if (child != trying_) return std::nullopt;
  // What it left behind. A group's number is not reused while it has a member.
  kill(-std::exchange(trying_, 0), SIGKILL);
  const std::int64_t period =
      hurried_since_ ? std::clamp((began_ - *hurried_since_) / 10, least_period_ms, period_.value)
                     : period_.value;
  const bool cut_short = std::exchange(due_, began_ + period) == never_ms;
  if (status == 0) return Result{true};
  if (exit_code_of(status) == Spawner::not_tried) return std::nullopt;
  if (cut_short) return Result{false, "it took more than " + format_duration(patience_)};
  const std::string said = last_line(report_);
  return Result{false, said.empty() ? "it " + describe_status(status) : said};
}

void try_probe(const std::string& probe) {
  switch (probe_kind(probe)) {
    case ProbeKind::url:
      try_url(probe);
      break;
    case ProbeKind::port:
      try_port(std::string(trim(probe.substr(probe.find(':') + 1))));
      break;
    case ProbeKind::command:
      execute({"/bin/sh", "-c", probe});
  }
}

std::string with_own_port(std::string probe) {
  const std::string port = variable("ALLOT_PORT");
  if (port.empty() || probe_kind(probe) == ProbeKind::command) return probe;
  for (const std::string_view mark : {"${ALLOT_PORT}", "$ALLOT_PORT"}) {
    for (std::size_t at = 0; (at = probe.find(mark, at)) != std::string::npos; ++at)
      probe.replace(at, mark.size(), port);
  }
  return probe;
}

void check_folder_size(const std::string& folder, Mib most) {
  static std::int64_t bytes = 0;  // the walk takes no context, and the process makes only one
  const auto add = [](const char*, const struct stat* file, int kind, FTW*) {
    if (kind == FTW_F) bytes += file->st_blocks * 512;
    return 0;
  };
  nftw(folder.c_str(), add, 64, FTW_PHYS | FTW_MOUNT);
  if (bytes > most.value << 20) throw std::runtime_error(approximate_size({(bytes >> 20) + 1}));
}

}  // namespace allot
