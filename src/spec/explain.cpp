#include "spec/explain.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

constexpr std::size_t most_listed = 8;

struct ResourceWords {
  const char* key;
  const char* noun;
  bool in_mib;
};

ResourceWords words_for(Resource resource) {
  constexpr std::array<ResourceWords, 6> words{{{"gpus", "GPU", false},
                                                {"gpus", "GPU", false},
                                                {"gpu_memory", "GPU memory", true},
                                                {"cpus", "CPU", false},
                                                {"memory", "memory", true},
                                                {"disk", "disk", true}}};
  return words.at(static_cast<std::size_t>(resource));
}

std::string bare_amount(Resource resource, std::int64_t amount) {
  return words_for(resource).in_mib ? approximate_size({amount}) : format_thousandths(amount);
}

std::string amount_of(Resource resource, std::int64_t amount) {
  const ResourceWords words = words_for(resource);
  if (words.in_mib) return fmt::format("{} of {}", bare_amount(resource, amount), words.noun);
  return fmt::format("{} {}{}", bare_amount(resource, amount), words.noun,
                     amount > 1000 ? "s" : "");
}

std::string first_few(std::vector<std::string> items, std::string_view separator) {
  if (items.size() > most_listed) {
    const std::size_t more = items.size() - most_listed;
    items.resize(most_listed);
    items.push_back(fmt::format("and {} more", more));
  }
  return join(items, separator);
}

std::string describe_node(const Node& node, const Cluster& cluster) {
  std::map<KindId, int> counts;
  for (const Gpu& gpu : node.gpus) {
    if (gpu.offered) ++counts[gpu.kind];
  }
  std::vector<std::string> parts;
  for (const auto& [id, count] : counts) {
    const GpuKind& kind = cluster.kinds[id];
    parts.push_back(fmt::format("{} x {}", count, kind.model) +
                    (kind.memory.any() ? " (" + approximate_size(kind.memory) + ")" : ""));
  }
  if (counts.empty()) parts.emplace_back("no usable GPU");
  for (const auto& [resource, amount] : {std::pair{Resource::cpus, node.capacity.cpus.value},
                                         {Resource::memory, node.capacity.memory.value},
                                         {Resource::disk, node.capacity.disk.value}}) {
    if (amount != unlimited) parts.push_back(amount_of(resource, amount));
  }
  return join(parts, ", ");
}

std::string describe_never(const Refusal& refusal, const Cluster& cluster) {
  if (!refusal.node) {
    if (refusal.constraints.empty()) return "there is no GPU to give it";
    return "nothing meets " + join(refusal.constraints, " together with ");
  }
  std::vector<std::string> needs;
  std::vector<std::string> has;
  for (const Shortfall& lack : refusal.shortfalls) {
    needs.push_back(amount_of(lack.resource, lack.need));
    has.push_back(amount_of(lack.resource, lack.free));
    if (lack.resource == Resource::gpus && cluster.kinds.size() > 1)
      needs.back() += " of one model";
  }
  const std::string& node = cluster.nodes[*refusal.node].name;
  if (refusal.replicas == 1) {
    return fmt::format("it needs {} on one node, and the nearest match, {}, has {}",
                       join(needs, " and "), node, join(has, " and "));
  }
  return fmt::format(
      "it needs {} replicas at once, and at most {} would fit; {} on {} would take {}, and that "
      "has {}{}",
      refusal.replicas, refusal.replicas_that_fit, count_of(refusal.replicas_there, "replica"),
      node, join(needs, " and "), join(has, " and "),
      refusal.shortfalls.at(0).resource == Resource::gpus ? " (replicas never share a GPU)" : "");
}

std::string describe_shortfall(const Shortfall& lack, const Refusal& refusal,
                               const JobLabel& label) {
  const bool share = lack.resource == Resource::gpu_share || lack.resource == Resource::gpu_memory;
  std::vector<std::string> holders;
  for (const Holder& holder : refusal.holders) {
    if (holder.resource != lack.resource) continue;
    holders.push_back(
        fmt::format("{} with {}", label(holder.job), bare_amount(holder.resource, holder.amount)));
  }
  return fmt::format("short of {}{} (needs {}{}, {} free), held by {}",
                     amount_of(lack.resource, lack.need - lack.free),
                     lack.gpus > 1 ? fmt::format(" on each of {} GPUs", lack.gpus) : "",
                     bare_amount(lack.resource, lack.need), share ? " on one GPU" : "",
                     bare_amount(lack.resource, lack.free), first_few(holders, ", "));
}

Json amount_to_json(Resource resource, std::int64_t amount) {
  return words_for(resource).in_mib ? Json(amount) : thousandths_to_json(amount);
}

}  // namespace

std::string describe(const Refusal& refusal, const Cluster& cluster, const JobLabel& label) {
  if (refusal.never) {
    return fmt::format("can never run: {}. {}", describe_never(refusal, cluster),
                       describe_hardware(cluster));
  }
  std::string text;
  if (refusal.replicas > 1) {
    text = fmt::format("room for {} of its {} replicas, which start together; ",
                       refusal.replicas_that_fit, refusal.replicas);
  }
  if (refusal.node && cluster.nodes.size() > 1) {
    text += fmt::format("on the nearest node, {}, ", cluster.nodes[*refusal.node].name);
  }
  std::vector<std::string> lacks;
  lacks.reserve(refusal.shortfalls.size());
  for (const Shortfall& lack : refusal.shortfalls)
    lacks.push_back(describe_shortfall(lack, refusal, label));
  return text + join(lacks, "; ");
}

Json refusal_to_json(const Refusal& refusal, const Cluster& cluster) {
  Json shortfalls = Json::array();
  for (const Shortfall& lack : refusal.shortfalls) {
    Json holders = Json::array();
    for (const Holder& holder : refusal.holders) {
      if (holder.resource != lack.resource) continue;
      holders.push_back(
          {{"id", holder.job}, {"amount", amount_to_json(lack.resource, holder.amount)}});
    }
    shortfalls.push_back({{"resource", words_for(lack.resource).key},
                          {"need", amount_to_json(lack.resource, lack.need)},
                          {"free", amount_to_json(lack.resource, lack.free)},
                          {"short", amount_to_json(lack.resource, lack.need - lack.free)},
                          {"on_gpus", lack.gpus},
                          {"holders", holders}});
  }
  return {{"never", refusal.never},
          {"replicas", refusal.replicas},
          {"replicas_that_fit", refusal.replicas_that_fit},
          {"node", refusal.node ? Json(cluster.nodes[*refusal.node].name) : Json()},
          {"shortfalls", shortfalls},
          {"constraints", refusal.constraints}};
}

std::string describe_hardware(const Cluster& cluster) {
  if (cluster.nodes.size() == 1) {
    const Node& node = cluster.nodes[0];
    std::vector<std::string> labels;
    labels.reserve(node.labels.size());
    for (const auto& [label, value] : node.labels)
      labels.push_back(fmt::format("{}={}", label, value));
    return fmt::format("This machine has {}{}{}", describe_node(node, cluster),
                       labels.empty() ? "" : "; labels ", first_few(labels, ", "));
  }
  std::map<std::string, int> counts;
  for (const Node& node : cluster.nodes) ++counts[describe_node(node, cluster)];
  std::vector<std::string> sorts;
  sorts.reserve(counts.size());
  for (const auto& [sort, count] : counts)
    sorts.push_back(count_of(count, "node") + " with " + sort);
  return "The cluster has " + first_few(sorts, "; ");
}

}  // namespace allot
