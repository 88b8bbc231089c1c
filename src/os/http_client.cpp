#include "os/http_client.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "os/curl.hpp"
#include "os/tcp_socket.hpp"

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
  if (call.direct || is_loopback_url(call.url)) set(handle, CURLOPT_PROXY, "");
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

// One call under way. libcurl points into it, and into the call.
class Exchange {
 public:
  explicit Exchange(const HttpCall& call) : download_{.most = call.most_bytes} {
    const std::string scheme = url_part(call.url, CURLUPART_SCHEME);
    if (scheme != "http" && scheme != "https")
      throw std::runtime_error(call.url + " is neither an http:// nor an https:// URL");
    for (const std::string& header : call.headers)
      headers_.reset(curl().slist_append(headers_.release(), header.c_str()));
    if (!handle_) throw std::runtime_error("libcurl could not start");
    describe(handle(), call);
    curl().easy_setopt(handle(), CURLOPT_HTTPHEADER, headers_.get());
    curl().easy_setopt(handle(), CURLOPT_WRITEFUNCTION, keep);
    curl().easy_setopt(handle(), CURLOPT_WRITEDATA, &download_);
    curl().easy_setopt(handle(), CURLOPT_ERRORBUFFER, detail_.data());
  }

  CURL* handle() const { return handle_.get(); }

  // Empty if there is a reply.
  std::string failure(CURLcode result) const {
    if (result == CURLE_OK || download_.cut) return "";
    return detail_[0] != '\0' ? detail_.data() : curl().easy_strerror(result);
  }

  HttpReply take_reply() {
    long status = 0;
    curl().easy_getinfo(handle(), CURLINFO_RESPONSE_CODE, &status);
    return {static_cast<int>(status), std::move(download_.bytes)};
  }

 private:
  CurlOwned<curl_slist> headers_{nullptr, curl().slist_free_all};
  Download download_;
  std::array<char, CURL_ERROR_SIZE> detail_{};
  CurlOwned<CURL> handle_{curl().easy_init(), curl().easy_cleanup};
};

class Batch {
 public:
  explicit Batch(const OnReply& on_reply) : on_reply_(&on_reply) {
    if (!multi_) throw std::runtime_error("libcurl could not start");
  }

  std::size_t size() const { return under_way_.size(); }

  void add(const HttpCall& call, std::size_t index) {
    try {
      auto exchange = std::make_unique<Exchange>(call);
      CURL* handle = exchange->handle();
      // An idle connection to each of a thousand hosts would use up the descriptors.
      curl().easy_setopt(handle, CURLOPT_FORBID_REUSE, 1L);
      if (curl().multi_add_handle(multi_.get(), handle) != CURLM_OK)
        throw std::runtime_error("libcurl could not start");
      under_way_[handle] = {index, std::move(exchange)};
    } catch (const std::runtime_error& error) {
      (*on_reply_)(index, {}, error.what());
    }
  }

  void advance() {
    constexpr int longest_wait_ms = 1000;
    int count = 0;
    if (poll_(multi_.get(), nullptr, 0, longest_wait_ms, nullptr) != CURLM_OK ||
        perform_(multi_.get(), &count) != CURLM_OK)
      throw std::runtime_error("libcurl could not go on");
    while (const CURLMsg* message = curl().multi_info_read(multi_.get(), &count)) {
      const CURLcode result = message->data.result;
      const auto [index, exchange] = std::move(under_way_.extract(message->easy_handle).mapped());
      curl().multi_remove_handle(multi_.get(), exchange->handle());
      (*on_reply_)(index, exchange->take_reply(), exchange->failure(result));
    }
  }

 private:
  const OnReply* on_reply_;
  // Looked for only here, so that one request works with an older libcurl too.
  decltype(&curl_multi_poll) poll_ =
      curl().file.symbol<decltype(curl_multi_poll)>("curl_multi_poll");
  decltype(&curl_multi_perform) perform_ =
      curl().file.symbol<decltype(curl_multi_perform)>("curl_multi_perform");
  std::unique_ptr<CURLM, CURLMcode (*)(CURLM*)> multi_{curl().multi_init(), curl().multi_cleanup};
  std::map<CURL*, std::pair<std::size_t, std::unique_ptr<Exchange>>> under_way_;
};

}  // namespace

HttpReply http_request(const HttpCall& call) {
  Exchange exchange(call);
  const CURLcode result = curl().easy_perform(exchange.handle());
  const std::string cause = exchange.failure(result);
  if (cause.empty()) return exchange.take_reply();
  if (may_pass(result)) throw NoAnswer(cause);
  throw std::runtime_error(cause);
}

void http_requests(const std::vector<HttpCall>& calls, std::size_t at_once,
                   const std::function<bool()>& go_on, const OnReply& on_reply) {
  Batch batch(on_reply);
  for (std::size_t next = 0;; batch.advance()) {
    for (; next < calls.size() && batch.size() < at_once && go_on(); ++next)
      batch.add(calls[next], next);
    if (batch.size() == 0) return;
  }
}

bool is_loopback_url(const std::string& url) {
  return is_loopback_host(url_part(url, CURLUPART_HOST));
}

}  // namespace allot
