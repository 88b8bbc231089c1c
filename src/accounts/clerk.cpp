#include "accounts/clerk.hpp"

#include <nlohmann/json.hpp>
#include <utility>

#include "journal/event.hpp"

namespace allot {

Json node_entry(const std::string& node, const std::vector<Item>& items) {
  Json list = Json::array();
  for (const Item& item : items) {
    Json entry{{"model", item.model},
               {"class", item.name},
               {"gpus", item.gpus.real() / units_per_gpu.real()}};
    if (!item.cause.empty()) entry["cause"] = item.cause;
    if (!item.queue.empty()) entry.update({{"user", item.user}, {"queue", item.queue}});
    list.push_back(std::move(entry));
  }
  return {{"node", node}, {"items", std::move(list)}};
}

void Clerk::set_tariff(Tariff tariff) {
  tariff_told_ &= tariff == tariff_;
  tariff_ = std::move(tariff);
}

// On Kubernetes nodes come and go, and their indexes change.
void Clerk::follow_nodes(const Cluster& cluster, Json& changes) {
  if (std::ranges::equal(told_, cluster.nodes, {}, &Told::node, &Node::name)) return;
  std::map<std::string, Told> before;
  for (Told& told : std::exchange(told_, {})) before[told.node] = told;
  for (const Node& node : cluster.nodes) {
    auto known = before.extract(node.name);
    told_.push_back(known ? std::move(known.mapped()) : Told{node.name});
  }
  for (const auto& [node, told] : before) changes["nodes"].push_back(node_entry(node, {}));
}

Json Clerk::note(const Accounts& accounts, Time t, bool anew) {
  Json changes = Json::object();
  if (!waiting_) changes["whole"] = true;
  if (anew || !waiting_) follow_nodes(accounts.state().cluster(), changes);
  const bool waiting = accounts.anyone_waits();
  if (std::exchange(waiting_, waiting) != waiting) changes["waiting"] = waiting;
  if (!std::exchange(tariff_told_, true))
    changes.update({{"prices", tariff_.prices}, {"owners", tariff_.owners}});
  for (NodeId node = 0; node < told_.size(); ++node) {
    Told& told = told_[node];
    if (std::exchange(told.version, accounts.version_of(node)) != accounts.version_of(node) ||
        anew) {
      if (std::vector<Item> items = accounts.items(node); items != told.items) {
        told.items = std::move(items);
        changes["nodes"].push_back(node_entry(told.node, told.items));
      }
    }
    // Causes stand while nobody waits, so that a wait's beginning or end is one small event.
    if (waiting && accounts.unused_on(node).loose.any() && told.cause != accounts.cause_on(node)) {
      told.cause = accounts.cause_on(node);
      changes["stranded"][to_string(accounts.cause_on(node))].push_back(told.node);
    }
  }
  if (changes.empty()) return nullptr;
  Json event = plain_event(t, "account");
  event.update(changes);
  return event;
}

}  // namespace allot
