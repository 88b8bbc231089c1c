#pragma once

#include <string>
#include <utility>

#include "kube/client/access.hpp"
#include "kube/client/call.hpp"

struct curl_slist;  // NOLINT(readability-identifier-naming): libcurl's

namespace allot::kube {

// An address in libcurl's terms.
struct Route {
  explicit Route(Address given);

  Address address;
  std::string base;        // of each URL; it bears the name that the certificate must
  std::string connect_to;  // where that name leads, if it is not the server's own
  std::string host;        // the header, in that case
  bool direct = false;     // whatever proxy the environment names
};

// One request as libcurl carries it. What arrives is only kept, so that nobody's callback runs
// inside libcurl.
class Transfer {
 public:
  // The route and the call must outlive it.
  Transfer(const Route& route, const Proof& proof, const Call& call);
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  ~Transfer();

  void* handle() const { return handle_; }
  // Whether anything has arrived since this was last asked.
  bool take_news() { return std::exchange(news_, false); }
  // Whether the server has begun a successful reply.
  bool accepted() const;
  std::string take_bytes() { return std::exchange(bytes_, {}); }
  // `result` is libcurl's.
  Reply finish(int result);

 private:
  static std::size_t on_header(char* bytes, std::size_t one, std::size_t size, void* self);
  static std::size_t on_body(char* bytes, std::size_t one, std::size_t size, void* self);

  void set_headers(const Route& route, const Proof& proof, const Call& call);
  int status() const;

  const Route* route_;
  void* handle_;
  curl_slist* headers_ = nullptr;
  curl_slist* connect_to_ = nullptr;
  std::string bytes_;
  std::string detail_;
  bool news_ = false;
};

}  // namespace allot::kube
