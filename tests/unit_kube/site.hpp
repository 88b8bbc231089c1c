#pragma once

#include <string>
#include <vector>

#include "kube/dra/inventory.hpp"
#include "objects.hpp"

namespace allot::kube {

// Pieces of objects, in the notation of `object`.

inline std::string device(const std::string& name, const std::string& attributes = "",
                          const std::string& members = "") {
  return "{'name': '" + name + "', 'attributes': {" + attributes + "}" + plus(members) + "}";
}

// "g0", "g1" and so on, with an `index`, two on each PCIe root.
inline std::string whole_gpus(int count) {
  std::string all;
  for (int index = 0; index < count; ++index) {
    all +=
        (index == 0 ? "" : ",") +
        device("g" + std::to_string(index),
               "'type': {'string': 'gpu'}, 'productName': {'string': 'H100'}, 'index': {'int': " +
                   std::to_string(index) + "}, 'resource.kubernetes.io/pcieRoot': {'string': 'pci" +
                   std::to_string(index / 2) + "'}",
               "'capacity': {'memory': {'value': '80Gi'}}");
  }
  return all;
}

// In the expression, `a` is the device's attributes.
inline std::string where(const std::string& expression) {
  return "'selectors': [{'cel': {'expression': 'cel.bind(a, device.attributes[device.driver], " +
         expression + ")'}}]";
}

inline std::string request(const std::string& name, const std::string& members = "") {
  return "{'name': '" + name + "', 'exactly': {'deviceClassName': 'any'" + plus(members) + "}}";
}

// Its options are called "o0", "o1" and so on.
inline std::string first_available(const std::string& name,
                                   const std::vector<std::string>& options) {
  std::string list;
  for (std::size_t at = 0; at < options.size(); ++at) {
    list += std::string(at == 0 ? "" : ",") + "{'name': 'o" + std::to_string(at) +
            "', 'deviceClassName': 'any'" + plus(options[at]) + "}";
  }
  return "{'name': '" + name + "', 'firstAvailable': [" + list + "]}";
}

inline Claim claim(const std::string& requests, const std::string& members = "") {
  return read_claim(
      object("{'spec': {'devices': {'requests': [" + requests + "]" + plus(members) + "}}}")
          .root());
}

// An inventory with the class `any`, seen from the node "n" of zone "a".
struct Site {
  struct Source {
    std::string members = "'nodeName': 'n'";
    std::string pool = "n";
    std::string uid = "slice";
    std::string driver = "gpu.nvidia.com";
    int generation = 1;
    int slices = 1;
  };

  Inventory inventory;
  Inventory::Wishes wishes;
  Inventory::Outcome last;
  std::string node = "n";
  Labels labels{{"zone", "a"}};
  int claims = 0;

  Site() { inventory.put_class(object("{'metadata': {'name': 'any', 'uid': 'any'}}").root()); }
  explicit Site(const std::string& devices) : Site() { publish(devices, {}); }

  void publish(const std::string& devices, const Source& source) {
    inventory.put_slice(object("{'metadata': {'uid': '" + source.uid + "'}, 'spec': {'driver': '" +
                               source.driver + "', 'pool': {'name': '" + source.pool +
                               "', 'generation': " + std::to_string(source.generation) +
                               ", 'resourceSliceCount': " + std::to_string(source.slices) +
                               "}, 'devices': [" + devices + "], " + source.members + "}}")
                            .root());
  }

  static std::vector<const ClaimSpec*> specs_of(const std::vector<Claim>& pod) {
    std::vector<const ClaimSpec*> specs;
    specs.reserve(pod.size());
    for (const Claim& one : pod) specs.push_back(one.spec.get());
    return specs;
  }

  // The devices' names, "g0 g1", with " |" after each claim's but the last; or else the refusal.
  std::string ask(const std::vector<Claim>& pod) {
    last = inventory.allocate({node, labels}, specs_of(pod), wishes);
    std::string names;
    for (const Allocation& allocation : last.allocations) {
      if (!names.empty()) names += " |";
      for (const Allocation::Result& result : allocation.results)
        names += " " + result.device.substr(result.device.rfind('/') + 1);
    }
    return names.empty() ? last.refusal : names.substr(1);
  }
  std::string ask(const std::string& requests, const std::string& members = "") {
    return ask({claim(requests, members)});
  }

  // Through its JSON, as it comes back from the API server. The claims' uids are "1", "2" and so
  // on.
  std::string take(const std::string& requests) {
    std::string names = ask(requests);
    for (const Allocation& allocation : last.allocations) {
      const Document written(R"({"status": {"allocation": )" + allocation.json + "}}");
      inventory.take(std::to_string(++claims),
                     read_claim(written.root()).allocation.value_or(Allocation{}));
    }
    return names;
  }

  // Of the last allocation: "g0:500".
  std::string draws() const {
    std::string words;
    for (const GpuDraw& draw : inventory.draws_of(last.allocations.at(0))) {
      words += (words.empty() ? "" : " ") + draw.key.substr(draw.key.rfind('/') + 1) + ":" +
               std::to_string(draw.part.value);
    }
    return words;
  }

  // "THOUSANDTHS of USABLE" for each.
  std::string demands(const std::string& requests) const {
    std::string words;
    for (const Demand& demand : inventory.demands_of(specs_of({claim(requests)}))) {
      words += (words.empty() ? "" : ", ") + std::to_string(demand.gpus.value) + " of " +
               std::to_string(demand.usable.size());
    }
    return words;
  }

  std::string fault(const std::string& requests) const {
    return inventory.fault_of(*claim(requests).spec).message;
  }
};

}  // namespace allot::kube
