#include "api/cluster_server.hpp"

#include <sys/epoll.h>

#include "api/built_in.hpp"
#include "api/cluster_orders.hpp"
#include "api/cluster_routes.hpp"
#include "api/metrics.hpp"
#include "host/machine.hpp"
#include "os/crypto.hpp"
#include "os/process.hpp"
#include "os/users.hpp"

namespace allot {
namespace {

using Verdict = kube::Reviewer::Verdict;

constexpr std::int64_t release_patience_ms = 3000;

// A pod's host name is its own name, which tells an operator where the leader is.
std::string identity() { return machine_name() + "_" + random_hex(4); }

// Callers over TCP have no uid. They are limited by their tokens, in a few groups.
std::optional<Response> admit(Request& request) {
  constexpr uid_t first_group = 0xFFFF'0000;
  constexpr std::size_t groups = 1024;
  if (auto file = built_in_file(request)) return file;
  if (request.local) return std::nullopt;
  request.caller.name = "this token";
  request.caller.account.uid =
      first_group + static_cast<uid_t>(std::hash<std::string>()(bearer_token(request)) % groups);
  return std::nullopt;
}

std::optional<Response> refusal_for(const Verdict& verdict) {
  if (verdict.kind == Verdict::Kind::bad_token)
    return error_response(401, "the cluster does not accept this token");
  if (verdict.kind != Verdict::Kind::no_answer) return std::nullopt;
  return error_response(503, "the cluster cannot say whose token this is: " + verdict.problem);
}

}  // namespace

// A request that waits for the cluster to say who asks, or for a job to change.
struct ClusterServer::Inquiry {
  const Request* request = nullptr;
  Clearance clearance;
  int reviews = 0;  // that are under way
  std::optional<Response> refusal;
  std::optional<NodeOrder> order;
};

ClusterServer::ClusterServer(const kube::Options& options)
    : options_(&options), client_(loop_, options.kubeconfig), http_(loop_, admit) {
  if (!options.shadow) lease_.emplace(loop_, client_, identity());
}

void ClusterServer::follow_lease() {
  const bool leads = !lease_ || lease_->leading();
  if (leads && !leader_) {
    leader_ = std::make_unique<kube::Leader>(loop_, *options_);
    if (lease_)
      leader_->scene().client.fence_writes([this] { return lease_ && lease_->leading(); });
  }
  if (!leads) leader_.reset();
  if (!lease_) return;
  std::string standing = leads ? "leading, by the lease " + client_.home() + "/allot" : "";
  if (!leads && !lease_->holder().empty())
    standing = "standing by: the leader is " + lease_->holder();
  if (!leads && !lease_->trouble().empty()) standing = "not leading: " + lease_->trouble();
  if (!standing.empty() && standing != standing_) options_->note(standing);
  standing_ = std::move(standing);
}

Response ClusterServer::readiness() const {
  const bool standing_by =
      !leader_ && lease_ && !lease_->holder().empty() && lease_->trouble().empty();
  if (standing_by || (leader_ && leader_->ready())) return {200, "ok\n", "text/plain"};
  return {503, "the cluster has not been read yet\n", "text/plain"};
}

void ClusterServer::review(const std::shared_ptr<Inquiry>& inquiry, const std::string& token,
                           const std::string& space) {
  ++inquiry->reviews;
  reviewer_.may_list_pods(token, space,
                          [=, this, weak = std::weak_ptr(inquiry)](const Verdict& verdict) {
                            const std::shared_ptr<Inquiry> asked = weak.lock();
                            if (!asked) return;
                            if (std::optional<Response> refusal = refusal_for(verdict)) {
                              asked->refusal = std::move(refusal);
                            } else if (verdict.kind == Verdict::Kind::allowed) {
                              asked->clearance.everywhere |= space.empty();
                              asked->clearance.spaces.insert(space);
                            } else if (space.empty() && leader_) {
                              for (const std::string& each : leader_->scene().history.spaces())
                                review(asked, token, each);
                            }
                            --asked->reviews;
                          });
}

void ClusterServer::identify(const std::shared_ptr<Inquiry>& inquiry, const std::string& token) {
  ++inquiry->reviews;
  reviewer_.may_patch_nodes(token, [weak = std::weak_ptr(inquiry)](const Verdict& verdict) {
    const std::shared_ptr<Inquiry> asked = weak.lock();
    if (!asked) return;
    asked->refusal = refusal_for(verdict);
    asked->order.emplace().identify(verdict.user, verdict.groups,
                                    verdict.kind == Verdict::Kind::allowed);
    --asked->reviews;
  });
}

std::optional<Response> ClusterServer::answer(Inquiry& inquiry) {
  if (inquiry.refusal || inquiry.reviews > 0) return inquiry.refusal;
  if (inquiry.request->path == "/metrics" && !(leader_ && leader_->ready()))
    return metrics_page(nullptr);
  if (!leader_)
    return error_response(503, "this allot is " + (standing_.empty() ? "starting" : standing_));
  if (!leader_->ready()) return error_response(503, "allot is still reading the cluster");
  if (inquiry.order) return inquiry.order->answer(*leader_, *inquiry.request);
  return route_cluster(*leader_, inquiry.clearance, *inquiry.request);
}

std::optional<Response> ClusterServer::receive(const Request& request) {
  struct Waiting : Errand {
    std::shared_ptr<Inquiry> inquiry;
  };
  if (request.path == "/healthz") return Response{200, "ok\n", "text/plain"};
  if (request.path == "/readyz") return readiness();
  // Only the server's own user can open its socket.
  const auto inquiry = std::make_shared<Inquiry>(Inquiry{&request, {request.local}});
  if (!request.local) {
    const std::string token = bearer_token(request);
    if (token.empty())
      return error_response(401,
                            "a Kubernetes token is needed; make one with: kubectl create token");
    if (NodeOrder::is_one(request)) {
      identify(inquiry, token);
    } else {
      review(inquiry, token, "");
    }
  } else if (NodeOrder::is_one(request)) {
    inquiry->order.emplace().identify(user_name(request.peer.uid), {}, true);
  }
  if (std::optional<Response> response = answer(*inquiry); response || request.errand)
    return response;
  auto waiting = std::make_unique<Waiting>();
  waiting->inquiry = inquiry;
  request.errand = std::move(waiting);
  inquiries_.push_back(inquiry);
  return std::nullopt;
}

void ClusterServer::step_down() {
  http_.fail_all(error_response(503, "the server is stopping"));
  leader_.reset();
  if (!lease_) return;
  lease_->release();
  const std::int64_t until = uptime_ms() + release_patience_ms;
  while (!lease_->released() && uptime_ms() < until) loop_.wait(until - uptime_ms());
}

void ClusterServer::serve_until(const Fd& signals) {
  bool serving = true;
  std::optional<EventLoop::Watch> watch;
  watch.emplace(loop_, signals.get(), EPOLLIN, [&] { serving = false; });
  while (serving) {
    follow_lease();
    const std::optional<std::int64_t> leader_ms = leader_ ? leader_->settle() : std::nullopt;
    http_.answer_new([this](const Request& request) { return receive(request); });
    std::erase_if(inquiries_, [this](const std::weak_ptr<Inquiry>& weak) {
      const std::shared_ptr<Inquiry> inquiry = weak.lock();
      std::optional<Response> response = inquiry ? answer(*inquiry) : std::nullopt;
      if (response) inquiry->request->reply(std::move(*response));
      return !inquiry || response.has_value();
    });
    http_.send();
    loop_.wait(sooner_of(leader_ms, http_.idle_ms()));
  }
  watch.reset();
  step_down();
}

}  // namespace allot
