#pragma once

#include <microhttpd.h>

#include "os/shared_library.hpp"

namespace allot {

// Loaded on demand: with GnuTLS behind it, it would add 2 ms to every other command.
struct Microhttpd {
  SharedLibrary file{"libmicrohttpd.so.12"};
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member of that name
#define ALLOT_LOAD(f) decltype(&MHD_##f) f = file.symbol<decltype(MHD_##f)>("MHD_" #f)
  ALLOT_LOAD(start_daemon);
  ALLOT_LOAD(stop_daemon);
  ALLOT_LOAD(run);
  ALLOT_LOAD(get_timeout);
  ALLOT_LOAD(get_daemon_info);
  ALLOT_LOAD(get_connection_info);
  ALLOT_LOAD(get_connection_values);
  ALLOT_LOAD(suspend_connection);
  ALLOT_LOAD(resume_connection);
  ALLOT_LOAD(create_response_from_buffer);
  ALLOT_LOAD(add_response_header);
  ALLOT_LOAD(queue_response);
  ALLOT_LOAD(destroy_response);
#undef ALLOT_LOAD
};

}  // namespace allot
