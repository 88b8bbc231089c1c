#pragma once

#include <functional>
#include <string>

#include "kube/client/client.hpp"

namespace allot::kube {

// Asks the cluster whose a token is (TokenReview), and what its bearer may do
// (SubjectAccessReview). Answers are kept for a short while. Each `then` runs exactly once, perhaps
// before the call returns.
class Reviewer {
 public:
  struct Verdict {
    enum class Kind { allowed, denied, bad_token, no_answer };

    Kind kind = Kind::no_answer;
    std::string user;
    std::string problem;  // of `no_answer`
  };

  explicit Reviewer(Client& client);

  // Whether the bearer may list pods in the namespace or, if that is empty, in all of them.
  void may_list_pods(const std::string& token, const std::string& space,
                     std::function<void(const Verdict&)> then);
};

}  // namespace allot::kube
