#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>

#include "api/http_server.hpp"
#include "host/host.hpp"

namespace allot {

// A host behind HTTP, and the loop that runs both: read requests, decide, commit, act, answer.
class Server {
 public:
  using Note = std::function<void(const std::string&)>;

  // `find_gpus` is for taking over anew after a commit has failed. `note` tells the operator.
  Server(const StateFolder& folder, std::function<Inventory()> find_gpus, Note note);

  // The certificate, if there is one, must outlive this server.
  void listen(const Fd& listener, const Certificate* certificate = nullptr);
  Host& take_over(Inventory inventory, Settings settings, std::string write_failure = "");
  // Until the descriptor is readable. REQUIRES: it has taken over.
  void serve_until(const Fd& signals);

 private:
  std::optional<Response> admit(Request& request);
  void pass();
  void start_again(const std::string& failure);
  void note_disk();
  void note_faults();

  const StateFolder* folder_;
  std::function<Inventory()> find_gpus_;
  Note note_;
  const Certificate* certificate_ = nullptr;
  EventLoop loop_;
  std::unique_ptr<Host> host_;
  HttpServer http_;
  bool disk_was_full_ = false;
  std::set<std::size_t> failed_gpus_;  // that the operator has been told of
};

}  // namespace allot
