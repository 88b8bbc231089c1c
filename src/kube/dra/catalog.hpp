#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "kube/dra/pool.hpp"

namespace allot::kube::dra {

struct DeviceClass {
  std::string uid;
  Selectors selectors;
  std::vector<Config> configs;
};

enum class Verdict : std::uint64_t { No, Yes, Fails };

// All that is published: slices, classes and taint rules.
class Catalog {
 public:
  void put_slice(Field object);
  void put_class(Field object);
  void put_taint_rule(Field object);
  void drop(const std::string& uid);

  // Derives what the changes since the last call affect. The readers below need it.
  void settle();
  // Rises with every change.
  std::uint64_t revision() const { return revision_; }

  const std::map<std::string, Pool>& pools() const { return pools_; }
  // Those with devices for only this node, in the order of their keys.
  std::vector<const Pool*> pools_on(const std::string& node) const;
  const std::map<std::string, const Pool*>& roaming_pools() const { return roaming_; }
  // Both are null if there is none.
  const Device* find_device(const std::string& id) const;
  const DeviceClass* find_class(const std::string& name) const;

  // Of a device's own taints and its rules', one that keeps the request off; else null.
  const Taint* barring_taint(const Device& device, const Option& option) const;

 private:
  struct TaintRule {
    std::string driver;  // each of the four is empty for any
    std::string pool;
    std::string device;
    std::string device_class;
    Selectors selectors;
    Taint taint;
  };

  Pool& unsettle(const std::string& key);
  bool covers(const TaintRule& rule, const Device& device) const;

  std::map<std::string, Pool> pools_;
  std::set<std::string> unsettled_;
  // Each slice's keys in `pools_` and in its pool, by uid.
  std::unordered_map<std::string, std::pair<std::string, std::string>> slices_;
  std::map<std::string, DeviceClass> classes_;  // by name
  std::map<std::string, TaintRule> rules_;      // by uid
  std::uint64_t revision_ = 0;
  std::uint64_t rules_revision_ = 0;

  // These cover only the settled pools.
  std::unordered_map<std::string, std::map<std::string, const Pool*>> by_node_;
  std::map<std::string, const Pool*> roaming_;
  std::unordered_map<std::string_view, const Device*> devices_;
};

// The first verdict that is not Yes. Each is worked out once for a device.
Verdict judge(const Selectors& selectors, const Device& device);
// The class's selectors, and then the request's.
Verdict judge(const DeviceClass& device_class, const Option& option, const Device& device);
// In words. REQUIRES: that verdict is Fails.
std::string failure_of(const DeviceClass& device_class, const Option& option, const Device& device);

}  // namespace allot::kube::dra
