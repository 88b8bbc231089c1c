#include "host/proxy/proxy.hpp"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <mutex>
#include <thread>

#include "host/proxy/front.hpp"
#include "os/process.hpp"

namespace allot {
namespace {

constexpr Millis report_pause{10};  // so that a busy service does not keep the scheduler busy

// Wakes a loop from another thread.
class Bell {
 public:
  explicit Bell(EventLoop& loop)
      : watch_(loop, Fd(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd").get(), EPOLLIN, [this] {
          eventfd_t count = 0;
          eventfd_read(watch_.fd(), &count);
        }) {}

  void ring() const { eventfd_write(watch_.fd(), 1); }

 private:
  EventLoop::Watch watch_;
};

}  // namespace

class Proxy::Thread {
 public:
  using Order = std::function<void(Front&)>;

  explicit Thread(EventLoop& server) : servers_bell_(server), thread_([this] { run(); }) {}
  Thread(const Thread&) = delete;
  Thread& operator=(const Thread&) = delete;
  ~Thread() {
    post([this] { stopped_ = true; });
    thread_.join();
  }

  void add(JobId service, const ServiceTerms& terms) {
    post([=, this] { fronts_.try_emplace(service, loop_, tabs_, terms); });
  }

  void tell(JobId service, const Order& order) {
    post([=, this] {
      if (const auto front = fronts_.find(service); front != fronts_.end()) order(front->second);
    });
  }

  Demand demand(JobId service) {
    const std::scoped_lock lock(mutex_);
    const auto found = demands_.find(service);
    return found == demands_.end() ? Demand{} : found->second;
  }

 private:
  void post(std::function<void()> task) {
    const std::scoped_lock lock(mutex_);
    tasks_.push_back(std::move(task));
    own_bell_.ring();
  }

  std::vector<std::function<void()>> take_tasks() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(tasks_, {});
  }

  void run() {
    block_all_signals();
    while (true) {
      for (const auto& task : take_tasks()) task();
      if (stopped_) return;
      const Time now{uptime_ms()};
      Time due = end_of_time;
      for (auto& [service, front] : fronts_) {
        if (front.work(now)) changed_.insert(service);
        due = std::min(due, front.due());
      }
      if (!changed_.empty() && now >= report_at_) report(now);
      if (!changed_.empty()) due = std::min(due, report_at_);
      loop_.wait(due == end_of_time ? std::nullopt : std::optional((due - now).value));
    }
  }

  void report(Time now) {
    report_at_ = now + report_pause;
    const std::scoped_lock lock(mutex_);
    for (const JobId service : std::exchange(changed_, {})) {
      const Front& front = fronts_.at(service);
      Demand& known = demands_[service];
      const Demand before = std::exchange(known, front.demand());
      if (known.waiting != before.waiting || known.spent != before.spent) servers_bell_.ring();
      if (!front.is_over()) continue;
      fronts_.erase(service);
      demands_.erase(service);
    }
  }

  EventLoop loop_;
  Bell own_bell_{loop_};
  Bell servers_bell_;
  Tabs tabs_;
  std::map<JobId, Front> fronts_;
  std::set<JobId> changed_;
  Time report_at_;
  bool stopped_ = false;

  std::mutex mutex_;  // for the next two, which are all that both threads touch
  std::vector<std::function<void()>> tasks_;
  std::map<JobId, Demand> demands_;

  std::thread thread_;
};

Proxy::Proxy(EventLoop& loop) : loop_(&loop) {}

Proxy::~Proxy() = default;

void Proxy::open(JobId service, const ServiceTerms& terms, Fd listener) {
  if (!thread_) thread_ = std::make_unique<Thread>(*loop_);
  const auto shared = listeners_[service] = std::make_shared<Fd>(std::move(listener));
  lineups_[service] = {};
  thread_->add(service, terms);
  thread_->tell(service, [shared](Front& front) { front.listen(shared); });
}

void Proxy::update(JobId service, const Lineup& lineup) {
  const auto sent = lineups_.find(service);
  if (sent == lineups_.end() || sent->second == lineup) return;
  sent->second = lineup;
  thread_->tell(service, [lineup](Front& front) { front.update(lineup, {uptime_ms()}); });
}

void Proxy::close(JobId service) {
  const auto listener = listeners_.extract(service);
  if (!listener) return;
  shutdown(listener.mapped()->get(), SHUT_RDWR);  // whoever else has its descriptor
  thread_->tell(service, [](Front& front) { front.close(); });
}

void Proxy::forget(JobId service) {
  close(service);
  update(service, {});
  lineups_.erase(service);
}

Demand Proxy::demand(JobId service) const { return thread_ ? thread_->demand(service) : Demand{}; }

}  // namespace allot
