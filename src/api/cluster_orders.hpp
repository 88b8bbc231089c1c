#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "api/http.hpp"
#include "kube/driver/leader.hpp"

namespace allot {

// A request to withdraw a cluster's node or to resume it, which are all that change anything there.
class NodeOrder {
 public:
  static bool is_one(const Request& request);

  // An administrator is whoever may patch nodes, and so could do this with kubectl.
  void identify(std::string user, std::vector<std::string> groups, bool admin);
  // Nothing, until the cluster has taken the change and the scheduler has seen it.
  std::optional<Response> answer(kube::Leader& leader, const Request& request);

 private:
  void send(kube::Leader& leader, const Request& request);
  std::optional<Response> outcome(kube::Scene& scene) const;

  Person person_;
  std::string node_;
  std::optional<kube::Withdrawal> wanted_;
  std::string success_;                                // the answer's body
  Time give_up_at_;                                    // on seeing the change come back
  std::shared_ptr<std::optional<kube::Reply>> reply_;  // null until it is sent
};

}  // namespace allot
