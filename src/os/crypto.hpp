#pragma once

#include <memory>
#include <string>
#include <string_view>

struct gnutls_x509_crt_int;

// Through GnuTLS, which the server has for libmicrohttpd's sake, and no other command loads.
namespace allot {

// Both in hexadecimal. The first is from the kernel, and loads nothing.
std::string random_hex(std::size_t bytes);
std::string sha256_hex(std::string_view bytes);

// A server's certificate chain and its private key, as PEM.
class Certificate {
 public:
  // Throws std::runtime_error unless they are well-formed and belong together.
  Certificate(std::string chain, std::string key);

  const std::string& chain() const { return chain_; }
  const std::string& key() const { return key_; }
  // Whether it is for a host of this name or address.
  bool names(const std::string& host) const;

 private:
  std::string chain_;
  std::string key_;
  std::shared_ptr<gnutls_x509_crt_int> leaf_;
};

}  // namespace allot
