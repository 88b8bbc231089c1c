#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>

#include "kube/client/call.hpp"
#include "os/event_loop.hpp"

namespace allot::kube {

// Calls the API server without ever blocking the loop.
class Client {
  struct Exchange;
  class Dispatcher;

 public:
  using Then = std::function<void(const Reply&)>;

  // Cancels its call, and all that call's callbacks, when it is destroyed or replaced.
  class Ticket {
   public:
    Ticket() = default;
    explicit Ticket(std::weak_ptr<Exchange> exchange) : exchange_(std::move(exchange)) {}
    Ticket(Ticket&&) noexcept = default;
    Ticket& operator=(Ticket&& other) noexcept {
      exchange_.swap(other.exchange_);
      return *this;
    }
    ~Ticket();

   private:
    std::weak_ptr<Exchange> exchange_;
  };

  // `kubeconfig` is a path. If it is empty: $KUBECONFIG, the pod's own credentials, ~/.kube/config.
  // Throws InputError if there are no usable credentials.
  Client(EventLoop& loop, const std::string& kubeconfig);
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client();

  // `then` runs once, from the loop and never from inside `send`. A call that the server turned
  // away unread, for its load or for an expired token, is sent again first.
  void send(Call call, Then then);
  // The same, for a caller that may go first.
  [[nodiscard]] Ticket start(Call call, Then then);
  // Calls in the common lane that have yet to be answered.
  std::size_t pending() const;
  // While `allowed` is false, a write in the common lane gets no answer instead of being sent. A
  // Lease sets this, so that what a deposed leader had queued does not go out.
  void fence_writes(std::function<bool()> allowed);

  // The pod's own namespace, else the kubeconfig's, else "default".
  const std::string& home() const;
  const std::string& server() const;

 private:
  std::unique_ptr<Dispatcher> dispatcher_;
};

// Runs the loop until the call is answered, for a command that makes one at a time.
Reply call_and_wait(EventLoop& loop, Client& client, Call call);

}  // namespace allot::kube
