// `Roster::read`: what a gang's pods say of it, together.

#include <algorithm>

#include "kube/driver/roster.hpp"
#include "spec/text.hpp"

namespace allot::kube {
namespace {

Hindrance merge_keys(const std::vector<Member*>& members, Labels& keys) {
  Hindrance fault;
  keys.clear();
  for (const Member* member : members) {
    for (const auto& [key, value] : member->keys) {
      const std::string& first = keys.emplace(key, value).first->second;
      if (first == value || key == "gpus") continue;
      fault = {reasons::invalid, join({"the pods of its gang differ in", key + ":",
                                       in_quotes(first), "and", in_quotes(value)},
                                      " ")};
    }
  }
  return fault;
}

// Lowers the gang's least to its `min_replicas`, or to the smallest of its sizes.
Hindrance find_sizes(Gang& gang) {
  JobSpec& spec = gang.spec;
  const bool stated = gang.keys.contains("min_replicas");
  // Unless it is stated, a minimum of all its pods leaves `speeds` their say.
  if (!stated && spec.min_replicas >= spec.replicas) spec.min_replicas = 0;
  gang.sizes = sizes_of(spec);
  if (gang.sizes.empty() && !spec.speeds.empty()) {
    return {reasons::invalid, "allot.dev/speeds lists no size of at least its minimum of " +
                                  count_of(spec.min_replicas, "pod")};
  }
  if (stated || !spec.speeds.empty()) {
    const int least = gang.sizes.empty() ? spec.min_replicas : gang.sizes[0].count;
    gang.least = std::max(least - gang.ended + gang.excused, 1);
  }
  // It is done only when the pods that are left have run too, however many those are.
  if (gang.ended > 0) gang.sizes.clear();
  return {};
}

// Another scheduler's group states only its least, and takes whatever pods come.
void open_up(Gang& gang, const std::vector<Member*>& members) {
  const Member& latest = *members.back();
  gang.excused = std::max(gang.career.finished, latest.by_owner.ended);
  gang.replicas = std::max(gang.replicas, static_cast<int>(members.size()) + gang.excused);
  // The core would take any pods for the least, so it is given all, and each part has its own.
  if (latest.peer.minima.size() > 1 && !gang.career.started) gang.least = gang.replicas;
}

Hindrance find_peer_fault(const Gang& gang, const std::vector<Member*>& members) {
  std::map<std::string, int> pods;  // by part
  for (const Member* member : members) {
    ++pods[member->peer.part];
    if (member->placed()) continue;
    if (member->peer.fault.any()) return member->peer.fault;
    if (gang.spec.queue.empty() && !member->peer.if_no_queue.empty())
      return {reasons::invalid, member->peer.if_no_queue};
  }
  if (gang.career.started || gang.excused > 0) return {};
  for (const auto& [part, least] : members.back()->peer.minima) {
    if (pods[part] >= least) continue;
    return {reasons::gang, "the part " + in_quotes(part) + " of its gang has " +
                               std::to_string(pods[part]) + " of its " + count_of(least, "pod")};
  }
  return {};
}

Hindrance find_size(Gang& gang, const std::vector<Member*>& members) {
  const Member& latest = *members.back();
  gang.sizes.clear();
  const bool stated = gang.keys.contains("replicas");
  const bool by_owner = !stated && !latest.by_owner.key.empty();
  gang.replicas = stated ? gang.spec.replicas : std::max(latest.by_owner.replicas, 1);
  gang.least = by_owner ? std::max(latest.by_owner.least, 1) : gang.replicas;
  gang.excused = stated ? gang.career.finished : 0;
  if (by_owner && latest.peer.gang) open_up(gang, members);
  const int uncounted = by_owner && !latest.peer.gang ? latest.by_owner.ended : 0;
  gang.ended = std::max({gang.career.finished, uncounted, gang.excused});
  const int all = gang.spec.replicas = gang.replicas + uncounted;
  if (!gang.keys.contains("min_replicas")) gang.spec.min_replicas = gang.least + uncounted;
  if (gang.keys.contains("gang") && !stated && !by_owner) {
    return {reasons::invalid,
            "its gang does not say how many pods it has: add the annotation allot.dev/replicas"};
  }
  if (gang.lone && gang.replicas > 1) {
    return {reasons::invalid,
            "allot.dev/replicas needs the label allot.dev/gang, or an owner, to tell which pods "
            "belong together"};
  }
  const std::string pods = " the " + count_of(all, "pod") + " of its gang";
  if (gang.spec.min_replicas > all)
    return {reasons::invalid, "allot.dev/min-replicas is above" + pods};
  if (!gang.spec.speeds.empty() && gang.spec.speeds.back().count > all) {
    return {reasons::invalid,
            "allot.dev/speeds lists " + gang.spec.speeds.back().name() + ", which is above" + pods};
  }
  return find_sizes(gang);
}

Hindrance find_deadline(Gang& gang, const std::vector<Member*>& members) {
  for (const Member* member : members)
    gang.career.created = std::min(gang.career.created, member->created);
  try {
    check_deadline(gang.spec, gang.career.created);
  } catch (const InputError& error) {
    return {reasons::invalid, std::string(key_prefix) + error.what()};
  }
  return {};
}

// For `max`, and for people to read. Where its pods differ, these are the largest.
void describe_amounts(const std::vector<Member*>& members, JobSpec& spec) {
  spec.gpus = {};
  spec.gpu_memory = spec.memory = spec.disk = {};
  spec.cpus = {};
  spec.mig.clear();
  spec.roles.clear();
  const auto raise = [](auto& most, std::int64_t amount) {
    most.value = std::max(most.value, amount);
  };
  for (const Member* member : members) {
    for (const auto& [name, amount] : member->pod->size) {
      if (is_gpu_resource(name)) raise(spec.gpus, amount * one_gpu.value);
      if (sevenths_of(name) > 0) spec.mig = name.substr(name.find('-') + 1);
      if (name == "cpu") raise(spec.cpus, amount);
      if (name == "memory") raise(spec.memory, amount >> 20);
      if (name == "ephemeral-storage") raise(spec.disk, amount >> 20);
    }
    raise(spec.stop_grace, member->pod->grace.value);
  }
}

ReadJob job_of(const Gang& gang, const Member& first, World& world) {
  ReadJob job = read_pod_job(*first.pod, gang.keys, world.queues.config());
  if (job.spec.queue.empty()) {
    world.look_for_queues();
    if (gang.career.started) job.spec.queue = gang.spec.queue;
  }
  // The queue that was meant may be missing only because it is invalid.
  const std::string& meant = gang.keys.contains("queue") ? gang.keys.at("queue") : gang.space;
  if (const std::string why = world.queues.fault_of(meant); !why.empty())
    job.fault = {reasons::invalid, "the Queue " + in_quotes(meant) + " is invalid: " + why};
  if (!gang.keys.contains("priority"))
    job.spec.priority = first.peer.priority.value_or(job.spec.priority);
  return job;
}

}  // namespace

void Roster::read(Gang& gang, World& world) {
  if (!std::exchange(gang.unread, false)) return;
  std::vector<Member*> members = gang.those([](const Member& member) { return !member.leaving(); });
  if (members.empty() && gang.spec.user.empty()) members = gang.members;
  if (members.empty()) return;
  gang.pod_names.clear();
  for (const Member* member : members) gang.pod_names.push_back(member->pod->meta.name);
  gang.selector = members[0]->pod->where.selector;
  gang.spec.user = gang.space;
  if (gang.foreign) return;

  // Labels can be edited, and a job that runs must not slip into another queue.
  Hindrance fault;
  if (!gang.career.started) fault = merge_keys(members, gang.keys);
  const Member* first =
      std::ranges::max(members, {}, [](const Member* one) { return one->pod->priority; });
  ReadJob job = job_of(gang, *first, world);
  gang.spec = std::move(job.spec);
  if (!fault.any()) fault = job.fault;
  if (const Hindrance size = find_size(gang, members); !fault.any()) fault = size;
  if (const Hindrance late = find_deadline(gang, members); !fault.any()) fault = late;
  if (const Hindrance alien = find_peer_fault(gang, members); alien.any()) fault = alien;
  describe_amounts(members, gang.spec);
  gang.spec.name = gang.space + "/" + (gang.keys.contains("name") ? gang.spec.name : gang.name);
  if (!gang.spec.elastic()) gang.spec.min_replicas = 0;
  gang.fault = fault;
  gang.reseat = true;
}

}  // namespace allot::kube
