#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "kube/client/transfer.hpp"
#include "os/timer.hpp"

namespace allot::kube {

// Calls that share one HTTP/2 connection, which is made when it is needed and replaced when it
// dies. A server that speaks only HTTP/1.1 gets one for each call.
class Connection {
 public:
  using Id = std::uint64_t;
  using Done = std::function<void(Reply)>;

  Connection(EventLoop& loop, const Route& route);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  // The call must last until it is done or cancelled. Callbacks run from the loop, and may do
  // anything, also destroy the connection.
  Id start(const Call& call, const Proof& proof, Done done);
  void cancel(Id id);
  // When the server last sent anything.
  std::int64_t heard_ms() const { return heard_ms_; }

 private:
  struct Stream {
    const Call* call;
    std::unique_ptr<Transfer> transfer;
    Done done;
    std::int64_t started_ms;
    std::optional<int> result;  // libcurl's, once it has let go of the transfer
  };

  static int on_socket(void* easy, int socket, int what, void* self, void* context);
  static int on_timer(void* multi, long timeout_ms, void* self);

  void open();
  void close();
  void drive(int socket, int events);
  void collect();
  void deliver();

  EventLoop* loop_;
  const Route* route_;
  void* multi_ = nullptr;
  std::map<Id, Stream> streams_;
  std::map<int, std::unique_ptr<EventLoop::Watch>> sockets_;
  Id next_id_ = 1;
  std::int64_t heard_ms_ = 0;
  Timer timer_;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
};

}  // namespace allot::kube
