#include "kube/client/informer.hpp"

#include <algorithm>
#include <vector>

#include "kube/base/meta.hpp"
#include "kube/client/json_text.hpp"
#include "os/process.hpp"

namespace allot::kube {
namespace {

constexpr const char* page_size = "500";
constexpr std::int64_t list_timeout_ms = 70'000;  // the server gives up after a minute
constexpr std::int64_t first_pause_ms = 100;
constexpr std::int64_t longest_pause_ms = 2000;
constexpr std::int64_t look_again_ms = 15'000;
// An API server that is starting forbids what it will soon allow.
constexpr std::int64_t refusal_grace_ms = 15'000;

constexpr const char* metadata_list =
    "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";
constexpr const char* metadata_object =
    "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";

bool is_before(const std::string& version, const std::string& other) {
  const std::optional<std::int64_t> revision = revision_of(version);
  return revision && revision < revision_of(other);
}

// So that the informers do not all call at once.
std::int64_t scatter(const std::string& path, std::int64_t range) {
  return static_cast<std::int64_t>(std::hash<std::string>()(path) % 1000) * range / 1000;
}

}  // namespace

Informer::Informer(EventLoop& loop, Client& client, Source source, Handlers handlers)
    : client_(&client),
      source_(std::move(source)),
      handlers_(std::move(handlers)),
      timer_(loop, [this] { resume(); }) {
  resume();
}

void Informer::look_again() {
  if (!served_ && !looking_) timer_.set(looked_at_ms_ + 1000 - uptime_ms());
}

// A watch from a version that the server has yet to reach, as after etcd is restored, would only be
// silent. So the server's version is checked first.
void Informer::resume() {
  looking_ = true;
  looked_at_ms_ = uptime_ms();
  if (version_.empty()) {
    ++lists_;
    list("");
    return;
  }
  ticket_ = client_->start(
      {.path = source_.path + "?limit=1", .lane = Lane::watches, .accept = metadata_list},
      [this](const Reply& reply) { on_check(reply); });
}

void Informer::on_check(const Reply& reply) {
  if (!reply.ok()) {
    on_refusal(reply);
    return;
  }
  refused_since_ms_.reset();
  if (is_before(Document(split_page(reply.body).metadata)["resourceVersion"].text(), version_)) {
    version_.clear();
    resume();
  } else {
    watch();
  }
}

void Informer::list(const std::string& continuation) {
  Call call{.path = source_.path + "?limit=" + page_size,
            .lane = Lane::watches,
            .timeout_ms = list_timeout_ms};
  if (!continuation.empty()) call.path += "&continue=" + url_encoded(continuation);
  if (source_.only_metadata) call.accept = metadata_list;
  ticket_ = client_->start(std::move(call), [this](const Reply& reply) { on_page(reply); });
}

void Informer::on_page(const Reply& reply) {
  if (!reply.ok()) {
    on_refusal(reply);
    return;
  }
  const Page page = split_page(reply.body);
  const Document metadata(page.metadata);
  if (metadata["resourceVersion"].text().empty()) {
    pause("the answer for " + source_.path + " is not a list");
    return;
  }
  refused_since_ms_.reset();
  served_ = true;
  synced_ = false;
  for (const std::string_view item : page.items) put(parse_object(item).root());
  if (!metadata["continue"].text().empty()) {
    list(metadata["continue"].text());
    return;
  }
  drop_unlisted();
  synced_ = true;
  version_ = metadata["resourceVersion"].text();
  watch();
}

void Informer::on_refusal(const Reply& reply) {
  const bool unserved = source_.optional && (reply.status == 403 || reply.status == 404);
  if (!unserved) refused_since_ms_.reset();
  if (unserved && !refused_since_ms_) refused_since_ms_ = uptime_ms();
  if (!refused_since_ms_ || (served_ && uptime_ms() < *refused_since_ms_ + refusal_grace_ms)) {
    pause("cannot list " + source_.path + ": " + reply.message());
    return;
  }
  served_ = false;
  looking_ = false;
  version_.clear();
  trouble_.clear();
  ++lists_;
  drop_unlisted();
  synced_ = true;
  timer_.set(look_again_ms);
}

void Informer::watch() {
  const std::int64_t seconds = 300 + scatter(source_.path, 300);
  Call call{.path = source_.path + "?watch=1&allowWatchBookmarks=true&resourceVersion=" +
                    url_encoded(version_) + "&timeoutSeconds=" + std::to_string(seconds),
            .lane = Lane::watches,
            .timeout_ms = (seconds + 30) * 1000,
            .on_bytes = [this](std::string_view bytes) { on_bytes(bytes); }};
  if (source_.only_metadata) call.accept = metadata_object;
  unread_.clear();
  ticket_ = client_->start(std::move(call), [this, seconds, began = uptime_ms()](const Reply& end) {
    const std::int64_t lasted_ms = uptime_ms() - began;
    if (lasted_ms > longest_pause_ms) failures_ = 0;
    on_watch_end(end, lasted_ms >= (seconds - 1) * 1000);
  });
}

void Informer::on_bytes(std::string_view bytes) {
  trouble_.clear();
  const std::size_t searched = unread_.size();
  unread_ += bytes;
  std::size_t start = 0;
  for (std::size_t end = unread_.find('\n', searched); end != std::string::npos;
       end = unread_.find('\n', start)) {
    on_event(std::string_view(unread_).substr(start, end - start));
    start = end + 1;
    if (!trouble_.empty()) return;
  }
  unread_.erase(0, start);
}

void Informer::on_event(std::string_view line) {
  const Document event = parse_object(line);
  const std::string& type = event["type"].text();
  const Field object = event["object"];
  const std::string& version = object["metadata"]["resourceVersion"].text();
  if (type == "ERROR" || version.empty() || is_before(version, version_)) {
    if (object["code"].integer() != 429) version_.clear();
    const std::string& message = object["message"].text();
    pause("the watch of " + source_.path + " has a gap" + (message.empty() ? "" : ": " + message));
    return;
  }
  version_ = version;
  failures_ = 0;
  if (type == "DELETED") {
    const std::string& uid = uid_of(object);
    if (listed_in_.erase(uid) > 0) handlers_.drop(uid, object);
  } else if (type != "BOOKMARK") {
    put(object);
  }
}

void Informer::on_watch_end(const Reply& reply, bool in_time) {
  if (reply.ok() && in_time) {
    watch();
    return;
  }
  if (reply.status == 410) version_.clear();
  pause("the watch of " + source_.path + " ended" + (reply.ok() ? "" : ": " + reply.message()));
}

void Informer::put(Field object) {
  const std::string& uid = uid_of(object);
  if (uid.empty()) return;
  listed_in_[uid] = lists_;
  handlers_.put(object);
}

void Informer::drop_unlisted() {
  std::vector<std::string> gone;
  for (const auto& [uid, last_list] : listed_in_) {
    if (last_list != lists_) gone.push_back(uid);
  }
  std::ranges::sort(gone);  // a hash's order must not reach decisions
  for (const std::string& uid : gone) {
    listed_in_.erase(uid);
    handlers_.drop(uid, {});
  }
}

void Informer::pause(std::string trouble) {
  ticket_ = {};
  looking_ = false;
  trouble_ = std::move(trouble);
  const std::int64_t pause_ms = std::min(first_pause_ms << failures_, longest_pause_ms);
  failures_ = std::min(failures_ + 1, 10);
  timer_.set(pause_ms - scatter(source_.path, pause_ms / 4));
}

}  // namespace allot::kube
