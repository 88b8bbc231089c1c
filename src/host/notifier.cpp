#include "host/notifier.hpp"

#include <fmt/format.h>
#include <sys/epoll.h>

#include <vector>

#include "host/gpu/devices.hpp"
#include "host/launches.hpp"

namespace allot {
namespace {

constexpr std::size_t most_running = 4;     // for each user
constexpr std::size_t most_notices = 1000;  // likewise
constexpr Millis time_limit{60'000};
const CgroupLimits notifier_limits{.memory = {512}, .processes = 256};

}  // namespace

void Notifier::tell(const JobRecord& job, const char* event, const std::string& message) {
  if (job.spec.notify.empty()) return;
  Launch launch{.command = {"/bin/sh", "-c", job.spec.notify},
                .environment = common_environment(job),
                .workdir = job.spec.workdir,
                .umask = job.submitter.umask,
                .stop_signal = SIGKILL,
                .time_limit = time_limit,
                .account = job.submitter.account,
                .shepherds_cgroup = site_->confinement.shepherds(),
                .log_limit = site_->settings.confine.log};
  const std::optional<int>& code = job.ending.exit_code;
  const std::string status = code && !job.live() ? std::to_string(*code) : "";
  const std::vector<std::string> own{
      std::string("ALLOT_EVENT=") + event, "ALLOT_MESSAGE=" + message,
      "ALLOT_JOB_NAME=" + job.spec.name,   std::string("ALLOT_STATE=") + to_string(job.state),
      "ALLOT_EXIT_CODE=" + status,         "CUDA_VISIBLE_DEVICES="};
  std::erase(launch.environment, job.tag_variable());
  launch.replicas = {own};

  site_->logbook.after_commit([this, notice = Notice{public_id(job.id), std::move(launch)}] {
    const uid_t user = notice.launch.account.uid;
    std::deque<Notice>& waiting = outboxes_[user].waiting;
    if (waiting.size() < most_notices) waiting.push_back(notice);
    send_next(user);
  });
}

void Notifier::send_next(uid_t user) {
  Outbox& outbox = outboxes_[user];
  for (auto next = outbox.waiting.begin();
       next != outbox.waiting.end() && outbox.running.size() < most_running;) {
    if (outbox.running.contains(next->job)) {
      ++next;
      continue;
    }
    send(outbox, std::move(*next));
    next = outbox.waiting.erase(next);
  }
}

void Notifier::send(Outbox& outbox, Notice notice) {
  const std::string name = fmt::format("{}{}-{}", notify_prefix, wall_clock_ms(), ++sent_);
  const Attempt attempt(site_->folder->attempts() + "/" + name);
  const Cgroup cgroup = notice.launch.cgroup = site_->confinement.root().child(name);
  const auto tidy = [this, attempt, cgroup] {
    attempt.remove();
    enclosures_->discard(cgroup);
  };
  Fd control;
  try {
    if (cgroup) {
      cgroup.create();
      cgroup.limit(notifier_limits);
      cgroup.filter_devices(no_gpu_devices());
    }
    attempt.start(notice.launch, site_->folder->log(notice.job));
    control = attempt.connect();
  } catch (const std::system_error& error) {
    fmt::print(stderr, "allot: cannot run the notify of job {}: {}\n", notice.job, error.what());
  }
  if (!control) {
    tidy();
    return;
  }
  outbox.running.try_emplace(notice.job, *loop_, control.get(), EPOLLIN,
                             [this, tidy, job = notice.job, user = notice.launch.account.uid] {
                               tidy();
                               outboxes_[user].running.erase(job);
                               send_next(user);
                             });
}

}  // namespace allot
