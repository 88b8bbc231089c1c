#pragma once

#include <string>

#include "kube/client/client.hpp"

namespace allot::kube {

// Competes for the Lease "allot" in the client's home namespace, and renews it. It has a connection
// of its own, so that no flood of other calls delays a renewal.
class Lease {
 public:
  Lease(EventLoop& loop, Client& client, std::string identity);
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease();

  // By the clock at this moment: it turns false well before anyone else may take over, even if the
  // process was frozen. It may turn true again. The loop wakes whenever it changes.
  bool leading() const;
  // Who held it when last seen; empty if nobody.
  const std::string& holder() const;
  // Why it cannot be read or written; empty if it can.
  const std::string& trouble() const;
  // Lets a standby take over at once, and competes no more. Run the loop until `released`.
  void release();
  bool released() const;
};

}  // namespace allot::kube
