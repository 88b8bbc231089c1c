#include "kube/client/credentials.hpp"

#include <algorithm>

#include "core/amounts.hpp"
#include "os/process.hpp"
#include "spec/text.hpp"
#include "spec/value.hpp"

namespace allot::kube {
namespace {

// A kubelet replaces a token at least two minutes before it expires.
constexpr std::int64_t reread_ms = 60'000;
constexpr std::int64_t plugin_pause_ms = 2000;
constexpr std::int64_t renew_early_ms = 30'000;

// It goes into a header, where a line end would begin another.
bool is_sendable(const std::string& token) {
  return std::ranges::all_of(token, [](char byte) { return byte > ' ' && byte <= '~'; });
}

Proof read_proof(const Login& login) {
  Proof proof = login.stated;
  if (!login.token_file.empty()) {
    proof.token = trim(read_input_file(login.token_file));
    if (proof.token.empty()) throw InputError(login.token_file + " holds no token");
  }
  if (!login.certificate_file.empty()) proof.certificate = read_input_file(login.certificate_file);
  if (!login.key_file.empty()) proof.key = read_input_file(login.key_file);
  if (!is_sendable(proof.token))
    throw InputError("the Kubernetes token has spaces, or characters that are not ASCII");
  return proof;
}

}  // namespace

Credentials::Credentials(EventLoop& loop, Login login, std::function<void()> on_ready)
    : login_(std::move(login)),
      on_ready_(std::move(on_ready)),
      proof_(read_proof(login_)),
      worker_(loop) {
  if (proof_ != Proof{}) login_.plugin.reset();  // as for kubectl, what is stated wins
}

bool Credentials::prepare() {
  const std::int64_t now = uptime_ms();
  if (!login_.plugin) {
    if (now >= renew_ms_) read_files();
    return true;
  }
  if (now >= renew_ms_) run();
  return !running_ || now < expires_ms_;
}

bool Credentials::replace(int refused) {
  if (refused != edition_) return true;
  if (!login_.plugin) {
    read_files();
    return refused != edition_;
  }
  if (!running_ && uptime_ms() < retry_ms_) return false;
  expires_ms_ = 0;
  run();
  return true;
}

void Credentials::read_files() {
  renew_ms_ = uptime_ms() + reread_ms;
  try {
    adopt(read_proof(login_));
  } catch (const InputError&) {
    renew_ms_ = uptime_ms() + 1000;  // it is being replaced, and the old one may still do
  }
}

void Credentials::run() {
  if (!login_.plugin || std::exchange(running_, true)) return;
  worker_.run([this, plugin = *login_.plugin] {
    return [this, issued = run_plugin(plugin)] { take(issued); };
  });
}

void Credentials::take(const Issued& issued) {
  const std::int64_t now = uptime_ms();
  running_ = false;
  renew_ms_ = retry_ms_ = now + plugin_pause_ms;
  problem_ = is_sendable(issued.proof.token) ? issued.problem
                                             : "the credential plugin gave a malformed token";
  if (problem_.empty()) {
    adopt(issued.proof);
    const std::int64_t life =
        issued.expires_ms == 0 ? end_of_time.value : issued.expires_ms - wall_clock_ms();
    expires_ms_ = now + life;
    renew_ms_ = std::max(renew_ms_, expires_ms_ - std::min(renew_early_ms, life / 2));
  } else if (now < expires_ms_) {
    problem_.clear();  // the old one serves for now
  }
  on_ready_();
}

void Credentials::adopt(Proof proof) {
  if (proof == proof_) return;
  proof_ = std::move(proof);
  ++edition_;
}

}  // namespace allot::kube
