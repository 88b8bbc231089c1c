#include "kube/client/transfer.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include <algorithm>

#include "os/curl.hpp"
#include "os/http_client.hpp"

namespace allot::kube {
namespace {

constexpr long connect_timeout_ms = 10'000;
constexpr long keepalive_s = 10;
constexpr unsigned unacknowledged_ms = 25'000;
constexpr long list_buffer_bytes = 128 << 10;

// Without this, the kernel tries a vanished peer for a quarter of an hour.
int limit_silence(void* /*context*/, curl_socket_t socket, curlsocktype /*purpose*/) {
  setsockopt(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, &unacknowledged_ms, sizeof unacknowledged_ms);
  return CURL_SOCKOPT_OK;
}

void set_blob(CURL* handle, CURLoption option, const std::string& bytes) {
  curl_blob blob{const_cast<char*>(bytes.data()), bytes.size(), CURL_BLOB_COPY};
  if (!bytes.empty() && curl().easy_setopt(handle, option, &blob) != CURLE_OK)
    throw std::runtime_error("Kubernetes needs libcurl 7.77 or later, built with OpenSSL");
}

void set_tls(CURL* handle, const Address& address, const Proof& proof) {
  const auto set = curl().easy_setopt;
  if (!address.authorities.empty() || address.insecure) {
    set(handle, CURLOPT_CAINFO, nullptr);
    set(handle, CURLOPT_CAPATH, nullptr);
  }
  if (address.insecure) {
    set(handle, CURLOPT_SSL_VERIFYPEER, 0L);
    set(handle, CURLOPT_SSL_VERIFYHOST, 0L);
  }
  set_blob(handle, CURLOPT_CAINFO_BLOB, address.authorities);
  set_blob(handle, CURLOPT_SSLCERT_BLOB, proof.certificate);
  set_blob(handle, CURLOPT_SSLKEY_BLOB, proof.key);
}

void set_connection(CURL* handle, const Route& route) {
  const auto set = curl().easy_setopt;
  set(handle, CURLOPT_NOSIGNAL, 1L);
  set(handle, CURLOPT_HTTP_VERSION, static_cast<long>(CURL_HTTP_VERSION_2TLS));
  if (route.base.starts_with("https://")) set(handle, CURLOPT_PIPEWAIT, 1L);
  set(handle, CURLOPT_CONNECTTIMEOUT_MS, connect_timeout_ms);
  set(handle, CURLOPT_TCP_KEEPALIVE, 1L);
  set(handle, CURLOPT_TCP_KEEPIDLE, keepalive_s);
  set(handle, CURLOPT_TCP_KEEPINTVL, keepalive_s);
  set(handle, CURLOPT_SOCKOPTFUNCTION, limit_silence);
  set(handle, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  if (route.direct || !route.address.proxy.empty()) {
    set(handle, CURLOPT_PROXY, route.address.proxy.c_str());
    set(handle, CURLOPT_NOPROXY, "");
  }
}

}  // namespace

Route::Route(Address given)
    : address(std::move(given)), base(address.server), direct(is_loopback_url(base)) {
  if (address.server_name.empty()) return;
  const std::string port = url_part(base, CURLUPART_PORT);
  host = url_part(base, CURLUPART_HOST) + ":" + port;
  connect_to = "::" + host;
  base = url_part(base, CURLUPART_SCHEME) + "://" + address.server_name + ":" + port +
         url_part(base, CURLUPART_PATH);
  if (base.ends_with('/')) base.pop_back();
}

Transfer::Transfer(const Route& route, const Proof& proof, const Call& call)
    : route_(&route), handle_(curl().easy_init()), detail_(CURL_ERROR_SIZE, '\0') {
  if (handle_ == nullptr) throw std::runtime_error("libcurl could not start");
  const auto set = curl().easy_setopt;
  set_connection(handle_, route);
  set_tls(handle_, route.address, proof);
  set_headers(route, proof, call);
  if (!route.connect_to.empty()) {
    connect_to_ = curl().slist_append(nullptr, route.connect_to.c_str());
    set(handle_, CURLOPT_CONNECT_TO, connect_to_);
  }
  set(handle_, CURLOPT_URL, (route.base + call.path).c_str());
  set(handle_, CURLOPT_TIMEOUT_MS, static_cast<long>(call.timeout_ms));
  set(handle_, CURLOPT_ERRORBUFFER, detail_.data());
  set(handle_, CURLOPT_HEADERFUNCTION, on_header);
  set(handle_, CURLOPT_HEADERDATA, this);
  set(handle_, CURLOPT_WRITEFUNCTION, on_body);
  set(handle_, CURLOPT_WRITEDATA, this);
  if (call.lane == Lane::watches) set(handle_, CURLOPT_BUFFERSIZE, list_buffer_bytes);
  if (call.method == "GET") return;
  set(handle_, CURLOPT_CUSTOMREQUEST, call.method.c_str());
  set(handle_, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(call.body.size()));
  set(handle_, CURLOPT_POSTFIELDS, call.body.data());
}

Transfer::~Transfer() {
  curl().easy_cleanup(handle_);
  curl().slist_free_all(headers_);
  curl().slist_free_all(connect_to_);
}

void Transfer::set_headers(const Route& route, const Proof& proof, const Call& call) {
  const auto add = [this](const std::string& header) {
    headers_ = curl().slist_append(headers_, header.c_str());
  };
  add("User-Agent: allot");
  add(std::string("Accept: ") + call.accept);
  if (!route.host.empty()) add("Host: " + route.host);
  if (!proof.token.empty()) add("Authorization: Bearer " + proof.token);
  if (call.method != "GET") {
    add(std::string("Content-Type: ") + call.content_type);
    add("Expect:");
  }
  curl().easy_setopt(handle_, CURLOPT_HTTPHEADER, headers_);
}

std::size_t Transfer::on_header(char* /*bytes*/, std::size_t /*one*/, std::size_t size,
                                void* self) {
  static_cast<Transfer*>(self)->news_ = true;
  return size;
}

std::size_t Transfer::on_body(char* bytes, std::size_t /*one*/, std::size_t size, void* self) {
  auto& transfer = *static_cast<Transfer*>(self);
  transfer.news_ = true;
  transfer.bytes_.append(bytes, size);
  return size;
}

int Transfer::status() const {
  long status = 0;
  curl().easy_getinfo(handle_, CURLINFO_RESPONSE_CODE, &status);
  return static_cast<int>(status);
}

bool Transfer::accepted() const { return status() == 200; }

Reply Transfer::finish(int result) {
  // The API server closes the connection on a 401, at times before its body has come.
  if (result != CURLE_OK && status() == 401) return {401, "Unauthorized"};
  if (result != CURLE_OK) {
    const char* cause =
        detail_[0] != '\0' ? detail_.data() : curl().easy_strerror(static_cast<CURLcode>(result));
    return {.body = "no answer from " + route_->address.server + ": " + cause};
  }
  curl_off_t retry_after_s = 0;
  curl().easy_getinfo(handle_, CURLINFO_RETRY_AFTER, &retry_after_s);
  return {status(), take_bytes(), std::clamp<std::int64_t>(retry_after_s, 0, 3600) * 1000};
}

}  // namespace allot::kube
