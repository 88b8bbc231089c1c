#include "host/shepherds.hpp"

#include <sys/epoll.h>
#include <unistd.h>

namespace allot {

void Shepherds::start(const JobRecord& job, const Launch& launch) const {
  if (job.submitter.client) {
    attempt(job).open_to(job.submitter.account.uid);
  } else {
    attempt(job).start(launch, folder_->log(public_id(job.id)));
  }
}

bool Shepherds::watch(const JobRecord& job) {
  const std::optional<ProcessId>& client = job.submitter.client;
  const Fd handle = client ? open_process(*client) : attempt(job).connect();
  if (!handle) return false;
  watches_.try_emplace(job.id, *loop_, handle.get(), EPOLLIN,
                       [this, id = job.id] { on_gone_(id); });
  if (client || job.state != JobState::starting) return true;
  if (const Fd news = attempt(job).listen()) {
    news_.try_emplace(job.id, *loop_, news.get(), EPOLLIN, [this, id = job.id] {
      char byte = 0;
      if (read(news_.at(id).fd(), &byte, 1) > 0) on_news_(id);
    });
  }
  on_news_(job.id);  // what it noted while nobody listened
  return true;
}

void Shepherds::forget(JobId job) {
  watches_.erase(job);
  news_.erase(job);
}

void Shepherds::tell_limit(const JobRecord& job) const {
  const auto watch = watches_.find(job.id);
  if (watch != watches_.end() && !job.submitter.client)
    Attempt::give(watch->second.fd(), {Instruction::Kind::limit, job.attempt_limit()});
}

void Shepherds::ask_to_stop(const JobRecord& job, Millis grace) const {
  const auto watch = watches_.find(job.id);
  if (watch == watches_.end()) return;
  if (job.submitter.client) {
    // It follows its job's state through the API, which it cannot do while suspended by Ctrl-Z.
    signal_process(watch->second.fd(), SIGCONT);
  } else {
    Attempt::give(watch->second.fd(), {Instruction::Kind::stop, grace});
  }
}

}  // namespace allot
