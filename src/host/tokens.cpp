#include "host/tokens.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "journal/event.hpp"
#include "os/crypto.hpp"
#include "os/users.hpp"
#include "spec/limits.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

constexpr const char* tokens_key = "tokens";

// Nothing if the uid has no entry. The server's own user needs none, as in a container.
std::optional<Caller> caller_for(uid_t uid) {
  if (const std::optional<User> user = find_user(uid)) return Caller{user->account(), user->name};
  if (uid == geteuid()) return Caller{own_account(), user_name(uid)};
  return std::nullopt;
}

}  // namespace

bool Token::expired() const { return expires && *expires <= Millis{wall_clock_ms()}; }

Tokens::Tokens(Logbook& logbook) : logbook_(&logbook) {
  const Json kept = logbook.kept(tokens_key);
  if (kept.is_null()) return;
  last_id_ = kept.at("last_id");
  for (const Json& one : kept.at("list")) {
    const Token token{one.at("id"),           one.at("uid"),
                      one.at("user"),         one.at("name"),
                      {one.at("created_ms")}, millis_from_json(one.at("expires_ms")),
                      one.at("sha256")};
    tokens_.emplace(token.id, token);
  }
}

Tokens::Made Tokens::create(uid_t uid, std::string name, std::optional<Millis> lifetime,
                            const std::string& actor) {
  const std::optional<Caller> user = caller_for(uid);
  if (!user) {
    throw InputError(fmt::format(
        "uid {} is not in the user database, from which a token's jobs take their groups", uid));
  }
  const auto is_theirs = [&](const auto& entry) { return entry.second.uid == uid; };
  const auto at_limit = [&] {
    return std::ranges::count_if(tokens_, is_theirs) >= limits::user_tokens;
  };
  // Each link to the dashboard leaves an expired one behind.
  if (at_limit())
    std::erase_if(tokens_,
                  [&](const auto& entry) { return is_theirs(entry) && entry.second.expired(); });
  if (at_limit()) {
    throw InputError(fmt::format("{} has {} tokens, which is the limit; revoke one", user->name,
                                 limits::user_tokens));
  }
  const std::string secret = "allot_" + random_hex(32);
  const Millis now{wall_clock_ms()};
  Token token{++last_id_, uid, user->name, std::move(name), now, {}, sha256_hex(secret)};
  if (lifetime) token.expires = now + *lifetime;
  tokens_.emplace(token.id, token);
  journal("token", token, actor);
  return {token, secret};
}

void Tokens::revoke(TokenId id, const std::string& actor) {
  const Token token = tokens_.at(id);
  tokens_.erase(id);
  journal("revoke", token, actor);
}

Caller Tokens::bearer_of(const std::string& secret) const {
  // How long a comparison of hashes takes says nothing of a secret.
  const std::string hash = sha256_hex(secret);
  const auto found =
      std::ranges::find_if(tokens_, [&](const auto& entry) { return entry.second.hash == hash; });
  if (found == tokens_.end()) throw Forbidden("the token is unknown, or was revoked");
  const Token& token = found->second;
  if (token.expired())
    throw Forbidden("the token expired at " + format_date_time(token.expires.value_or(Millis{})));
  // A uid may since have been given to someone else.
  std::optional<Caller> caller = caller_for(token.uid);
  if (!caller || caller->name != token.user)
    throw Forbidden("the token's user, " + token.user + ", is no longer a user of this machine");
  caller->token = token.id;
  return *caller;
}

bool Tokens::is_valid(TokenId id) const {
  const auto found = tokens_.find(id);
  return found != tokens_.end() && !found->second.expired();
}

void Tokens::journal(const char* event, const Token& token, const std::string& actor) {
  logbook_->record(plain_event(logbook_->clock(), event), actor,
                   {{"token", token.id}, {"user", token.user}, {"uid", token.uid}});
  Json list = Json::array();
  for (const auto& [id, one] : tokens_) {
    list.push_back({{"id", id},
                    {"uid", one.uid},
                    {"user", one.user},
                    {"name", one.name},
                    {"created_ms", one.created.value},
                    {"expires_ms", millis_to_json(one.expires)},
                    {"sha256", one.hash}});
  }
  logbook_->keep(tokens_key, {{"last_id", last_id_}, {"list", list}});
}

}  // namespace allot
