#pragma once

#include "kube/driver/observer.hpp"

namespace allot::kube {

class Books {
 public:
  Books(EventLoop& /*loop*/, Scene& /*scene*/, Observer& /*observer*/) {}
  std::optional<Time> tend() { return {}; }
};

}  // namespace allot::kube
