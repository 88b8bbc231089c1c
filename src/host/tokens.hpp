#pragma once

#include <map>
#include <optional>
#include <string>

#include "host/caller.hpp"
#include "host/logbook.hpp"

namespace allot {

struct Token {
  TokenId id = 0;
  uid_t uid = 0;
  std::string user;
  std::string name;  // what it is for
  Millis created;    // both since 1970
  std::optional<Millis> expires;
  std::string hash;

  bool expired() const;
};

// The tokens that are not revoked. Only the SHA-256 of a secret is kept; a secret is 256 random
// bits, so there is nothing to guess and no need for a slow hash.
class Tokens {
 public:
  explicit Tokens(Logbook& logbook);

  const std::map<TokenId, Token>& all() const { return tokens_; }

  struct Made {
    Token token;
    std::string secret;
  };
  // Throws InputError if the user is not in the user database, or has too many.
  Made create(uid_t uid, std::string name, std::optional<Millis> lifetime,
              const std::string& actor);
  // REQUIRES: there is one.
  void revoke(TokenId id, const std::string& actor);

  // Who has this secret, with the groups that they have now. Throws Forbidden.
  Caller bearer_of(const std::string& secret) const;
  bool is_valid(TokenId id) const;

 private:
  void journal(const char* event, const Token& token, const std::string& actor);

  Logbook* logbook_;
  std::map<TokenId, Token> tokens_;
  TokenId last_id_ = 0;
};

}  // namespace allot
