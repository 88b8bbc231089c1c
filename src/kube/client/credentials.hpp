#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "kube/client/access.hpp"
#include "kube/client/plugin.hpp"
#include "os/worker.hpp"

namespace allot::kube {

// Keeps a login's proof fresh.
class Credentials {
 public:
  // `on_ready` runs when a plugin has finished. Throws InputError if a file cannot be used.
  Credentials(EventLoop& loop, Login login, std::function<void()> on_ready);

  // Renews the proof if that is due. Returns false while calls must wait for a plugin.
  bool prepare();
  const Proof& proof() const { return proof_; }
  // Why there is no proof; empty if there is one, or none is needed.
  const std::string& problem() const { return problem_; }
  // Changes whenever the proof does.
  int edition() const { return edition_; }
  // The server refused that edition. Returns whether there is, or may soon be, another.
  bool replace(int refused);

 private:
  void read_files();
  void run();
  void take(const Issued& issued);
  void adopt(Proof proof);

  Login login_;
  std::function<void()> on_ready_;
  Proof proof_;
  std::string problem_;
  int edition_ = 0;
  std::int64_t renew_ms_ = 0;
  std::int64_t expires_ms_ = 0;
  std::int64_t retry_ms_ = 0;  // a refusal does not run the plugin again before this
  bool running_ = false;
  Worker worker_;
};

}  // namespace allot::kube
