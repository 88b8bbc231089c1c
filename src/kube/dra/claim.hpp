#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "kube/base/meta.hpp"
#include "kube/base/quantity.hpp"
#include "kube/base/selectors.hpp"

namespace allot::kube {

inline constexpr const char* claim_finalizer = "resource.kubernetes.io/delete-protection";

// What a claim asks for. Claims with equal specs share one.
struct ClaimSpec;

struct Allocation {
  // One device, or a share of it.
  struct Result {
    std::string device;  // "driver/pool/name"
    bool admin = false;
    bool shared = false;
    std::map<std::string, Quantity> consumed;  // of each capacity, by a share
  };

  NodeSelector nodes;  // where its devices can be used
  std::string json;    // the whole `status.allocation`, as it is to be written
  std::vector<Result> results;
};

// A ResourceClaim.
struct Claim {
  struct Consumer {
    std::string resource;
    std::string uid;
  };

  Meta meta;
  std::shared_ptr<const ClaimSpec> spec;
  std::vector<std::string> finalizers;
  std::optional<Allocation> allocation;
  std::vector<Consumer> reserved_for;
};

Claim read_claim(Field object);
// Equal for equal specs, and only for those.
const std::string& signature_of(const ClaimSpec& spec);

}  // namespace allot::kube
