#pragma once

#include <map>
#include <optional>
#include <string>

#include "kube/driver/outpost.hpp"
#include "kube/driver/pod_evictor.hpp"
#include "telemetry/casebook.hpp"

namespace allot::kube {

// On a node, it has allot overlook what the exporter says is wrong with the GPUs there.
inline constexpr const char* pardon_label = "allot.dev/ignore-gpu-faults";

// Keeps GPUs that their exporters show to be at fault out of service. A fault outlasts the leader,
// and an exporter's silence cures none.
class Sickbay {
 public:
  struct Fault {
    std::string node;
    std::string index;  // the exporter's
    std::string reason;
    // Which symptoms it has had. A page that lacks these says nothing about them.
    bool remap_failed = false;
    bool uncorrected = false;
    std::optional<Time> well_since;
  };

  Sickbay(Scene& scene, PodEvictor& evictor, const Monitoring& settings,
          telemetry::Casebook& casebook);

  // Both make the table stale if a GPU leaves service or returns.
  void examine(NodeId node, const Outpost& outpost);
  // Discharges those whose nodes have gone, or have the label.
  void review();
  // Tells a board that is new.
  void apply();

  // The fault that keeps this GPU out of service, if any: its own, or one of its node's.
  const Fault* fault_at(const Target& gpu) const;
  std::string check_for(const Fault& fault) const;

 private:
  void admit(NodeId node, const telemetry::Card& card, const std::vector<std::string>& symptoms);
  void discharge(const std::string& uuid, const std::string& because);
  void record(const char* event, const std::string& uuid, const Fault& fault,
              const std::string& reason);
  // Only of a GPU that DRA publishes.
  std::optional<std::size_t> index_of(const std::string& uuid, const std::string& node) const;
  void locate();
  void save();

  Scene* scene_;
  PodEvictor* evictor_;
  const Monitoring* settings_;
  telemetry::Casebook* casebook_;
  std::map<std::string, Fault> faults_;  // by UUID
  std::map<Target, std::string> out_;    // on the present board, with the UUID that is to blame
};

}  // namespace allot::kube
