#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>

#include "os/event_loop.hpp"

namespace allot::kube {

inline constexpr const char* merge_patch = "application/merge-patch+json";
inline constexpr const char* strategic_patch = "application/strategic-merge-patch+json";

struct Call {
  std::string method = "GET";
  std::string path;  // with its query
  std::string body;
  const char* content_type = "application/json";
  // It is sent only while no other call waits: conditions, Events and statuses.
  bool leisurely = false;
};

struct Reply {
  int status = 0;    // zero if there was no answer, and the call may or may not have had effect
  std::string body;  // or why there was no answer

  bool ok() const { return status >= 200 && status < 300; }
  // What went wrong, in the API server's words.
  std::string message() const;
};

// Calls the API server without ever blocking the loop.
class Client {
 public:
  using Then = std::function<void(const Reply&)>;

  // `kubeconfig` is a path. If it is empty: $KUBECONFIG, the pod's own credentials, ~/.kube/config.
  // Throws InputError if there are no usable credentials.
  Client(EventLoop& loop, const std::string& kubeconfig);
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client();

  // `then` runs once, from the loop and never from inside `send`. A call that the server turned
  // away unread, for its load or for an expired token, is sent again first.
  void send(Call call, Then then);
  // Calls that have yet to be answered.
  std::size_t pending() const;

  // The pod's own namespace, else the kubeconfig's, else "default".
  const std::string& home() const;
  const std::string& server() const;
};

}  // namespace allot::kube
