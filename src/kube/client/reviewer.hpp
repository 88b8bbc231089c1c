#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kube/client/client.hpp"
#include "spec/json.hpp"

namespace allot::kube {

// Asks the cluster whose a token is (TokenReview), and what its bearer may do
// (SubjectAccessReview). Answers are kept for a short while. Each `then` runs exactly once, perhaps
// before the call returns, unless the reviewer is destroyed first.
class Reviewer {
 public:
  struct Verdict {
    enum class Kind { allowed, denied, bad_token, no_answer };

    Kind kind = Kind::no_answer;
    std::string user;
    std::string problem;  // of `no_answer`
    std::vector<std::string> groups;
  };

  explicit Reviewer(Client& client) : client_(&client) {}
  Reviewer(const Reviewer&) = delete;
  Reviewer& operator=(const Reviewer&) = delete;

  // Whether the bearer may list pods in the namespace or, if that is empty, in all of them.
  void may_list_pods(const std::string& token, const std::string& space,
                     std::function<void(const Verdict&)> then);

  void may_patch_nodes(const std::string& token, std::function<void(const Verdict&)> then);

 private:
  // One question to the cluster, with all who wait for its answer.
  struct Review {
    std::vector<Client::Then> waiting;
    std::optional<Reply> reply;
    std::int64_t stale_ms = 0;
    Client::Ticket ticket;
  };

  void may(const std::string& token, const Json& attributes,
           std::function<void(const Verdict&)> then);
  void review(const char* path, const Json& spec, Client::Then then);
  void on_reply(const std::string& key, const Reply& reply);
  void forget_stale();

  Client* client_;
  std::map<std::string, Review> reviews_;  // by a digest of the question, which may hold a token
  std::int64_t next_sweep_ms_ = 0;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
};

}  // namespace allot::kube
