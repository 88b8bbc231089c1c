#include "kube/client/lease.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "os/process.hpp"

namespace allot::kube {
namespace {

constexpr std::int64_t duration_s = 15;
// Counted from when a renewal was sent. The rest of the duration is for writes under way to land.
constexpr std::int64_t lead_ms = 10'000;
constexpr std::int64_t renew_ms = 2000;
constexpr std::int64_t poll_ms = 1000;
constexpr std::int64_t timeout_ms = 4000;

// The version makes a write fail if anyone else's came between.
std::string lease_body(const std::string& version, const Json& spec) {
  return dump({{"apiVersion", "coordination.k8s.io/v1"},
               {"kind", "Lease"},
               {"metadata", {{"name", "allot"}, {"resourceVersion", version}}},
               {"spec", spec}});
}

}  // namespace

Lease::Lease(EventLoop& loop, Client& client, std::string identity)
    : client_(&client),
      identity_(std::move(identity)),
      next_step_(loop, [this] { step(); }),
      lapse_(loop, [] {}) {
  client.fence_writes([this] { return leading(); });
  step();
}

Lease::~Lease() { client_->fence_writes(nullptr); }

bool Lease::leading() const { return !releasing_ && uptime_ms() < leads_until_ms_; }

void Lease::release() {
  if (!std::exchange(releasing_, true) && !busy_) give_up();
}

void Lease::ask(const char* method, std::string body, Handler handler) {
  Call call{
      .method = method,
      .path = "/apis/coordination.k8s.io/v1/namespaces/" + url_encoded(client_->home()) + "/leases",
      .body = std::move(body),
      .lane = Lane::lease,
      .timeout_ms = timeout_ms};
  if (call.method != "POST") call.path += "/allot";
  if (call.method == "PATCH") call.content_type = merge_patch;
  busy_ = true;
  ticket_ = client_->start(std::move(call), [this, handler](const Reply& reply) {
    busy_ = false;
    if (reply.ok()) observe(Document(reply.body).root());
    (this->*handler)(reply);
  });
}

void Lease::step() {
  if (releasing_) return;
  if (holder_ == identity_ && trouble_.empty()) {
    claim();
  } else {
    ask("GET", "", &Lease::on_read);
  }
}

// Clocks differ between machines, so the times in the record are never read.
void Lease::observe(Field lease) {
  const Field spec = lease["spec"];
  version_ = lease["metadata"]["resourceVersion"].text();
  holder_ = spec["holderIdentity"].text();
  transitions_ = spec["leaseTransitions"].integer();
  if (holder_ != identity_) leads_until_ms_ = 0;
  if (std::string record = spec.dump(); record != record_) {
    record_ = std::move(record);
    expires_ms_ = uptime_ms() + spec["leaseDurationSeconds"].integer(duration_s) * 1000;
  }
}

void Lease::on_read(const Reply& reply) {
  if (reply.status == 404) {
    version_.clear();  // one who was seen to hold it may still lead, and is waited for
  } else if (!reply.ok()) {
    trouble_ = "cannot read the lease: " + reply.message();
    rest(poll_ms);
    return;
  }
  const std::int64_t left_ms = expires_ms_ - uptime_ms();
  if (!releasing_ && (holder_.empty() || holder_ == identity_ || left_ms <= 0)) {
    claim();
  } else {
    trouble_.clear();
    rest(std::min(poll_ms, left_ms));
  }
}

void Lease::claim() {
  claimed_ms_ = uptime_ms();
  const std::string now = micro_stamp({wall_clock_ms()});
  Json spec{
      {"holderIdentity", identity_}, {"leaseDurationSeconds", duration_s}, {"renewTime", now}};
  if (holder_ != identity_ || version_.empty()) {
    spec["acquireTime"] = now;
    spec["leaseTransitions"] = version_.empty() ? 0 : transitions_ + 1;
  }
  ask(version_.empty() ? "POST" : "PATCH", lease_body(version_, spec), &Lease::on_claimed);
}

void Lease::on_claimed(const Reply& reply) {
  if (reply.ok() && holder_ == identity_) {
    trouble_.clear();
    leads_until_ms_ = claimed_ms_ + lead_ms;
    lapse_.set(leads_until_ms_ - uptime_ms() + 1);
    rest(renew_ms);
  } else if (reply.status == 409 && !releasing_) {
    ask("GET", "", &Lease::on_read);
  } else {
    trouble_ = "cannot write the lease: " + reply.message();
    rest(poll_ms);
  }
}

void Lease::rest(std::int64_t for_ms) {
  if (releasing_) {
    give_up();
  } else {
    next_step_.set(for_ms);
  }
}

void Lease::give_up() {
  if (holder_ == identity_ && !version_.empty())
    ask("PATCH", lease_body(version_, {{"holderIdentity", nullptr}}), &Lease::on_given_up);
}

// It is tried once. Failing that, the lease runs out.
void Lease::on_given_up(const Reply& reply) {
  trouble_ = reply.ok() ? "" : "cannot release the lease: " + reply.message();
}

}  // namespace allot::kube
