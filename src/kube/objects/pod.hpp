#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kube/base/meta.hpp"
#include "kube/base/selectors.hpp"
#include "kube/base/taints.hpp"

namespace allot::kube {

inline constexpr const char* scheduler_name = "allot";
// What allot writes on the pods of a job with a deadline. The annotation is no job key.
inline constexpr const char* promise_condition = "allot.dev/DeadlinePromised";
inline constexpr const char* progress_annotation = "status.allot.dev/progress";

// By resource name: CPUs in thousandths, and all else in bytes or pieces.
using Amounts = std::map<std::string, std::int64_t>;

// Whether the resource is whole GPUs, as "nvidia.com/gpu" is.
inline bool is_gpu_resource(const std::string& name) {
  return name.ends_with("/gpu") || name.ends_with("/gpu.shared");
}
// The compute sevenths of "nvidia.com/mig-3g.20gb"; zero for any other resource.
int sevenths_of(const std::string& resource);

Amounts read_amounts(Field list);
// What the scheduler must find room for.
Amounts pod_size(Field pod);

struct HostPort {
  std::string address;  // empty: all of the node's
  std::string port;     // "80/TCP"
};

// Some pods, as affinity and spread name them.
struct PodSet {
  LabelSelector labels;
  std::vector<std::string> spaces;
  LabelSelector space_labels;

  auto operator<=>(const PodSet&) const = default;
};

// A rule about the pods that are in a node's domain.
struct Relation {
  enum class Kind { near, apart, spread };

  Kind kind = Kind::near;
  PodSet pods;
  std::string key;  // the node label whose values are the domains
  int weight = 0;   // of a preference; zero if it is required
  // Of a spread:
  int max_skew = 0;
  int min_domains = 1;
  bool honours_affinity = true;
  bool honours_taints = false;

  auto operator<=>(const Relation&) const = default;
  std::string words() const;
};

// The nodes that a pod may go to, and would like to, whatever else is there.
struct Whereabouts {
  Labels selector;
  NodeSelector affinity;
  std::vector<Toleration> tolerations;
  std::vector<std::pair<int, NodeSelector::Term>> preferences;  // with their weights

  auto operator<=>(const Whereabouts&) const = default;
};

struct Pod {
  enum class Phase { pending, running, succeeded, failed };
  struct Condition {
    std::string reason;
    std::string message;

    bool operator==(const Condition&) const = default;
  };

  Meta meta;
  std::string scheduler;
  std::string node;
  std::string nominated_node;
  Amounts size;
  std::vector<HostPort> ports;
  Whereabouts where;
  std::vector<Relation> relations;
  std::vector<std::string> volume_claims;
  std::vector<std::string> made_volume_claims;  // those of them that must belong to this pod
  std::vector<std::string> claims;              // a name is empty until its claim has been made
  std::vector<std::string> gates;
  std::string unsupported;  // a feature that it uses and allot cannot honour
  std::string priority_class;
  int priority = 0;
  bool preempts = true;
  Millis grace;

  Phase phase = Phase::pending;
  std::string address;  // its IP, once it has one
  bool ready = false;
  Millis bound_at;  // since 1970
  std::optional<int> exit_code;
  std::string status_reason;
  Condition refusal;  // its PodScheduled condition, if that is false
  Condition promise;
  std::string progress;

  bool over() const { return phase >= Phase::succeeded; }
  bool wants_gpus() const;
  // Whether it is the head, master or launcher of its gang, which is of no use without it.
  bool is_head() const;
};

Pod read_pod(Field object);

}  // namespace allot::kube
