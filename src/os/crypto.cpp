#include "os/crypto.hpp"

#include <gnutls/crypto.h>
#include <gnutls/x509.h>
#include <sys/random.h>

#include "os/fd.hpp"
#include "os/shared_library.hpp"
#include "os/tcp_socket.hpp"

namespace allot {
namespace {

struct GnuTls {
  void check(int result) const {
    if (result < 0) throw std::runtime_error(strerror(result));
  }

  SharedLibrary file{"libgnutls.so.30"};
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member of that name
#define ALLOT_LOAD(f) decltype(&gnutls_##f) f = file.symbol<decltype(gnutls_##f)>("gnutls_" #f)
  ALLOT_LOAD(strerror);
  ALLOT_LOAD(hash_fast);
  ALLOT_LOAD(certificate_allocate_credentials);
  ALLOT_LOAD(certificate_free_credentials);
  ALLOT_LOAD(certificate_set_x509_key_mem);
  ALLOT_LOAD(certificate_get_crt_raw);
  ALLOT_LOAD(x509_crt_init);
  ALLOT_LOAD(x509_crt_deinit);
  ALLOT_LOAD(x509_crt_import);
  ALLOT_LOAD(x509_crt_check_hostname);
#undef ALLOT_LOAD
};

const GnuTls& gnutls() {
  static const GnuTls library;
  return library;
}

std::string hex(std::string_view bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text;
  for (const char byte : bytes) text += {digits[(byte >> 4) & 15], digits[byte & 15]};
  return text;
}

gnutls_datum_t datum_of(std::string& text) {
  return {reinterpret_cast<unsigned char*>(text.data()), static_cast<unsigned>(text.size())};
}

}  // namespace

std::string random_hex(std::size_t bytes) {
  std::string drawn(bytes, '\0');
  if (getrandom(drawn.data(), bytes, 0) != std::ssize(drawn)) throw_errno("getrandom");
  return hex(drawn);
}

std::string sha256_hex(std::string_view bytes) {
  std::string digest(32, '\0');
  gnutls().check(gnutls().hash_fast(GNUTLS_DIG_SHA256, bytes.data(), bytes.size(), digest.data()));
  return hex(digest);
}

Certificate::Certificate(std::string chain, std::string key)
    : chain_(std::move(chain)), key_(std::move(key)) {
  const GnuTls& tls = gnutls();
  gnutls_certificate_credentials_t pair = nullptr;
  tls.check(tls.certificate_allocate_credentials(&pair));
  const std::shared_ptr<gnutls_certificate_credentials_st> owned(pair,
                                                                 tls.certificate_free_credentials);
  const gnutls_datum_t chain_pem = datum_of(chain_);
  const gnutls_datum_t key_pem = datum_of(key_);
  tls.check(tls.certificate_set_x509_key_mem(pair, &chain_pem, &key_pem, GNUTLS_X509_FMT_PEM));

  gnutls_datum_t first{};
  tls.check(tls.certificate_get_crt_raw(pair, 0, 0, &first));
  gnutls_x509_crt_t leaf = nullptr;
  tls.check(tls.x509_crt_init(&leaf));
  leaf_.reset(leaf, tls.x509_crt_deinit);
  tls.check(tls.x509_crt_import(leaf, &first, GNUTLS_X509_FMT_DER));
}

bool Certificate::names(const std::string& host) const {
  return gnutls().x509_crt_check_hostname(leaf_.get(), without_brackets(host).c_str()) != 0;
}

}  // namespace allot
