#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kube/driver/scene.hpp"
#include "telemetry/average.hpp"
#include "telemetry/dcgm.hpp"
#include "telemetry/meter.hpp"
#include "telemetry/run.hpp"

namespace allot::kube {

// What one node's exporter last told, matched with the node's GPUs and pods.
struct Outpost {
  // The card that stands at one of the node's GPU indexes.
  struct Match {
    std::size_t card = 0;
    bool certain = false;  // or else it is just one of the node's that were left over
  };

  // Takes a page that came at `at`. Use and energy count for the time since the last, unless that
  // is stale.
  void update(const Scene& scene, NodeId node, std::vector<telemetry::Card> told, Time at,
              const Monitoring& settings, telemetry::Meter& meter);

  Time seen_at = long_ago;
  std::string error;  // why the last try brought no page
  std::vector<telemetry::Card> cards;
  std::map<std::size_t, Match> matches;                         // by GPU; no card is in it twice
  std::map<std::string, telemetry::Average> draws;              // by the card's UUID
  std::map<std::string, std::vector<telemetry::Stake>> stakes;  // by the pod's uid
};

// The pods of allot's jobs that have GPUs on the node, and really run there.
std::vector<const Member*> gpu_pods_on(const Scene& scene, NodeId node);

}  // namespace allot::kube
