#include "os/http_client.hpp"

#include <arpa/inet.h>
#include <strings.h>

#include <algorithm>
#include <array>

#include "os/curl.hpp"

namespace allot {
namespace {

constexpr long connect_timeout_ms = 15'000;

struct Download {
  std::string bytes;
  std::size_t most = 0;
  bool cut = false;
};

std::size_t keep(char* bytes, std::size_t /*one*/, std::size_t size, void* context) {
  auto& download = *static_cast<Download*>(context);
  const std::size_t taken = std::min(size, download.most - download.bytes.size());
  download.bytes.append(bytes, taken);
  download.cut = taken < size;
  return taken;
}

void describe(CURL* handle, const HttpCall& call) {
  const auto set = curl().easy_setopt;
  set(handle, CURLOPT_URL, call.url.c_str());
  set(handle, CURLOPT_NOSIGNAL, 1L);
  set(handle, CURLOPT_TIMEOUT_MS, static_cast<long>(call.timeout_ms));
  set(handle, CURLOPT_CONNECTTIMEOUT_MS, connect_timeout_ms);
  set(handle, CURLOPT_TCP_KEEPALIVE, 1L);  // a wait may be silent for days
  if (is_loopback_url(call.url)) set(handle, CURLOPT_PROXY, "");
  if (!call.ca_file.empty()) set(handle, CURLOPT_CAINFO, call.ca_file.c_str());
  if (!call.verify_certificate) {
    set(handle, CURLOPT_SSL_VERIFYPEER, 0L);
    set(handle, CURLOPT_SSL_VERIFYHOST, 0L);
  }
  if (call.method == "GET") return;
  set(handle, CURLOPT_CUSTOMREQUEST, call.method.c_str());
  set(handle, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(call.body.size()));
  set(handle, CURLOPT_POSTFIELDS, call.body.data());
}

bool may_pass(CURLcode failure) {
  constexpr std::array passing{CURLE_COULDNT_CONNECT, CURLE_OPERATION_TIMEDOUT, CURLE_GOT_NOTHING,
                               CURLE_SEND_ERROR,      CURLE_RECV_ERROR,         CURLE_PARTIAL_FILE};
  return std::ranges::count(passing, failure) > 0;
}

}  // namespace

HttpReply http_request(const HttpCall& call) {
  const std::string scheme = url_part(call.url, CURLUPART_SCHEME);
  if (scheme != "http" && scheme != "https")
    throw std::runtime_error(call.url + " is neither an http:// nor an https:// URL");
  CurlOwned<curl_slist> headers(nullptr, curl().slist_free_all);
  for (const std::string& header : call.headers)
    headers.reset(curl().slist_append(headers.release(), header.c_str()));
  Download download{.most = call.most_bytes};
  std::array<char, CURL_ERROR_SIZE> detail{};

  const CurlOwned<CURL> handle(curl().easy_init(), curl().easy_cleanup);
  if (!handle) throw std::runtime_error("libcurl could not start");
  describe(handle.get(), call);
  curl().easy_setopt(handle.get(), CURLOPT_HTTPHEADER, headers.get());
  curl().easy_setopt(handle.get(), CURLOPT_WRITEFUNCTION, keep);
  curl().easy_setopt(handle.get(), CURLOPT_WRITEDATA, &download);
  curl().easy_setopt(handle.get(), CURLOPT_ERRORBUFFER, detail.data());
  if (const CURLcode result = curl().easy_perform(handle.get());
      result != CURLE_OK && !download.cut) {
    const std::string cause = detail[0] != '\0' ? detail.data() : curl().easy_strerror(result);
    if (may_pass(result)) throw NoAnswer(cause);
    throw std::runtime_error(cause);
  }
  long status = 0;
  curl().easy_getinfo(handle.get(), CURLINFO_RESPONSE_CODE, &status);
  return {static_cast<int>(status), std::move(download.bytes)};
}

bool is_loopback_url(const std::string& url) {
  return is_loopback_host(url_part(url, CURLUPART_HOST));
}

bool is_loopback_host(std::string host) {
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (in_addr v4{}; inet_pton(AF_INET, host.c_str(), &v4) == 1)
    return ntohl(v4.s_addr) >> 24 == IN_LOOPBACKNET;
  if (in6_addr v6{}; inet_pton(AF_INET6, host.c_str(), &v6) == 1)
    return std::ranges::equal(v6.s6_addr, in6addr_loopback.s6_addr);
  return strcasecmp(host.c_str(), "localhost") == 0;
}

}  // namespace allot
