#include "host/shepherds.hpp"

#include <sys/epoll.h>

namespace allot {

void Shepherds::start(const JobRecord& job) const {
  attempt(job).start(launch_for(job), folder_->log(job.id));
}

bool Shepherds::watch(const JobRecord& job) {
  const std::optional<ProcessId>& client = job.submitter.client;
  const Fd handle = client ? open_process(*client) : attempt(job).connect();
  if (!handle) return false;
  watches_.try_emplace(job.id, *loop_, handle.get(), EPOLLIN,
                       [this, id = job.id] { on_gone_(id); });
  return true;
}

void Shepherds::ask_to_stop(const JobRecord& job) const {
  const auto watch = watches_.find(job.id);
  if (watch == watches_.end()) return;
  if (job.submitter.client) {
    // It follows its job's state through the API, which it cannot do while suspended by Ctrl-Z.
    signal_process(watch->second.fd(), SIGCONT);
  } else {
    Attempt::ask_to_stop(watch->second.fd(), job.halt.grace);
  }
}

}  // namespace allot
