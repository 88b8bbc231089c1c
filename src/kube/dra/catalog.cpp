#include "kube/dra/catalog.hpp"

#include "kube/base/meta.hpp"

namespace allot::kube::dra {
namespace {

// Verdicts of selectors that are gone are forgotten only by starting again.
constexpr std::size_t most_verdicts = 128;

// Empty if it has a value.
std::string evaluate(const cel::Selector& selector, const Device& device, bool& matches) {
  try {
    matches = selector.matches(device.subject);
    return "";
  } catch (const cel::Error& error) {
    return error.what();
  }
}

Verdict judge(const cel::Selector& selector, const Device& device) {
  for (const std::uint64_t known : device.verdicts) {
    if (known >> 2U == selector.serial) return static_cast<Verdict>(known & 3U);
  }
  bool matches = false;
  Verdict verdict = Verdict::Fails;
  if (evaluate(selector, device, matches).empty()) verdict = matches ? Verdict::Yes : Verdict::No;
  if (device.verdicts.size() == most_verdicts) device.verdicts.clear();
  device.verdicts.push_back(selector.serial << 2U | static_cast<std::uint64_t>(verdict));
  return verdict;
}

std::string first_failure(const Selectors& selectors, const Device& device) {
  for (const auto& selector : selectors) {
    bool matches = false;
    std::string failure = evaluate(*selector, device, matches);
    if (!failure.empty()) return failure;
  }
  return "";
}

}  // namespace

void Catalog::put_slice(Field object) {
  Slice slice = read_slice(object);
  drop(slice.uid);
  const std::string key = slice.name + " " + slice.uid;
  slices_[slice.uid] = {slice.pool_key, key};
  Pool& pool = unsettle(slice.pool_key);
  pool.slices.emplace(key, std::move(slice));
}

void Catalog::put_class(Field object) {
  classes_[object["metadata"]["name"].text()] = {uid_of(object),
                                                 read_selectors(object["spec"]["selectors"]),
                                                 read_configs(object["spec"]["config"])};
  rules_revision_ = ++revision_;
}

void Catalog::put_taint_rule(Field object) {
  const Field selector = object["spec"]["deviceSelector"];
  const Field taint = object["spec"]["taint"];
  rules_[uid_of(object)] = {
      .driver = selector["driver"].text(),
      .pool = selector["pool"].text(),
      .device = selector["device"].text(),
      .device_class = selector["deviceClassName"].text(),
      .selectors = read_selectors(selector["selectors"]),
      .taint = {taint["key"].text(), taint["value"].text(), taint["effect"].text()}};
  rules_revision_ = ++revision_;
}

void Catalog::drop(const std::string& uid) {
  const auto slice = slices_.find(uid);
  if (slice != slices_.end()) {
    unsettle(slice->second.first).slices.erase(slice->second.second);
    slices_.erase(slice);
    return;
  }
  const auto is_it = [&](const auto& entry) { return entry.second.uid == uid; };
  if (rules_.erase(uid) + std::erase_if(classes_, is_it) > 0) rules_revision_ = ++revision_;
}

// Takes the pool out of the indexes while its devices are still there to be named.
Pool& Catalog::unsettle(const std::string& key) {
  ++revision_;
  Pool& pool = pools_[key];
  if (!unsettled_.insert(key).second) return pool;
  pool.key = key;
  roaming_.erase(key);
  for (const Device* device : pool.devices) devices_.erase(device->id);
  for (const auto& [node, local] : pool.local) {
    by_node_[node].erase(key);
    if (by_node_[node].empty()) by_node_.erase(node);
  }
  return pool;
}

void Catalog::settle() {
  for (const std::string& key : unsettled_) {
    Pool& pool = pools_[key];
    pool.settle();
    if (!pool.roaming.empty()) roaming_[key] = &pool;
    for (const Device* device : pool.devices) devices_.emplace(device->id, device);
    for (const auto& [node, local] : pool.local) by_node_[node][key] = &pool;
    if (pool.slices.empty()) pools_.erase(key);
  }
  unsettled_.clear();
}

std::vector<const Pool*> Catalog::pools_on(const std::string& node) const {
  std::vector<const Pool*> pools;
  const auto found = by_node_.find(node);
  if (found == by_node_.end()) return pools;
  for (const auto& [key, pool] : found->second) pools.push_back(pool);
  return pools;
}

const Device* Catalog::find_device(const std::string& id) const {
  const auto found = devices_.find(id);
  return found == devices_.end() ? nullptr : found->second;
}

const DeviceClass* Catalog::find_class(const std::string& name) const {
  const auto found = classes_.find(name);
  return found == classes_.end() ? nullptr : &found->second;
}

bool Catalog::covers(const TaintRule& rule, const Device& device) const {
  if ((!rule.driver.empty() && rule.driver != device.subject.driver) ||
      (!rule.device.empty() && rule.device != device.name) ||
      (!rule.pool.empty() && rule.pool != device.pool()))
    return false;
  if (!rule.device_class.empty()) {
    const DeviceClass* device_class = find_class(rule.device_class);
    if (device_class == nullptr || judge(device_class->selectors, device) != Verdict::Yes)
      return false;
  }
  return judge(rule.selectors, device) == Verdict::Yes;
}

const Taint* Catalog::barring_taint(const Device& device, const Option& option) const {
  if (device.rules_revision != rules_revision_) {
    device.rules_revision = rules_revision_;
    device.rule_taints.clear();
    for (const auto& [uid, rule] : rules_) {
      if (covers(rule, device)) device.rule_taints.push_back(rule.taint);
    }
  }
  const auto first_barring = [&](const std::vector<Taint>& taints) -> const Taint* {
    for (const Taint& taint : taints) {
      if (taint.bars() && !tolerates(option.tolerations, taint)) return &taint;
    }
    return nullptr;
  };
  const Taint* own = first_barring(device.taints);
  return own != nullptr ? own : first_barring(device.rule_taints);
}

Verdict judge(const Selectors& selectors, const Device& device) {
  for (const auto& selector : selectors) {
    const Verdict verdict = judge(*selector, device);
    if (verdict != Verdict::Yes) return verdict;
  }
  return Verdict::Yes;
}

Verdict judge(const DeviceClass& device_class, const Option& option, const Device& device) {
  const Verdict verdict = judge(device_class.selectors, device);
  return verdict == Verdict::Yes ? judge(option.selectors, device) : verdict;
}

std::string failure_of(const DeviceClass& device_class, const Option& option,
                       const Device& device) {
  const std::string of_class = first_failure(device_class.selectors, device);
  return "request " + option.name + ": a selector" +
         (of_class.empty() ? "" : " of class " + option.device_class) + " fails on device " +
         device.id + ": " + (of_class.empty() ? first_failure(option.selectors, device) : of_class);
}

}  // namespace allot::kube::dra
