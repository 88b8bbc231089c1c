#include "kube/client/reviewer.hpp"

#include <nlohmann/json.hpp>

#include "kube/base/field.hpp"
#include "os/crypto.hpp"
#include "os/process.hpp"

namespace allot::kube {
namespace {

using Kind = Reviewer::Verdict::Kind;

constexpr const char* token_reviews = "/apis/authentication.k8s.io/v1/tokenreviews";
constexpr const char* access_reviews = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
constexpr std::int64_t keep_ms = 10'000;
// Anyone who reaches the port can make up tokens.
constexpr std::size_t most_reviews = 10'000;
constexpr std::size_t most_token_bytes = 16 << 10;

Json access_spec(Field user, const Json& attributes) {
  Json spec{{"resourceAttributes", attributes}, {"user", user["username"].text()}};
  for (const char* key : {"uid", "groups", "extra"}) {
    if (user[key].present()) spec[key] = user[key].json();
  }
  return spec;
}

Reviewer::Verdict access_verdict(const Reply& reply, Reviewer::Verdict of) {
  if (!reply.ok()) return {Kind::no_answer, of.user, reply.message()};
  of.kind = Document(reply.body)["status"]["allowed"].flag() ? Kind::allowed : Kind::denied;
  return of;
}

}  // namespace

void Reviewer::may_list_pods(const std::string& token, const std::string& space,
                             std::function<void(const Verdict&)> then) {
  may(token, {{"verb", "list"}, {"resource", "pods"}, {"namespace", space}}, std::move(then));
}

void Reviewer::may_patch_nodes(const std::string& token, std::function<void(const Verdict&)> then) {
  may(token, {{"verb", "patch"}, {"resource", "nodes"}}, std::move(then));
}

void Reviewer::may(const std::string& token, const Json& attributes,
                   std::function<void(const Verdict&)> then) {
  if (token.empty() || token.size() > most_token_bytes) {
    then({Kind::bad_token});
    return;
  }
  const auto on_identity = [this, attributes, then = std::move(then)](const Reply& reply) {
    const Document answer(reply.body);
    const Field user = answer["status"]["user"];
    if (!reply.ok()) {
      then({Kind::no_answer, "", reply.message()});
    } else if (!answer["status"]["authenticated"].flag()) {
      then({Kind::bad_token});
    } else {
      const Verdict bearer{.user = user["username"].text(), .groups = user["groups"].texts()};
      review(access_reviews, access_spec(user, attributes),
             [then, bearer](const Reply& access) { then(access_verdict(access, bearer)); });
    }
  };
  review(token_reviews, {{"token", token}}, on_identity);
}

void Reviewer::review(const char* path, const Json& spec, Client::Then then) {
  forget_stale();
  const std::string body = dump({{"spec", spec}});
  const std::string key = sha256_hex(body);
  if (!reviews_.contains(key) && reviews_.size() >= most_reviews) {
    then({.body = "too many tokens are being checked; try again shortly"});
    return;
  }
  Review& entry = reviews_[key];
  if (entry.reply && uptime_ms() < entry.stale_ms) {
    then(Reply(*entry.reply));  // a copy: `then` may ask more, and so have this one forgotten
    return;
  }
  entry.reply.reset();
  entry.waiting.push_back(std::move(then));
  if (entry.waiting.size() > 1) return;
  entry.ticket = client_->start(
      {.method = "POST", .path = path, .body = body, .lane = Lane::reviews, .timeout_ms = 10'000},
      [this, key](const Reply& reply) { on_reply(key, reply); });
}

void Reviewer::on_reply(const std::string& key, const Reply& reply) {
  Review& entry = reviews_.at(key);
  const std::vector<Client::Then> waiting = std::exchange(entry.waiting, {});
  if (reply.ok()) {
    // The rest repeats the question, token and all.
    entry.reply = {reply.status, dump({{"status", Document(reply.body)["status"].json()}})};
    entry.stale_ms = uptime_ms() + keep_ms;
  } else {
    reviews_.erase(key);
  }
  const std::weak_ptr<bool> alive = alive_;
  for (const Client::Then& then : waiting) {
    if (!alive.expired()) then(reply);
  }
}

void Reviewer::forget_stale() {
  const std::int64_t now = uptime_ms();
  if (now < next_sweep_ms_) return;
  next_sweep_ms_ = now + 1000;
  std::erase_if(reviews_, [&](const auto& entry) {
    return entry.second.reply.has_value() && entry.second.stale_ms <= now;
  });
}

}  // namespace allot::kube
