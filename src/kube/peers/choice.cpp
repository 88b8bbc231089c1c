#include "kube/peers/choice.hpp"

#include <algorithm>
#include <array>

#include "kube/objects/pod.hpp"
#include "spec/readers.hpp"

namespace allot::kube {
namespace {

using Named = std::pair<std::string_view, Peer>;

constexpr auto peer_names = std::to_array<Named>({{"kueue", Peer::kueue},
                                                  {"kai", Peer::kai},
                                                  {"volcano", Peer::volcano},
                                                  {"coscheduling", Peer::coscheduling}});
// Kueue has none: it leaves its pods to the default scheduler.
constexpr auto schedulers =
    std::to_array<Named>({{"kai-scheduler", Peer::kai},
                          {"runai-scheduler", Peer::kai},
                          {"volcano", Peer::volcano},
                          {"scheduler-plugins-scheduler", Peer::coscheduling}});

std::vector<Peer> read_peers(const Value& names) {
  std::vector<Peer> peers;
  for (const Value& name : items_of(names, ",")) {
    const auto* found = std::ranges::find(peer_names, name.text, &Named::first);
    if (found == peer_names.end()) name.fail("is none of kueue, kai, volcano and coscheduling");
    peers.push_back(found->second);
  }
  if (peers.empty()) names.fail("names no scheduler");
  return peers;
}

}  // namespace

void PeerChoice::read_labels_of(const Value& peers) {
  for (const Peer peer : read_peers(peers)) read.insert(peer);
}

void PeerChoice::replace(const Value& peers) {
  read_labels_of(peers);
  for (const Peer peer : read_peers(peers)) replaced.insert(peer);
  for (const auto& [name, peer] : schedulers) {
    if (replaced.contains(peer)) scheduler_names.emplace(name);
  }
}

void PeerChoice::answer_to(const Value& names) {
  for (const std::string& name : read_names(names)) scheduler_names.insert(name);
}

bool PeerChoice::answers_to(const std::string& scheduler) const {
  return scheduler == scheduler_name || scheduler_names.contains(scheduler);
}

bool is_name_of(Peer peer, const std::string& scheduler) {
  return std::ranges::count(schedulers, Named{scheduler, peer}) > 0;
}

}  // namespace allot::kube
