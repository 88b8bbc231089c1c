#pragma once

#include <set>
#include <string>

#include "eval/kube/session.hpp"
#include "eval/system.hpp"
#include "eval/teams.hpp"

namespace allot::eval {

inline constexpr const char* gpu_resource = "nvidia.com/gpu";
inline constexpr const char* product_label = "nvidia.com/gpu.product";
inline constexpr const char* hostname_label = "kubernetes.io/hostname";
inline constexpr const char* job_label = "eval.allot.dev/job";
// Each node has this label and taint, so that pods go only there, and nobody else's do.
inline constexpr const char* pool_label = "eval.allot.dev/pool";
// Its name is fixed, because Kueue's configuration has to state it.
inline constexpr const char* device_class = "allot-eval";

// How a scenario's GPUs are offered and asked for.
enum class Offer {
  plugin,          // as a device plugin does
  claims,          // as DRA devices
  claims_by_model  // and with a device class for each model
};

// One scenario on a cluster: the objects that all systems have in common. Probes have a namespace,
// a queue and a node of their own, whose name here is empty.
struct Stage {
  Session* session;
  const Case* played;
  Offer offer = Offer::plugin;
  std::string prefix = new_prefix();
  std::set<std::string> priority_classes;

  const Scenario& scenario() const { return played->scenario; }
  std::string name_of(const std::string& own) const;
  void make(Json object) const;

  Json node(NodeId id) const;
  Json probe_node() const;
  void make_devices() const;
  std::string class_of(KindId kind) const;

  // A batch Job whose pods all run at once. It makes the claim template that this needs.
  Json job(const JobSpec& spec) const;
  // Says `models`, `prefer_models` and, if asked to, `within` in Kubernetes's own terms.
  void add_affinity(const JobSpec& spec, bool within, Json& pod) const;
  // Makes the class when it is first needed, and returns its name.
  std::string priority_class(int value, bool preempts);
};

// What differs between the systems on Kubernetes.
class Adapter {
 public:
  Adapter() = default;
  Adapter(const Adapter&) = delete;
  Adapter& operator=(const Adapter&) = delete;
  virtual ~Adapter() = default;

  // An API that the cluster must serve.
  virtual const char* api() const = 0;
  // Throws Unplayable.
  virtual void check(const Case& /*played*/) const {}
  virtual Offer offer(const Case& /*played*/, Offer usual) const { return usual; }
  virtual void dress_node(const Stage& /*stage*/, NodeId /*id*/, Json& /*node*/) const {}
  virtual void set_up(Stage& stage) = 0;
  // Adds its queue, gang and priority to a Job, and makes whatever else that needs.
  virtual void dress(Stage& stage, const JobSpec& spec, Json& job) const = 0;
  // Its own objects in the job's namespace, whose conditions say why jobs wait.
  virtual std::string records(const std::string& /*space*/) const { return ""; }
  virtual void clean_up() {}
};

std::unique_ptr<Adapter> allot_adapter(const Options& options);
std::unique_ptr<Adapter> kube_scheduler_adapter();
std::unique_ptr<Adapter> kueue_adapter();
std::unique_ptr<Adapter> volcano_adapter();

}  // namespace allot::eval
