#pragma once

#include <list>
#include <memory>

#include "api/http_server.hpp"
#include "kube/client/lease.hpp"
#include "kube/client/reviewer.hpp"
#include "kube/driver/leader.hpp"

namespace allot {

// A cluster's scheduler behind HTTP, and the loop that runs both. Without the lease it stands by.
class ClusterServer {
 public:
  // The options must outlive it.
  explicit ClusterServer(const kube::Options& options);

  // The certificate, if there is one, must outlive this server.
  void listen(const Fd& listener, const Certificate* certificate = nullptr) {
    http_.listen(listener, certificate);
  }
  // Until the descriptor is readable.
  void serve_until(const Fd& signals);

 private:
  struct Inquiry;

  void follow_lease();
  void step_down();
  std::optional<Response> receive(const Request& request);
  Response readiness() const;
  void review(const std::shared_ptr<Inquiry>& inquiry, const std::string& token,
              const std::string& space);
  void identify(const std::shared_ptr<Inquiry>& inquiry, const std::string& token);
  std::optional<Response> answer(Inquiry& inquiry);

  const kube::Options* options_;
  EventLoop loop_;
  kube::Client client_;
  kube::Reviewer reviewer_{client_};
  std::optional<kube::Lease> lease_;
  std::unique_ptr<kube::Leader> leader_;
  std::string standing_;  // as the operator was last told
  std::list<std::weak_ptr<Inquiry>> inquiries_;
  HttpServer http_;
};

}  // namespace allot
