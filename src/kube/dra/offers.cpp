#include "kube/dra/offers.hpp"

#include <algorithm>

namespace allot::kube::dra {
namespace {

bool draws_on(const Device& device, const std::set<std::string>& gpus) {
  return std::ranges::any_of(
      device.draws, [&](const Device::Draw& draw) { return gpus.contains(draw.gpu->key); });
}

// "needs 20Gi of memory, 10Gi left"
std::string shortage_of(const Candidate& share) {
  for (std::size_t at = 0; at < share.consumed.size(); ++at) {
    const Capacity& capacity = share.device->capacities[at];
    const Quantity left = capacity.value - share.load->consumed[at];
    if (share.consumed[at] > left)
      return "needs " + share.consumed[at].text() + " of " + capacity.name + ", " + left.text() +
             " left";
  }
  return "";
}

Quantity room_of(const Candidate& share) {
  return share.device->capacities[0].value - share.load->consumed[0];
}

}  // namespace

std::string Offer::words() const {
  const std::string wanted = std::to_string(count) + (count == 1 ? " device" : " devices");
  std::string words = "request " + option->name + " needs " +
                      (option->all ? "all devices" : wanted) + " of class " + option->device_class +
                      ": ";
  const std::size_t matching =
      candidates.size() + taken + full + overlapped + tainted + barred + unfit + conditional;
  if (matching == 0) return words + "none matches";
  words += std::to_string(matching) + " matching, " + std::to_string(candidates.size()) + " free";
  const auto mention = [&](std::size_t number, const std::string& state) {
    if (number > 0) words += ", " + std::to_string(number) + " " + state;
  };
  mention(taken, "taken");
  if (full > 0) mention(full, "too full (" + shortage_of(roomiest) + ")");
  mention(overlapped, "overlapping what is taken");
  if (tainted > 0) mention(tainted, "tainted (" + taint->words() + ")");
  mention(barred, "kept for other jobs or faulty");
  mention(unfit, "unable to give the capacity asked for");
  mention(conditional, "with bindingConditions, which are not supported");
  return words;
}

NodeDevices::NodeDevices(const Catalog& catalog, const NodeView& node,
                         const Inventory::Wishes& wishes, Stock& stock)
    : catalog_(catalog), wishes_(wishes), stock_(stock) {
  for (const Pool* pool : catalog.pools_on(node.name))
    add(*pool, pool->local.at(node.name).devices, node);
  for (const auto& [key, pool] : catalog.roaming_pools()) add(*pool, pool->roaming, node);
}

void NodeDevices::add(const Pool& pool, const std::vector<Device*>& devices, const NodeView& node) {
  const std::size_t before = devices_.size();
  const Reach* known = nullptr;
  bool reaches = false;
  for (const Device* device : devices) {
    if (device->reach.get() != known) {
      known = device->reach.get();
      reaches = known->selector.matches(node.name, node.labels);
    }
    if (reaches) devices_.push_back(device);
  }
  if (devices_.size() == before) return;
  if (!pool.complete) incomplete_ = "pool " + pool.key + " is not completely published";
  if (pool.repeated.empty()) return;
  invalid_ = "pool " + pool.key + " has two devices called " + pool.repeated;
  devices_.resize(before);
}

Offer NodeDevices::offer_for(const Option& option) const {
  Offer offer{&option, option.count};
  if (option.all && !(invalid_.empty() && incomplete_.empty())) {
    offer.failure = "request " + option.name + " needs all devices, but " +
                    (invalid_.empty() ? incomplete_ : invalid_);
    return offer;
  }
  const DeviceClass& device_class = *catalog_.find_class(option.device_class);
  for (const Device* device : devices_) {
    const Verdict verdict = judge(device_class, option, *device);
    if (verdict == Verdict::Yes) consider(*device, offer);
    if (verdict != Verdict::Fails) continue;
    // kube-scheduler evaluates devices in order until it has enough, and skips those in use.
    if (!option.all && !option.admin && stock_.load_of(*device).owners > 0) continue;
    offer.failure = failure_of(device_class, option, *device);
    if (option.all) offer.candidates.clear();
    break;
  }
  if (option.all) {
    offer.count = std::max<std::size_t>(
        offer.candidates.size() + offer.taken + offer.overlapped + offer.tainted + offer.barred, 1);
  } else if (!wishes_.preferred.empty()) {
    std::ranges::stable_partition(offer.candidates, [&](const Candidate& candidate) {
      return draws_on(*candidate.device, wishes_.preferred);
    });
  }
  return offer;
}

void NodeDevices::consider(const Device& device, Offer& offer) const {
  const Option& option = *offer.option;
  std::optional<std::vector<Quantity>> consumed = device.consumed_by(option.capacity);
  if (device.has_binding_conditions || !consumed) {
    ++(device.has_binding_conditions ? offer.conditional : offer.unfit);
    return;
  }
  Candidate candidate{{&device, &stock_.load_of(device), std::move(*consumed)}};
  if (!option.admin) candidate.gpus = gpus_drawn(device, candidate.consumed);
  const Stock::Lack lack = stock_.lack_of(candidate, option.admin);
  if (lack == Stock::Lack::Capacity) {
    if (offer.full++ == 0 || room_of(candidate) > room_of(offer.roomiest))
      offer.roomiest = candidate;
  } else if (const Taint* taint = catalog_.barring_taint(device, option)) {
    ++offer.tainted;
    offer.taint = taint;
  } else if (lack != Stock::Lack::Nothing) {
    ++(lack == Stock::Lack::Taken ? offer.taken : offer.overlapped);
  } else if (!option.admin && draws_on(device, wishes_.barred)) {
    ++offer.barred;
  } else {
    offer.candidates.push_back(std::move(candidate));
  }
}

}  // namespace allot::kube::dra
