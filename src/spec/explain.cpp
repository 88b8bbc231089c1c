#include "spec/explain.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <utility>

#include "spec/amount_words.hpp"
#include "spec/site_words.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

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

// "a with 3, b with 1"
std::string list_holders(const std::vector<Holder>& holders, const Shortfall& lack,
                         const JobLabel& label) {
  const Resource resource = lack.resource;
  std::vector<std::string> items;
  for (const Holder& holder : holders) {
    if (holder.resource != resource || holder.counter != lack.counter) continue;
    items.push_back(fmt::format("{} with {}{}", label(holder.job),
                                resource == Resource::slices
                                    ? amount_of(Resource::gpus, holder.amount)
                                    : bare_amount(resource, holder.amount),
                                holder.kept ? " (about to start)" : ""));
  }
  return first_few(items);
}

std::string within_one(const Refusal& refusal) {
  return refusal.within.empty() ? "" : " within one " + join(refusal.within, " and one ");
}

// The core knows roles only by their numbers.
std::string role_name(const Refusal& refusal, const JobSpec* spec) {
  const std::size_t role = refusal.role.value_or(0);
  return spec && role < spec->roles.size() ? "its role " + spec->roles[role].name
                                           : fmt::format("its role {}", role + 1);
}

std::string describe_never(const Refusal& refusal, const Cluster& cluster, const JobSpec* spec) {
  std::vector<std::string> needs;
  std::vector<std::string> has;
  for (const Shortfall& lack : refusal.shortfalls) {
    needs.push_back(amount_of(lack, lack.need));
    has.push_back(amount_of(lack, lack.free));
    if (lack.resource == Resource::gpus && cluster.kinds.size() > 1)
      needs.back() += " of one model";
    if (lack.resource == Resource::slices) needs.back() += " of " + refusal.slice;
  }
  if (refusal.roles_clash) {
    if (needs.empty()) return "its roles would each fit, but not all at once" + within_one(refusal);
    return fmt::format("its roles together need {}{}, and the most that they could have is {}",
                       join(needs, " and "), within_one(refusal), join(has, " and "));
  }
  if (!refusal.node) {
    if (refusal.constraints.empty()) return "there is no GPU to give it";
    return "nothing meets " + join(refusal.constraints, " together with ");
  }
  const std::string who = refusal.role ? role_name(refusal, spec) : "it";
  const std::string& node = cluster.nodes[*refusal.node].name;
  if (refusal.replicas == 1) {
    return fmt::format("{} needs {} on one node, and the nearest match, {}, has {}", who,
                       join(needs, " and "), node, join(has, " and "));
  }
  return fmt::format(
      "{} needs {}{} replicas at once{}, and at most {} would fit{}; {} on {} would take {}, and "
      "that has {}{}",
      who, refusal.elastic ? "at least " : "", refusal.replicas, within_one(refusal),
      refusal.replicas_that_fit, refusal.domain.empty() ? "" : ", in " + refusal.domain,
      count_of(refusal.replicas_there, "replica"), node, join(needs, " and "), join(has, " and "),
      !refusal.shortfalls.empty() && refusal.shortfalls[0].resource == Resource::gpus
          ? " (replicas never share a GPU)"
          : "");
}

std::string describe_shortfall(const Shortfall& lack, const Refusal& refusal,
                               const JobLabel& label) {
  const bool share = lack.resource == Resource::gpu_share || lack.resource == Resource::gpu_memory;
  const std::string holders = list_holders(refusal.holders, lack, label);
  return fmt::format(
      "short of {}{}{} (needs {}{}, {} free){}{}", amount_of(lack, lack.need - lack.free),
      lack.resource == Resource::slices ? " of " + refusal.slice : "",
      lack.gpus > 1 ? fmt::format(" on each of {} GPUs", lack.gpus) : "",
      bare_amount(lack.resource, lack.need), share ? " on one GPU" : "",
      bare_amount(lack.resource, lack.free), holders.empty() ? "" : ", held by ", holders);
}

// How much of a gang has room; nothing for a job of one replica.
std::string describe_gang(const Refusal& refusal, const JobSpec* spec) {
  if (refusal.roles_clash)
    return "its roles would each fit, but not all at once" + within_one(refusal);
  if (refusal.replicas == 1) return refusal.role ? "no room for " + role_name(refusal, spec) : "";
  std::string all = fmt::format("its {} replicas, which start together", refusal.replicas);
  if (refusal.elastic)
    all = fmt::format("the {} replicas that it needs at least", refusal.replicas);
  if (refusal.role)
    all = fmt::format("the {} replicas of {}", refusal.replicas, role_name(refusal, spec));
  return fmt::format("room for {} of {}{}{}", refusal.replicas_that_fit, all, within_one(refusal),
                     refusal.domain.empty() ? "" : " (the best is " + refusal.domain + ")");
}

std::vector<std::string> target_names(const std::vector<Target>& targets, const Cluster& cluster) {
  std::vector<std::string> names;
  names.reserve(targets.size());
  for (const Target& target : targets) names.push_back(target_name(target, cluster));
  return names;
}

// "4 GPUs", or "4 GPUs of H100"
std::string rationed(const QueueShortfall& room, std::int64_t amount) {
  return amount_of(room.lack.resource, amount) + (room.model.empty() ? "" : " of " + room.model);
}

std::string describe_rule(const QueueShortfall& room) {
  if (room.kind == Bar::Kind::limit)
    return fmt::format("queue {} has a limit of {}", room.queue, rationed(room, room.limit));
  std::vector<std::string> floors;
  floors.reserve(room.floors.size());
  for (const auto& [queue, amount] : room.floors)
    floors.push_back(
        fmt::format("{} for queue {}", bare_amount(room.lack.resource, amount), queue));
  return fmt::format("{}{}{}",
                     room.kind == Bar::Kind::firm
                         ? "only a preemptible job may borrow quota"
                         : "idle quota is borrowed only as far as `lend` allows",
                     room.queue.empty() ? "" : " under the limit of queue " + room.queue,
                     floors.empty() ? "" : " (kept: " + first_few(floors) + ")");
}

// ". It could run with --preemptible, or with at most 4 GPUs"
std::string describe_way_in(const QueueShortfall& room, const Phrases& phrases) {
  std::vector<std::string> ways;
  if (room.passes_if_preemptible) ways.push_back(fmt::format("with {}", phrases.preemptible));
  if (room.asked && room.allowed) {
    std::vector<std::string> less;
    if (room.allowed->gpus < room.asked->gpus) less.push_back(amount_of(room.allowed->gpus));
    if (room.allowed->cpus < room.asked->cpus)
      less.push_back(amount_of(Resource::cpus, room.allowed->cpus.value));
    if (room.allowed->memory < room.asked->memory)
      less.push_back(amount_of(Resource::memory, room.allowed->memory.value));
    ways.push_back("with at most " + join(less, " and "));
  }
  return ways.empty() ? "" : ". It could run " + join(ways, ", or ");
}

std::string describe_bar(const QueueShortfall& room) {
  const Shortfall& lack = room.lack;
  return fmt::format("{}: it needs {}, and there is room for {}", describe_rule(room),
                     rationed(room, lack.need),
                     lack.free > 0 ? bare_amount(lack.resource, lack.free) : "none");
}

std::string describe_room(const QueueShortfall& room, const JobLabel& label) {
  std::string text = describe_bar(room);
  if (room.held_by) text += fmt::format(" beside what {} holds", label(*room.held_by));
  if (room.passing) text += " until the jobs that are stopping have exited";
  const std::string holders = list_holders(room.holders, room.lack, label);
  return holders.empty() ? text : text + "; in use by " + holders;
}

std::string describe_need_of(const std::string& outages, const std::string& away) {
  if (outages.empty() && !away.empty()) return "it needs hardware that is with its owner: " + away;
  return "it needs hardware that is drained or has failed: " + outages +
         (away.empty() ? "" : "; " + away);
}

Json shortfall_to_json(const Shortfall& lack, const std::vector<Holder>& all) {
  Json holders = Json::array();
  for (const Holder& holder : all) {
    if (holder.resource != lack.resource || holder.counter != lack.counter) continue;
    holders.push_back(
        {{"id", holder.job}, {"amount", amount_to_json(lack.resource, holder.amount)}});
    if (holder.kept) holders.back()["kept"] = true;
  }
  return {{"resource", lack.name.empty() ? key_of(lack.resource) : lack.name},
          {"need", amount_to_json(lack.resource, lack.need)},
          {"free", amount_to_json(lack.resource, lack.free)},
          {"short", amount_to_json(lack.resource, lack.need - lack.free)},
          {"on_gpus", lack.gpus},
          {"holders", holders}};
}

Json room_to_json(const QueueShortfall& room) {
  const Resource resource = room.lack.resource;
  Json json{{"rule", to_string(room.kind)},
            {"queue", text_or_null(room.queue)},
            {"model", text_or_null(room.model)},
            {"limit", room.queue.empty() ? Json() : amount_to_json(resource, room.limit)},
            {"kept", Json::object()},
            {"held_by", room.held_by ? Json(*room.held_by) : Json()}};
  for (const auto& [queue, amount] : room.floors)
    json["kept"][queue] = amount_to_json(resource, amount);
  json.update(shortfall_to_json(room.lack, room.holders));
  json.erase("on_gpus");
  return json;
}

}  // namespace

const char* to_string(Bar::Kind kind) {
  return std::array{"limit", "lend", "firm"}.at(static_cast<std::size_t>(kind));
}

std::string describe(const Refusal& refusal, const Cluster& cluster, const JobLabel& label,
                     const JobSpec* spec, const ClockTime& clock_time, const Phrases& phrases) {
  const std::string verdict = refusal.never ? phrases.never : "";
  if (refusal.power) return verdict + describe(*refusal.power, refusal.never, label);
  if (refusal.hours) return verdict + describe(*refusal.hours, refusal.never, cluster, phrases);
  if (refusal.never && refusal.queues)
    return verdict + describe_bar(*refusal.queues) + describe_way_in(*refusal.queues, phrases);
  if (refusal.never && spec != nullptr && !spec->speeds.empty()) {
    const Speed size = sizes_of(*spec).at(refusal.size);
    const JobSpec fixed = at_size(*spec, size);
    return fmt::format("can never run at the size {} of its speeds: {}. {}", size.name(),
                       describe_never(refusal, cluster, &fixed),
                       describe_hardware(cluster, phrases.lone_node));
  }
  if (refusal.never) {
    return fmt::format("{}{}. {}", verdict, describe_never(refusal, cluster, spec),
                       describe_hardware(cluster, phrases.lone_node));
  }
  const std::string outages = first_few(target_names(refusal.out_of_service, cluster));
  const std::string away = describe(refusal.away, cluster, clock_time);
  if (refusal.needs_repair) return describe_need_of(outages, away);
  std::vector<std::string> parts;
  const std::string lead =
      refusal.queues ? describe_room(*refusal.queues, label) : describe_gang(refusal, spec);
  if (!lead.empty()) parts.push_back(lead);
  std::string where;
  if (refusal.node && cluster.nodes.size() > 1)
    where = fmt::format("on the nearest node, {}, ", cluster.nodes[*refusal.node].name);
  for (const Shortfall& lack : refusal.shortfalls)
    parts.push_back(std::exchange(where, "") + describe_shortfall(lack, refusal, label));
  if (const std::string holders = list_holders(refusal.holders, {Resource::gpus}, label);
      refusal.shortfalls.empty() && !holders.empty())
    parts.push_back("GPUs are held by " + holders);
  if (!outages.empty()) parts.push_back("drained or failed: " + outages);
  if (!away.empty()) parts.push_back(away);
  return join(parts, "; ");
}

Json refusal_to_json(const Refusal& refusal, const Cluster& cluster) {
  Json shortfalls = Json::array();
  for (const Shortfall& lack : refusal.shortfalls)
    shortfalls.push_back(shortfall_to_json(lack, refusal.holders));
  return {{"never", refusal.never},
          {"replicas", refusal.replicas},
          {"replicas_that_fit", refusal.replicas_that_fit},
          {"node", refusal.node ? Json(cluster.nodes[*refusal.node].name) : Json()},
          {"shortfalls", shortfalls},
          {"constraints", refusal.constraints},
          {"role", refusal.role ? Json(*refusal.role) : Json()},
          {"domain", text_or_null(refusal.domain)},
          {"out_of_service", target_names(refusal.out_of_service, cluster)},
          {"queues", refusal.queues ? room_to_json(*refusal.queues) : Json()},
          {"power", refusal.power ? to_json(*refusal.power) : Json()},
          {"hours", refusal.hours ? to_json(*refusal.hours, cluster) : Json()},
          {"away", to_json(refusal.away, cluster)}};
}

std::string target_name(const Target& target, const Cluster& cluster) {
  return cluster.nodes[target.node].name + (target.gpu ? fmt::format(":{}", *target.gpu) : "");
}

std::string describe_hardware(const Cluster& cluster, LoneNode lone_node) {
  if (cluster.nodes.empty()) return "The cluster has no nodes";
  if (cluster.nodes.size() == 1 && lone_node == LoneNode::machine) {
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
