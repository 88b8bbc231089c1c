#pragma once

#include <functional>
#include <list>
#include <map>
#include <set>
#include <unordered_set>
#include <vector>

#include "kube/client/informer.hpp"
#include "kube/driver/claims.hpp"
#include "kube/objects/disruption_budgets.hpp"
#include "kube/objects/owners.hpp"
#include "kube/objects/queue_book.hpp"
#include "kube/objects/storage.hpp"
#include "kube/peers/catalog.hpp"
#include "kube/peers/parked.hpp"

namespace allot::kube {

// The cluster's objects, as its watches tell of them. Pods are handed on.
class World {
 public:
  // What has changed since someone last cleared it.
  struct News {
    bool layout = false;  // nodes, devices or queues
    bool queues = false;
    bool spaces = false;
    bool storage = false;
    bool new_owners = false;
    bool peers = false;  // other schedulers' objects that pods of any namespace may name
    std::set<std::string> owners_in;  // the namespaces where known owners or PodGroups changed
    std::vector<std::string> deleted_owners;  // their uids
  };

  World(EventLoop& loop, Client& client, const Settings& settings, const PeerChoice& choice,
        Informer::Handlers pods);

  // Whether no list is half read.
  bool synced() const;
  // Why some kind is not up to date; empty if all are.
  std::string trouble() const;
  // An owner of this kind is missing. It may be that its CRD is new.
  void look_for(const OwnerKind& kind);
  void look_for_queues();
  void look_for_peers();

  Shelf<Machine> machines;
  Shelf<Labels> spaces;
  Storage storage;
  DisruptionBudgets disruption_budgets;
  Owners owners;
  QueueBook queues;
  Claims claims;
  const PeerChoice* peer_choice;
  PeerCatalog peers;
  Parked parked;
  News news;
  bool shadowing = false;  // from now on, what other schedulers decide about GPUs is ignored

 private:
  Informer& watch(Informer::Source source, std::function<void(Field)> put,
                  std::function<void(const std::string&)> drop);
  void watch_machines(const Settings& settings);
  void watch_storage();
  void watch_devices();
  void watch_owners();
  void watch_peers();
  bool peers_synced() const;
  std::string peers_trouble() const;

  EventLoop* loop_;
  Client* client_;
  std::unordered_set<std::string> known_owners_;
  std::multimap<std::string, Informer*> by_kind_;  // a kind may have several versions
  Informer* of_queues_ = nullptr;
  std::list<Informer> informers_;
  std::map<PeerKind, std::list<Informer>> of_peers_;  // one for each version
};

}  // namespace allot::kube
