#pragma once

#include <optional>
#include <string>

#include "api/http.hpp"
#include "os/event_loop.hpp"

namespace allot {

// A part of a file, of at most 1 MiB: from an offset, or its last bytes.
struct Excerpt {
  std::int64_t offset = 0;
  std::optional<std::int64_t> tail;
};

// Throws std::system_error.
std::string read_excerpt(int file, const Excerpt& excerpt);

// A file that a user has named. The server never opens it: a child does, with that user's rights.
struct OutputFile {
  std::string path;
  Account owner;
  Excerpt excerpt;
  std::string description;  // "the output of job 1 went to ...", to begin a refusal
  bool may_be_absent = false;
};

// Starts the child, and has the loop `reply` with its result or, after a while, without.
std::unique_ptr<Errand> start_reading(EventLoop& loop, OutputFile file,
                                      std::function<void(Response)> reply);

// The child, `allot read-output`.
void read_for_server();

}  // namespace allot
