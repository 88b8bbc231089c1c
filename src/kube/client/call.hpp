#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace allot::kube {

inline constexpr const char* merge_patch = "application/merge-patch+json";
inline constexpr const char* strategic_patch = "application/strategic-merge-patch+json";

// Each has its own connection and its own queue, so that none waits for another.
enum class Lane { common, watches, lease, reviews };

struct Call {
  std::string method = "GET";
  std::string path;  // with its query
  std::string body;
  const char* content_type = "application/json";
  // It is sent only while no other call waits: conditions, Events and statuses.
  bool leisurely = false;

  Lane lane = Lane::common;
  const char* accept = "application/json";
  std::int64_t timeout_ms = 30'000;  // from when it is sent
  // If set, it gets a successful reply's body as that arrives. The first piece may be empty.
  std::function<void(std::string_view)> on_bytes;
};

struct Reply {
  int status = 0;    // zero if there was no answer, and the call may or may not have had effect
  std::string body;  // or why there was no answer
  std::int64_t retry_after_ms = 0;

  bool ok() const { return status >= 200 && status < 300; }
  // What went wrong, in the API server's words.
  std::string message() const;
};

// The text as one part of a path, or one value in a query.
std::string url_encoded(std::string_view text);

}  // namespace allot::kube
