#pragma once

#include <string>

#include "kube/base/field.hpp"
#include "kube/client/client.hpp"
#include "os/timer.hpp"

namespace allot::kube {

// Competes for the Lease "allot" in the client's home namespace, and renews it. It has a connection
// of its own, so that no flood of other calls delays a renewal.
class Lease {
 public:
  // No other process may have the same `identity`. The client must outlive the lease.
  Lease(EventLoop& loop, Client& client, std::string identity);
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease();

  // By the clock at this moment: it turns false well before anyone else may take over, even if the
  // process was frozen. It may turn true again. The loop wakes whenever it changes.
  bool leading() const;
  // Who held it when last seen; empty if nobody.
  const std::string& holder() const { return holder_; }
  // Why it cannot be read or written; empty if it can.
  const std::string& trouble() const { return trouble_; }
  // Lets a standby take over at once, and competes no more. Run the loop until `released`.
  void release();
  bool released() const { return releasing_ && !busy_; }

 private:
  using Handler = void (Lease::*)(const Reply&);

  void ask(const char* method, std::string body, Handler handler);
  void step();
  void on_read(const Reply& reply);
  void claim();
  void on_claimed(const Reply& reply);
  void give_up();
  void on_given_up(const Reply& reply);
  void observe(Field lease);
  void rest(std::int64_t for_ms);

  Client* client_;
  std::string identity_;
  std::string holder_;
  std::string version_;  // empty if the lease is absent
  std::string record_;   // its spec, as last seen
  std::int64_t transitions_ = 0;
  std::int64_t expires_ms_ = 0;  // when another's hold ends, unless the record changes
  std::int64_t claimed_ms_ = 0;  // when the last claim was sent
  std::int64_t leads_until_ms_ = 0;
  std::string trouble_;
  bool busy_ = false;
  bool releasing_ = false;
  Timer next_step_;
  Timer lapse_;
  Client::Ticket ticket_;
};

}  // namespace allot::kube
