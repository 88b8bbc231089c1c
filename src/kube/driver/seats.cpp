#include "kube/driver/seats.hpp"

#include <algorithm>
#include <ranges>

#include "kube/driver/outlook.hpp"
#include "kube/driver/sizing.hpp"

namespace allot::kube {
namespace {

std::string claim_name(const Pod& pod, const std::string& name) {
  return pod.meta.space + "/" + name;
}

// A replica takes the same part of each of its GPUs, and they are of one kind.
Replica& add_gpu(const Cluster& cluster, Placement& seats, std::size_t first, NodeId node,
                 std::size_t gpu, MilliGpus part) {
  const GpuKind& kind = cluster.kind_of(node, gpu);
  const GpuPart taken = kind.thousandth() * part.value;
  const auto takes_it = [&](const Replica& replica) {
    return replica.node == node &&
           (replica.gpus.empty() || (part == one_gpu && replica.part == taken &&
                                     cluster.kind_of(node, replica.gpus[0]) == kind));
  };
  auto replica =
      std::find_if(seats.begin() + static_cast<std::ptrdiff_t>(first), seats.end(), takes_it);
  if (replica == seats.end()) replica = seats.insert(replica, {node});
  replica->gpus.insert(std::ranges::upper_bound(replica->gpus, gpu), gpu);
  replica->part = taken;
  return *replica;
}

void add_draws(Scene& scene, const Allocation& allocation, Placement& seats, std::size_t first) {
  for (const auto& [key, part] : scene.world.claims.inventory.draws_of(allocation)) {
    const std::optional<Target> gpu = scene.board().gpu_with(key);
    if (!gpu || !part.any()) continue;
    Replica& replica =
        add_gpu(scene.board().cluster, seats, first, gpu->node, gpu->gpu.value_or(0), part);
    if (part == one_gpu) scene.board().count_selected(key, replica.host.counters);
  }
}

// The needs that a placement meets exactly. It gives each replica its role.
Needs needs_met_by(const Cluster& cluster, Placement& seats) {
  Needs needs;
  for (Replica& replica : seats) {
    MilliGpus gpus;
    if (!replica.gpus.empty())
      gpus = cluster.kind_of(replica.node, replica.gpus[0]).round_up(replica.part) *
             std::ssize(replica.gpus);
    auto role = std::ranges::find_if(needs.roles, [&](const Shape& shape) {
      return shape.gpus == gpus && shape.host == replica.host;
    });
    if (role == needs.roles.end()) role = needs.roles.insert(role, {gpus, {}, replica.host, 0});
    ++role->replicas;
    replica.role = static_cast<std::size_t>(role - needs.roles.begin());
  }
  return needs;
}

struct Tenancy {
  JobRequest request;
  Placement seats;
  bool leaving = false;
  Time since;
  Past past;
  const Gang* gang = nullptr;  // if these are the pods of a job of allot's that stay
};

// Whether all of its pods but its heads are alike, and no head is larger than those. The core takes
// each replica for an equal part of the job, so it then never expects too much of a shrink.
bool can_shrink(const Scene& scene, const Gang& gang, const Needs& needs, const Placement& seats) {
  const std::vector<Member*> staying = gang.those(&Member::staying);
  if (!gang.spec.preemptible || seats.size() != staying.size() || scene.now < gang.whole_until)
    return false;
  const auto workers =
      std::ranges::count_if(staying, [](const Member* one) { return !one->pod->is_head(); });
  const auto is_no_larger = [&](const Shape& role) { return role.gpus <= needs.roles[0].gpus; };
  return std::ranges::all_of(seats | std::views::take(workers),
                             [](const Replica& replica) { return replica.role == 0; }) &&
         std::ranges::all_of(needs.roles, is_no_larger);
}

void add_sizes(const Scene& scene, const Gang& gang, Tenancy& tenancy) {
  JobRequest& request = tenancy.request;
  const auto pods = static_cast<int>(std::ranges::count_if(gang.members, &Member::staying));
  const int least = std::max(gang.least - gang.excused, 1);
  const bool shrinks = least < pods && (gang.sizes.empty() || request.terms.pliable) &&
                       can_shrink(scene, gang, request.needs, tenancy.seats);
  if (shrinks) {
    request.needs.roles.resize(1);
    request.needs.roles[0].replicas = pods;
    for (Replica& replica : tenancy.seats) replica.role = 0;
  }
  offer_sizes(gang, pods, least, shrinks, request);
  // Of a job with sizes it keeps the first.
  if (!request.terms.sizes.empty()) std::ranges::reverse(tenancy.seats);
  tenancy.past = with_outlook(scene, gang, request, tenancy.past);
}

void tell_core(Scene& scene, Tenancy tenancy, bool anew) {
  Scheduler& scheduler = scene.scheduler();
  const State& state = scheduler.state();
  JobRequest& request = tenancy.request;
  const auto known = state.jobs.find(request.id);
  const bool seated = known != state.jobs.end() && known->second.has_resources();
  if (tenancy.seats.empty()) {
    if (seated) scheduler.set_aside(request.id, scene.now);
    scene.version += seated ? 1U : 0U;
    return;
  }
  request.needs = needs_met_by(state.cluster(), tenancy.seats);
  if (tenancy.gang) add_sizes(scene, *tenancy.gang, tenancy);
  if (seated && !anew && state.ledger.placement(request.id) == tenancy.seats &&
      known->second.stage == (tenancy.leaving ? Stage::leaving : Stage::running))
    return;
  scheduler.adopt(request, tenancy.seats, tenancy.since, scene.now, tenancy.past);
  if (tenancy.leaving) scheduler.stopping(request.id, scene.now);
  ++scene.version;
}

// The controller manager clears a claim when the last pod that it is reserved for has gone.
bool is_spent(const Claim& claim, const std::set<Member*>& users) {
  const auto has_gone = [&](const Claim::Consumer& consumer) {
    return consumer.resource == "pods" && std::ranges::none_of(users, [&](const Member* user) {
             return user->uid() == consumer.uid;
           });
  };
  return std::ranges::count(claim.finalizers, claim_finalizer) > 0 &&
         (!claim.reserved_for.empty() || claim.meta.deleting) &&
         std::ranges::all_of(claim.reserved_for, has_gone);
}

void seat_unborne(Scene& scene, const std::string& name, const Claims::Held* held) {
  Tenancy tenancy{.since = scene.now};
  if (held != nullptr && held->allocation() != nullptr && held->bearer.empty()) {
    add_draws(scene, *held->allocation(), tenancy.seats, 0);
    tenancy.leaving = held->spent;
  }
  std::map<std::string, JobId>& unborne = scene.table->unborne;
  if (tenancy.seats.empty() && !unborne.contains(name)) return;
  JobId& id = unborne[name];
  if (id == 0) id = scene.roster.next_foreign_id();
  tenancy.request = {.id = id, .queue = foreign_queue, .rank = id};
  const bool gone = tenancy.seats.empty();
  tell_core(scene, std::move(tenancy), false);
  if (gone) unborne.erase(name);
}

// A shared claim counts once: for the pod that has had it longest, of those that stay.
void settle_claim(Scene& scene, const std::string& name) {
  Claims& claims = scene.world.claims;
  Claims::Held* held = claims.find(name);
  const Member* bearer = nullptr;
  const auto order = [](const Member* one) {
    return std::tuple(one->leaving(), one->since, std::string_view(one->uid()));
  };
  for (const Member* user : scene.roster.claimants(name)) {
    if (user->gang == nullptr) continue;
    scene.roster.dirty.insert(user->gang->id);
    if (user->placed() && (bearer == nullptr || order(user) < order(bearer))) bearer = user;
  }
  if (held != nullptr) {
    held->bearer = bearer ? bearer->uid() : "";
    held->spent = bearer == nullptr && held->claim.allocation &&
                  is_spent(held->claim, scene.roster.claimants(name));
    if (bearer == nullptr && held->assumed && !held->in_flux()) {
      claims.forget_assumed(*held);
      ++claims.releases;
    }
  }
  seat_unborne(scene, name, held);
}

void mark_claims(Scene& scene, const Pod& pod) {
  for (const std::string& name : pod.claims)
    scene.world.claims.changed.insert(claim_name(pod, name));
}

}  // namespace

void clear_seats(Scene& scene) {
  Roster& roster = scene.roster;
  for (const Member& member : std::exchange(roster.departed, {})) {
    scene.stale |= !scene.board().clear_gpus(member);
    scene.table->census.drop(member.uid());
    mark_claims(scene, *member.pod);
    for (const std::string& name : member.pod->volume_claims) {
      for (const Member* other : roster.mounters(claim_name(*member.pod, name))) {
        if (!other->placed() && other->gang != nullptr) roster.dirty.insert(other->gang->id);
      }
    }
  }
  for (const JobId id : roster.dirty) {
    const Gang* gang = roster.gang(id);
    if (gang == nullptr) continue;
    for (const Member* member : gang->members) {
      if (member->placed()) mark_claims(scene, *member->pod);
    }
  }
  for (const std::string& name : std::exchange(scene.world.claims.changed, {}))
    settle_claim(scene, name);
}

Placement seats_of(Scene& scene, const std::vector<Member*>& members) {
  Board& board = scene.board();
  Placement seats;
  for (Member* member : members) {
    const std::optional<NodeId> node = board.node_id(member->node);
    if (!node) continue;
    scene.stale |= !board.seat_gpus(*member, *node);
    scene.table->census.put(member->pod, *node);
    const std::size_t first = seats.size();
    seats.push_back({*node, board.host_of(*member->pod)});
    for (const std::size_t gpu : member->gpus)
      add_gpu(board.cluster, seats, first, *node, gpu, one_gpu);
    for (const std::string& name : member->pod->claims) {
      const Claims::Held* held = scene.world.claims.find(claim_name(*member->pod, name));
      if (held != nullptr && held->allocation() != nullptr && held->bearer == member->uid())
        add_draws(scene, *held->allocation(), seats, first);
    }
  }
  return seats;
}

JobRequest request_of(const Scene& scene, const Gang& gang, JobId id) {
  if (gang.foreign) return {.id = id, .queue = foreign_queue, .rank = id};
  const JobSpec& spec = gang.spec;
  const QueueConfig* queue = scene.world.queues.config().queues.find(spec.queue);
  const bool stray = spec.queue.empty() || (queue != nullptr && queue->has_children);
  JobRequest request = scene.board().compiler.bare_request(id, spec, gang.career.submitted);
  if (stray) request.queue = stray_queue;
  request.user = gang.space;
  request.rank = gang.id;
  request.max_wait.reset();
  request.terms.deadline = deadline_of(gang);
  if (id != gang.id) request.terms = {};
  return request;
}

Placement placement_of(const Scene& scene, const Gang& gang) {
  const Ledger& ledger = scene.board().state().ledger;
  const Placement& going = ledger.placement(leaving_id(gang.id));
  Placement all = ledger.placement(gang.id);
  const Course* course = scene.board().state().find_course(gang.id);
  if (course == nullptr || course->sizes.size() == 1) std::ranges::reverse(all);
  all.insert(all.end(), going.begin(), going.end());
  return all;
}

void seat_gang(Scene& scene, Gang& gang) {
  const Career& career = gang.career;
  const Time since = career.started.value_or(scene.now);
  Tenancy main{request_of(scene, gang, gang.id),
               seats_of(scene, gang.ranked(&Member::staying)),
               false,
               since,
               {.ran = career.ran, .from_hold = career.from_hold},
               gang.foreign ? nullptr : &gang};
  // Among equals, the core takes an elastic job's first replicas.
  std::ranges::reverse(main.seats);
  if (gang.awaits_its_start()) main.request.time_limit.reset();
  if (gang.shielded_until > scene.now) {
    main.request.shielded_until = gang.shielded_until;
    main.request.terms.pliable = false;
    main.request.time_limit.reset();
  }
  // Its pods have been bound by someone else.
  if (!main.seats.empty() && gang.application && gang.application->request.id == gang.id)
    gang.application.reset();
  const bool anew = std::exchange(gang.reseat, false);
  tell_core(scene, std::move(main), anew);

  Tenancy going{request_of(scene, gang, leaving_id(gang.id)),
                seats_of(scene, gang.those(&Member::leaving)), true, since};
  going.request.time_limit.reset();
  tell_core(scene, std::move(going), false);
}

}  // namespace allot::kube
