// `Manifests::add_cluster`: the same objects, from an API server.

#include <csignal>
#include <nlohmann/json.hpp>
#include <optional>

#include "importers/manifests.hpp"
#include "kube/base/field.hpp"
#include "kube/client/client.hpp"

namespace allot::importers {
namespace {

struct Listed {
  kube::Reply last;
  std::vector<Value> lists;
};

Listed list(EventLoop& loop, kube::Client& client, const std::string& path) {
  Listed listed;
  std::string next;
  do {
    listed.last = kube::call_and_wait(
        loop, client, {.path = path + "?limit=200&continue=" + kube::url_encoded(next)});
    if (!listed.last.ok()) return {listed.last};
    const kube::Document page(listed.last.body);
    if (!page["kind"].text().ends_with("List"))
      throw std::runtime_error("the answer for " + path + " is not a list");
    listed.lists.push_back(to_value(parse_json(listed.last.body)));
    next = page["metadata"]["continue"].text();
  } while (!next.empty());
  return listed;
}

}  // namespace

std::vector<std::string> Manifests::add_cluster(const std::string& kubeconfig,
                                                const std::vector<Listing>& listings) {
  std::signal(SIGPIPE, SIG_IGN);
  EventLoop loop;
  kube::Client client(loop, kubeconfig);
  std::vector<std::string> remarks;
  for (const Listing& listing : listings) {
    std::string failure;
    for (const std::string& path : listing.paths) {
      Listed listed = list(loop, client, path);
      for (Value& page : listed.lists) add(std::move(page), "", "");
      if (listed.last.ok()) {
        failure.clear();
        break;
      }
      if (listed.last.status != 404) failure = "cannot list " + path + ": " + listed.last.message();
    }
    if (failure.empty()) continue;
    if (listing.needed) throw std::runtime_error(failure);
    remarks.push_back(failure);
  }
  return remarks;
}

}  // namespace allot::importers
