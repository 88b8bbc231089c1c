#include "importers/draft.hpp"

#include <algorithm>

#include "kube/base/quantity.hpp"
#include "kube/objects/pod.hpp"
#include "spec/limits.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot::importers {
namespace {

using Children = std::map<std::string, std::vector<DraftQueue*>>;  // by their parent's name

constexpr std::int64_t most_thousandths = limits::count * 1000;

std::int64_t most_of(const std::string& key) {
  return key == "memory" ? static_cast<std::int64_t>(limits::mib) : most_thousandths;
}

std::string shown(const std::string& key, std::int64_t amount) {
  return key == "memory" ? format_size({amount}) : format_thousandths(amount);
}

Children children_of(Draft& draft) {
  Children children;
  for (DraftQueue& queue : draft.queues) children[queue.parent].push_back(&queue);
  return children;
}

void tell(Draft& draft, const DraftQueue& queue, const std::string& text) {
  if (queue.source) {
    draft.notes.add(*queue.source, text);
  } else {
    draft.notes.add("queue " + queue.name + ": " + text);
  }
}

// People write such amounts to mean "no bound".
void drop_the_boundless(Draft& draft, DraftQueue& queue) {
  for (Amounts* amounts : {&queue.quota, &queue.limit, &queue.lend}) {
    std::erase_if(*amounts, [&](const auto& amount) {
      if (amount.second <= most_of(amount.first)) return false;
      tell(draft, queue,
           "its amount of " + amount.first + " is above allot's most, " +
               shown(amount.first, most_of(amount.first)) + ", and is left out");
      return true;
    });
  }
}

void scale(DraftQueue& queue, Children& children, const std::string& key, long double factor) {
  if (const auto own = queue.quota.find(key); own != queue.quota.end())
    own->second = static_cast<std::int64_t>(static_cast<long double>(own->second) * factor);
  for (DraftQueue* child : children[queue.name]) scale(*child, children, key, factor);
}

// Returns its quota, stated or summed.
Amounts fit_quotas(Draft& draft, DraftQueue& queue, Children& children) {
  Amounts sum;
  for (DraftQueue* child : children[queue.name]) {
    for (const auto& [key, amount] : fit_quotas(draft, *child, children)) sum[key] += amount;
  }
  for (const auto& [key, amount] : Amounts(queue.quota)) {
    if (amount < sum[key]) {
      tell(draft, queue,
           "its quota of " + key + ", " + shown(key, amount) + ", is raised to its children's, " +
               shown(key, sum[key]));
      queue.quota.erase(key);
    }
    sum[key] = std::max(sum[key], amount);
  }
  for (const auto& [key, most] : queue.limit) {
    if (sum[key] <= most) continue;
    tell(draft, queue,
         "its quota of " + key + ", " + shown(key, sum[key]) + ", is lowered to its limit, " +
             shown(key, most) + (children[queue.name].empty() ? "" : ", and its children's alike"));
    scale(queue, children, key, static_cast<long double>(most) / sum[key]);
    if (queue.quota.contains(key)) queue.quota[key] = most;
    sum[key] = most;
  }
  return sum;
}

}  // namespace

std::string key_of_resource(const std::string& resource) {
  if (resource == "cpu") return "cpus";
  if (resource == "memory") return "memory";
  // Volcano's name for the GPUs that pods get by a ResourceClaim.
  if (resource == "deviceclass/gpu.nvidia.com") return "gpus";
  return kube::is_gpu_resource(resource) ? "gpus" : "";
}

std::int64_t read_amount(const Value& quantity, const std::string& key) {
  constexpr std::int64_t beyond_any = std::int64_t{1} << 40;  // and sums cannot overflow
  const std::optional<kube::Quantity> read = kube::parse_quantity(trim(quantity.as_text()));
  if (!read) quantity.fail("is not a quantity, such as 8, 500m or 36Gi");
  if (read->nanos < 0) quantity.fail("is below zero");
  const std::int64_t amount = key == "memory" ? read->whole() >> 20 : read->thousandths();
  return std::min(amount, beyond_any);
}

void arrange(Draft& draft) {
  std::set<std::string> names{""};
  for (const DraftQueue& queue : draft.queues) names.insert(queue.name);
  for (const DraftQueue& queue : std::vector(draft.queues)) {
    if (!names.insert(queue.parent).second) continue;
    tell(draft, queue, "its parent " + queue.parent + " was not given, and is made with no bounds");
    draft.queues.push_back({.name = queue.parent});
  }
  Children children = children_of(draft);
  std::vector<DraftQueue> ordered;
  const auto add_below = [&](const auto& self, const std::string& parent,
                             std::size_t depth) -> void {
    if (depth == limits::queue_depth) return;
    for (const DraftQueue* child : children[parent]) {
      ordered.push_back(*child);
      names.erase(child->name);
      self(self, child->name, depth + 1);
    }
  };
  add_below(add_below, "", 0);
  for (const DraftQueue& queue : draft.queues) {
    if (!names.contains(queue.name) || queue.source == nullptr) continue;
    throw InputError(queue.source->object.origin.prefix() + printable(queue.source->label()) +
                     " has parents that make a cycle, or nest deeper than the limit of " +
                     std::to_string(limits::queue_depth));
  }
  draft.queues = std::move(ordered);
}

void reconcile(Draft& draft) {
  for (DraftQueue& queue : draft.queues) drop_the_boundless(draft, queue);
  Children children = children_of(draft);
  for (DraftQueue* top : children[""]) fit_quotas(draft, *top, children);
}

void make_firm(Draft& draft) {
  for (DraftQueue& queue : draft.queues) {
    queue.preemptible = false;
    Amounts kept;
    for (const auto& [key, lent] : std::exchange(queue.lend, {})) {
      if (amount_in(queue.quota, key) > lent) kept[key] = amount_in(queue.quota, key) - lent;
    }
    queue.quota = std::move(kept);
  }
}

}  // namespace allot::importers
