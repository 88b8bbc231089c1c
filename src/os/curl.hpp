#pragma once

#include <curl/curl.h>

#include <memory>
#include <string>

#include "os/shared_library.hpp"

namespace allot {

// libcurl's functions. Include this only from source files.
struct Curl {
  explicit Curl(SharedLibrary library) : file(library) { global_init(CURL_GLOBAL_DEFAULT); }

  SharedLibrary file;
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member of that name
#define ALLOT_LOAD(f) decltype(&curl_##f) f = file.symbol<decltype(curl_##f)>("curl_" #f)
  ALLOT_LOAD(global_init);
  ALLOT_LOAD(easy_init);
  ALLOT_LOAD(easy_setopt);
  ALLOT_LOAD(easy_perform);
  ALLOT_LOAD(easy_getinfo);
  ALLOT_LOAD(easy_strerror);
  ALLOT_LOAD(easy_cleanup);
  ALLOT_LOAD(multi_init);
  ALLOT_LOAD(multi_setopt);
  ALLOT_LOAD(multi_add_handle);
  ALLOT_LOAD(multi_remove_handle);
  ALLOT_LOAD(multi_socket_action);
  ALLOT_LOAD(multi_info_read);
  ALLOT_LOAD(multi_cleanup);
  ALLOT_LOAD(slist_append);
  ALLOT_LOAD(slist_free_all);
  ALLOT_LOAD(url);
  ALLOT_LOAD(url_set);
  ALLOT_LOAD(url_get);
  ALLOT_LOAD(url_cleanup);
  ALLOT_LOAD(free);
#undef ALLOT_LOAD
};

// Loads it at the first call: linking it would add 8 ms to every command. Throws if it is absent.
const Curl& curl();

template <class Handle>
using CurlOwned = std::unique_ptr<Handle, void (*)(Handle*)>;

// As libcurl itself reads it, so that a check and the request cannot disagree. A port that is left
// out is the scheme's. Throws if it is not a URL.
std::string url_part(const std::string& url, CURLUPart which);

}  // namespace allot
