#include "telemetry/webhook.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "os/files.hpp"
#include "os/http_client.hpp"
#include "spec/text.hpp"

namespace allot::telemetry {
namespace {

constexpr std::size_t most_waiting = 1000;
constexpr std::int64_t timeout_ms = 10'000;
constexpr int most_doublings = 8;

// Read at each call, because a mounted Secret changes.
std::string authorization(const std::string& token_file) {
  const std::optional<std::string> text = try_read_file(token_file);
  if (!text) throw std::runtime_error("its token_file cannot be read");
  const std::vector<std::string> words = split(*text, " \t\r\n");
  if (words.size() != 1) throw std::runtime_error("its token_file does not hold one token");
  return "Authorization: Bearer " + words[0];
}

// What went wrong, if anything, and whether another try could help.
std::pair<std::string, bool> deliver(const Monitoring::Webhook& settings, const std::string& body) {
  try {
    HttpCall call{.method = "POST",
                  .url = settings.url,
                  .headers = {"Content-Type: application/json", "Expect:"},
                  .body = body,
                  .timeout_ms = timeout_ms,
                  .ca_file = settings.ca_file,
                  .most_bytes = 4096};
    if (!settings.token_file.empty()) call.headers.push_back(authorization(settings.token_file));
    const int status = http_request(call).status;
    if (status / 100 == 2) return {};
    return {"it answered with status " + std::to_string(status),
            status >= 500 || status == 408 || status == 429};
  } catch (const std::exception& failure) {
    // The URL may be a secret, and anyone can read this.
    std::string error = failure.what();
    if (const std::size_t at = error.find(settings.url); at != std::string::npos)
      error.replace(at, settings.url.size(), "its url");
    return {error, true};
  }
}

}  // namespace

Webhook::Webhook(EventLoop& loop, const Monitoring::Webhook& settings)
    : settings_(&settings), pause_(loop, [this] { send(); }), worker_(loop) {}

void Webhook::post(Message message) {
  if (waiting_.size() == most_waiting) {
    waiting_.erase(waiting_.begin() + 1);  // the first is on its way
    ++dropped_;
    ++done_;
  }
  waiting_.push_back(std::move(message));
  if (!busy_) send();
}

std::string Webhook::warning() const {
  if (trouble_.empty()) return "";
  return fmt::format("the webhook is not being told: {}; {} waiting, {} dropped", trouble_,
                     waiting_.size(), dropped_);
}

void Webhook::send() {
  if (settings_->url.empty()) {
    done_ += std::ssize(std::exchange(waiting_, {}));
    failures_ = 0;
    trouble_.clear();
  }
  busy_ = !waiting_.empty();
  if (!busy_) return;
  worker_.run([this, settings = *settings_, body = waiting_.front().body]() -> Worker::Sequel {
    return [this, answer = deliver(settings, body)] { on_answer(answer.first, answer.second); };
  });
}

void Webhook::on_answer(const std::string& error, bool may_pass) {
  trouble_ = error;
  if (may_pass && failures_ < settings_->retries) {
    pause_.set(settings_->pause.value << std::min(failures_++, most_doublings));
    return;
  }
  dropped_ += error.empty() ? 0 : 1;
  ++done_;
  failures_ = 0;
  waiting_.pop_front();
  send();
}

}  // namespace allot::telemetry
