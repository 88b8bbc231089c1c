#include "os/curl.hpp"

namespace allot {
namespace {

SharedLibrary open_curl() {
  try {
    return SharedLibrary("libcurl.so.4");
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(std::string("URLs need libcurl (the package libcurl4): ") +
                             error.what());
  }
}

}  // namespace

const Curl& curl() {
  static const Curl library(open_curl());
  return library;
}

std::string url_part(const std::string& url, CURLUPart which) {
  const CurlOwned<CURLU> parsed(curl().url(), curl().url_cleanup);
  char* part = nullptr;
  if (curl().url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0) != CURLUE_OK ||
      curl().url_get(parsed.get(), which, &part, CURLU_DEFAULT_PORT) != CURLUE_OK) {
    throw std::runtime_error(url + " is not a URL");
  }
  std::string text = part;
  curl().free(part);
  return text;
}

}  // namespace allot
