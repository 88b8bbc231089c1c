#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "api/handlers.hpp"
#include "api/privacy.hpp"
#include "os/users.hpp"
#include "spec/units.hpp"

namespace allot::handlers {
namespace {

Json token_view(const Token& token) {
  return {{"id", token.id},
          {"user", token.user},
          {"name", text_or_null(token.name)},
          {"created_at", format_date_time(token.created)},
          {"expires_at", token.expires ? Json(format_date_time(*token.expires)) : Json()},
          {"expired", token.expired()}};
}

uid_t user_for(const Value* named, const Caller& caller) {
  if (named == nullptr) return caller.account.uid;
  const std::optional<uid_t> uid = uid_named(read_name(*named));
  if (!uid) named->fail("is not a user of this machine");
  // Whoever has seen a token can run any command as its user, which only root could do anyway.
  if (*uid != caller.account.uid && caller.account.uid != 0)
    throw Forbidden("only root may make a token for another user, since it runs jobs as that user");
  return *uid;
}

}  // namespace

Answer create_token(Host& host, const Request& request) {
  if (!request.local) throw Forbidden("a token cannot make another; log in to the server for that");
  const Value body = body_of(request);
  body.check_keys({"user", "name", "expires"});
  const uid_t uid = user_for(stated(body, "user"), request.caller);
  const Value* name = stated(body, "name");
  std::optional<Millis> lifetime;
  if (const Value* expires = stated(body, "expires")) {
    lifetime = read_optional_duration(*expires);
    if (lifetime == Millis{}) expires->fail("must be above zero; for no expiry use none");
  }
  host.site().logbook.headroom().require(0);
  const Tokens::Made made =
      host.tokens().create(uid, name ? read_name(*name) : "", lifetime, request.caller.name);
  Json view = token_view(made.token);
  view["token"] = made.secret;
  return json_response(view, 201);
}

Answer list_tokens(Host& host, const Request& request) {
  const Viewer viewer(host, request.caller);
  Json list = Json::array();
  for (const auto& [id, token] : host.tokens().all()) {
    if (viewer.acts_for(token.uid)) list.push_back(token_view(token));
  }
  return json_response(list);
}

Answer revoke_token(Host& host, const Request& request, TokenId id) {
  const auto found = host.tokens().all().find(id);
  if (found == host.tokens().all().end())
    return error_response(404, fmt::format("there is no token {}, or it is revoked", id));
  if (!Viewer(host, request.caller).acts_for(found->second.uid))
    throw Forbidden(fmt::format("only its user and administrators may revoke token {}", id));
  host.tokens().revoke(id, request.caller.name);
  return json_response({{"id", id}});
}

}  // namespace allot::handlers
