#include "api/server.hpp"

#include <sys/epoll.h>

#include <utility>

#include "api/door.hpp"
#include "api/routes.hpp"

namespace allot {

Server::Server(const StateFolder& folder, std::function<Inventory()> find_gpus, Note note)
    : folder_(&folder),
      find_gpus_(std::move(find_gpus)),
      note_(std::move(note)),
      http_(loop_, [this](Request& request) { return admit(request); }) {}

void Server::listen(const Fd& listener, const Certificate* certificate) {
  http_.listen(listener, certificate);
  if (certificate) certificate_ = certificate;
}

Host& Server::take_over(Inventory inventory, Settings settings, std::string write_failure) {
  host_ = std::make_unique<Host>(loop_, *folder_, std::move(inventory), std::move(settings),
                                 std::move(write_failure));
  return *host_;
}

void Server::serve_until(const Fd& signals) {
  bool serving = true;
  const EventLoop::Watch watch(loop_, signals.get(), EPOLLIN, [&] { serving = false; });
  try {
    while (true) {
      try {
        pass();
        if (!serving) {
          host_->books().close(*host_);
          return;
        }
        loop_.wait(sooner_of(host_->idle_ms(), http_.idle_ms()));
      } catch (const WriteFailed& error) {
        start_again(error.what());
      }
    }
  } catch (const std::exception& error) {
    // Memory may now be ahead of the journal. Jobs run on, and the next server starts from the
    // journal.
    http_.fail_all(error_response(503, std::string("the server is stopping: ") + error.what()));
    throw;
  }
}

std::optional<Response> Server::admit(Request& request) {
  if (!host_) return error_response(503, "the server is stopping");
  return identify_caller(*host_, certificate_, request);
}

void Server::pass() {
  const auto handler = [this](const Request& request) { return route(*host_, request); };
  http_.answer_new(handler);
  const std::int64_t commits = host_->site().logbook.commits();
  bool changed = false;
  try {
    changed = host_->settle();
  } catch (const WriteFailed&) {
    // The first commit had the requests' changes, so their answers hold.
    if (host_->site().logbook.commits() != commits) http_.send();
    throw;
  }
  if (changed) http_.answer_open(handler);
  http_.send();
  note_disk();
  note_faults();
}

// Memory is ahead of the journal, as in a crash, and is set right in the same way.
void Server::start_again(const std::string& failure) {
  http_.retract(
      error_response(507, "the disk is full or failing, so nothing was changed: " + failure));
  Settings settings = host_->site().settings;
  // The last connection to close would give up SQLite's log and its index, and the space with them.
  const Store kept_open(folder_->journal(), {}, 0);
  host_.reset();
  take_over(find_gpus_(), std::move(settings), failure);
}

void Server::note_disk() {
  const std::optional<std::string>& shortage = host_->site().logbook.headroom().shortage();
  if (std::exchange(disk_was_full_, shortage.has_value()) == shortage.has_value()) return;
  note_(shortage ? "no job is taken or started: " + *shortage : "the disk has space again");
}

void Server::note_faults() {
  for (std::size_t gpu = 0; gpu < host_->site().inventory.gpus.size(); ++gpu) {
    const std::map<Obstacle, std::string>& obstacles = host_->outages().obstacles_of(gpu);
    const auto fault = obstacles.find(Obstacle::failed);
    if (fault == obstacles.end()) {
      failed_gpus_.erase(gpu);
    } else if (failed_gpus_.insert(gpu).second) {
      note_("GPU " + std::to_string(gpu) + " has failed, and is out of service: " + fault->second);
    }
  }
}

}  // namespace allot
