#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "host/proxy/backends.hpp"
#include "host/proxy/framing.hpp"
#include "os/event_loop.hpp"

namespace allot {

// What the connections to one user's services take of the server.
struct Tab {
  std::size_t links = 0;
  std::size_t bytes = 0;
};

// One client's connection, and the way from there to a replica. In HTTP each request is an exchange
// of its own, between which the client needs no replica. In any other protocol there is only one.
class Link {
 public:
  enum class Phase {
    idle,
    held,
    passing,
    doubting,  // its replica hung up without a word, and may be dying
    closing,
    closed,
  };

  // The loop calls `on_ready` when there is something to `pump`. Throws std::system_error.
  Link(EventLoop& loop, const Fd& client, const ServiceTerms& terms, Tab& tab, Time now,
       std::function<void()> on_ready);
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  ~Link();

  // Moves a bounded number of bytes. Returns whether there may be more.
  bool pump(Time now);
  // When to `pump`, if nothing happens before.
  Time due() const;

  // REQUIRES: it is held.
  void assign(const std::shared_ptr<Backend>& backend, Time now);
  // Ends the connection, and tells a client that speaks HTTP why.
  void refuse(const std::string& reason, const char* status = "503 Service Unavailable");

  Phase phase() const { return phase_; }
  // Whether to close it would cut nothing short.
  bool is_spare() const {
    return phase_ == Phase::idle && (spoken_ || greeted_) && reply_bytes_.empty();
  }
  // When its request arrived.
  Time since() const { return since_; }

 private:
  struct Side {
    std::optional<EventLoop::Watch> watch;
    bool readable = false;
    bool ended = false;  // nothing more comes from it
    bool shut = false;   // nothing more goes to it

    void shut_down();
  };

  void watch(Side& side, const Fd& socket);
  void expire();
  bool step();
  bool read_client();
  void frame_request();
  bool write_replica();
  bool read_replica();
  void take_reply(std::string_view bytes);
  bool write_client();
  void trim_request();
  bool conclude();
  void end_exchange();

  void on_replica_ended(int error);
  void hold_again();
  void drop_replica();
  void count_as_busy(bool busy);
  bool tunnels() const { return request_.opaque() || reply_.opaque(); }

  EventLoop* loop_;
  const ServiceTerms* terms_;
  Tab* tab_;
  std::function<void()> on_ready_;
  Side client_;
  Side replica_;
  std::shared_ptr<Backend> backend_;
  Phase phase_ = Phase::idle;
  Time now_;
  Time since_;
  Time moved_at_;         // a byte, or its phase
  bool spoken_ = false;   // by either side
  bool greeted_ = false;  // a replica has had its chance to speak first
  bool busy_ = false;     // as its backend counts
  bool on_ipv6_ = false;
  bool replica_spoke_last_ = false;

  // The present exchange. The request stays whole for as long as it may have to be sent again.
  Framing request_;
  Framing reply_;
  std::string request_bytes_;
  std::size_t framed_ = 0;  // of those, how many belong to it
  std::size_t sent_ = 0;
  std::size_t on_tab_ = 0;
  std::string reply_bytes_;  // that the client has yet to take
  bool repeatable_ = true;
  bool answered_ = false;
  bool reused_ = false;  // the connection to the replica is from an earlier one
  int deaths_ = 0;       // of replicas that had the request
};

}  // namespace allot
