// `World`'s watches of other schedulers' objects.

#include <algorithm>

#include "kube/driver/world.hpp"

namespace allot::kube {

void World::watch_peers() {
  for (const PeerSource& source : peer_sources(*peer_choice)) {
    const auto tell = [this, kind = source.kind](Field object) {
      const std::string& space = object["metadata"]["namespace"].text();
      news.layout |= kind == PeerKind::hyper_node;
      if (space.empty() || kind == PeerKind::hardware_profile) {
        news.peers = true;
      } else {
        news.owners_in.insert(space);
      }
    };
    const auto put = [this, source, tell](Field object) {
      if (source.kind == PeerKind::volcano_group) parked.put_volcano_group(source.path, object);
      if (peers.put(source, object)) tell(object);
    };
    const auto drop = [this, source, tell](const std::string& uid, Field last) {
      parked.drop(uid);
      if (peers.drop(source, uid)) tell(last);
    };
    of_peers_[source.kind].emplace_back(*loop_, *client_,
                                        Informer::Source{source.path, false, true},
                                        Informer::Handlers{put, drop});
  }
}

// One version will do. The others cannot be listed once a peer's conversion webhook has gone, and
// that must not keep allot from scheduling.
bool World::peers_synced() const {
  return std::ranges::all_of(of_peers_, [](const auto& entry) {
    const auto lists = [](const Informer& one) { return one.synced() && one.served(); };
    const auto settled = [](const Informer& one) { return one.synced() || !one.trouble().empty(); };
    return std::ranges::any_of(entry.second, lists) || std::ranges::all_of(entry.second, settled);
  });
}

std::string World::peers_trouble() const {
  const auto works = [](const Informer& one) { return one.served() && one.trouble().empty(); };
  for (const auto& [kind, versions] : of_peers_) {
    if (std::ranges::any_of(versions, works)) continue;
    for (const Informer& informer : versions) {
      if (!informer.trouble().empty()) return informer.trouble();
    }
  }
  return "";
}

void World::look_for_peers() {
  for (auto& [kind, versions] : of_peers_) {
    if (std::ranges::any_of(versions, &Informer::served)) continue;
    for (Informer& informer : versions) informer.look_again();
  }
}

}  // namespace allot::kube
