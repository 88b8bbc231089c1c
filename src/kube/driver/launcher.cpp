#include "kube/driver/launcher.hpp"

#include <algorithm>

#include "kube/driver/calls.hpp"
#include "spec/units.hpp"

namespace allot::kube {
namespace {

constexpr const char* claim_trouble = "its claim could not be written: ";
constexpr Millis first_launch_pause{1000};
// A call that got no answer may yet take effect.
constexpr Millis settling_time{2000};

// The terms on which a job got its place go onto its pods. The next scheduler then reads the same,
// whatever has become of its owners and of the defaults.
Labels terms_of(const Gang& gang) {
  Labels keys = gang.keys;
  keys.emplace("queue", gang.spec.queue);
  keys.emplace("preemptible", gang.spec.preemptible ? "true" : "false");
  Labels terms{{"allot.dev/queue", keys["queue"]}, {"allot.dev/preemptible", keys["preemptible"]}};
  if (keys.contains("time_limit")) terms["allot.dev/time-limit"] = keys["time_limit"];
  for (const char* key : {"deadline", "estimate", "speeds"}) {
    if (keys.contains(key)) terms[std::string(key_prefix) + key] = keys[key];
  }
  return terms;
}

// Other schedulers do not see a place that is only kept, and nodes change meanwhile.
bool still_has_room(Scene& scene, const Member& member) {
  Board& board = scene.board();
  const NodeId node = board.node_id(member.node).value_or(0);
  Shape shape{.host = board.host_of(*member.pod)};
  scene.table->nodes.add_fixed(*member.pod, shape);
  Stock without = board.state().ledger.present_stock(node);
  without.host.add(shape.host, +1);
  return board.state().ledger.open(node) && Fit(board.cluster, shape).allows(node) &&
         without.covers(board.cluster, {node, shape.host}) &&
         (member.gpus.empty() ||
          std::ranges::all_of(board.cluster.nodes[node].gpus, &Gpu::offered));
}

}  // namespace

void Launcher::launch(Gang& gang, const std::vector<Member*>& members) {
  const Handle launch = std::make_shared<Launch>(Launch{gang.id, ++launches_});
  for (Member* member : members) {
    member->confirmed = scene_->options->shadow && member->placed();
    member->launch = launch->serial;
    launch->uids.push_back(member->uid());
    for (const std::string& name : member->pod->claims)
      launch->claims[gang.space + "/" + name].push_back(member->uid());
  }
  if (!scene_->options->shadow) advance(launch);
}

std::vector<Member*> Launcher::members_of(const Launch& launch) const {
  std::vector<Member*> members;
  for (const std::string& uid : launch.uids) {
    Member* member = scene_->roster.member(uid);
    if (member == nullptr || member->launch != launch.serial || !member->staying() ||
        !scene_->board().node_id(member->node))
      return {};
    members.push_back(member);
  }
  return members;
}

void Launcher::advance(const Handle& launch) {
  while (launch->pending == 0) {
    const std::vector<Member*> members = members_of(*launch);
    if (launch->failure.any() || (members.empty() && launch->step != Step::done)) {
      give_up(*launch);
      return;
    }
    switch (launch->step) {
      case Step::rehearse:
        for (std::size_t index = 0; members.size() > 1 && index < members.size(); ++index)
          send(launch, calls::bind(*members[index]->pod, members[index]->node, {}, true),
               reasons::binding, "a binding was refused: ");
        break;
      case Step::select:
        launch->deadline = scene_->clock() + scene_->options->settings.volume_timeout;
        for (const Member* member : members) select_nodes(launch, *member);
        if (!launch->selected.empty() || !launch->volumes.empty())
          scene_->at(launch->deadline, [this] { ++scene_->version; });
        break;
      case Step::await:
        if (is_done_waiting(*launch, members)) break;
        awaiting_.push_back(launch);
        return;
      case Step::protect:
      case Step::reserve:
        write_claims(launch);
        break;
      case Step::bind:
        for (Member* member : members) bind(launch, *member);
        break;
      case Step::done:
        finish(*launch);
        return;
    }
    launch->step = static_cast<Step>(static_cast<int>(launch->step) + 1);
  }
}

Client::Then Launcher::expect(const Handle& launch, const char* reason, const char* what) {
  ++launch->pending;
  return [=, this](const Reply& reply) {
    if (!reply.ok() && !launch->failure.any()) launch->failure = {reason, what + reply.message()};
    answered(launch);
  };
}

void Launcher::send(const Handle& launch, Call call, const char* reason, const char* what) {
  scene_->client.send(std::move(call), expect(launch, reason, what));
}

void Launcher::answered(const Handle& launch) {
  if (--launch->pending == 0) advance(launch);
}

void Launcher::select_nodes(const Handle& launch, const Member& member) {
  const Storage& storage = scene_->world.storage;
  const Machine* node = scene_->world.machines.find(member.node);
  for (const VolumeClaim* claim : storage.reach_of(*member.pod, scene_->kept_volumes).unbound) {
    const std::string name = claim->meta.full_name();
    if (node == nullptr || !launch->handled.insert(name).second) continue;
    if (const Volume* volume = storage.volume_for(*claim, *node, scene_->kept_volumes)) {
      scene_->kept_volumes.insert(volume->meta.name);
      launch->volumes.insert(volume->meta.name);
      if (volume->claim.empty())
        send(launch, calls::keep_volume(*volume, *claim), reasons::volumes,
             "its volume could not be kept for it: ");
    } else if (storage.can_provision(*claim, *node)) {
      launch->selected.insert(name);
      if (claim->selected_node.empty())
        send(launch, calls::select_node(*claim, member.node), reasons::volumes,
             "no node could be selected for its volume: ");
    } else {
      launch->failure = {reasons::volumes,
                         "no volume is left on " + member.node + " for " + claim->meta.name};
    }
  }
}

bool Launcher::has_its_volumes(Launch& launch, const std::vector<Member*>& members) {
  std::string awaited;
  for (const Member* member : members) {
    const Storage::Reach reach = scene_->world.storage.reach_of(*member->pod, {});
    const Machine* node = scene_->world.machines.find(member->node);
    // Binding a claim takes several writes, and between them it can look amiss.
    if (!reach.problem.empty()) awaited = reach.problem;
    for (const VolumeClaim* claim : reach.unbound) {
      const std::string name = claim->meta.full_name();
      awaited = "its PersistentVolumeClaim " + claim->meta.name + " is not bound yet";
      if (!claim->selected_node.empty()) launch.seen_selected.insert(name);
      if (claim->selected_node.empty() && launch.seen_selected.contains(name))
        launch.failure = {reasons::volumes, "the provisioner of " + claim->meta.name +
                                                " turned down " + member->node};
    }
    for (const auto& [cause, nodes] : reach.limits) {
      if (reach.unbound.empty() && node != nullptr && !nodes.matches(node->name, node->labels))
        launch.failure = {reasons::volumes, cause + " rules out " + member->node};
    }
  }
  if (awaited.empty()) return true;
  if (scene_->clock() >= launch.deadline) {
    launch.failure = {reasons::volumes,
                      "it gave its place back after " +
                          format_duration(scene_->options->settings.volume_timeout) + ": " +
                          awaited};
  }
  members[0]->gang->delay = {reasons::volumes, "it has its place, but " + awaited};
  reporter_->stir();
  return false;
}

bool Launcher::is_done_waiting(Launch& launch, const std::vector<Member*>& members) {
  for (const Member* member : members) {
    if (launch.waited && !still_has_room(*scene_, *member))
      launch.failure = {reasons::volumes, "it lost its place on " + member->node +
                                              " while it waited for its volumes"};
  }
  const bool done =
      launch.failure.any() || has_its_volumes(launch, members) || launch.failure.any();
  Gang& gang = *members[0]->gang;
  // Its time limits run only from here.
  if (done && launch.waited) {
    gang.delay = {};
    for (Member* member : members) member->since = scene_->clock();
    if (members.size() == gang.those(&Member::staying).size())
      gang.career.started = scene_->clock();
  }
  if (done == launch.waited) {
    gang.reseat = true;
    scene_->roster.dirty.insert(gang.id);
  }
  launch.waited = true;
  return done;
}

void Launcher::review() {
  for (const Handle& launch : std::exchange(awaiting_, {})) advance(launch);
}

void Launcher::protect(const Handle& launch, const Claim& claim) {
  if (signature_of(*claim.spec).find("\"opaque\"") == std::string::npos) {
    send(launch, calls::protect(claim), reasons::binding, claim_trouble);
    return;
  }
  ++launch->pending;
  scene_->client.send(calls::get_encoded(claim), [this, launch, claim](const Reply& reply) {
    if (!reply.ok() || reply.body.find(claim.meta.uid) == std::string::npos) {
      launch->failure = {reasons::binding, "its claim " + claim.meta.name + " could not be read"};
    } else if (reply.body.find(claim_finalizer) == std::string::npos) {
      send(launch, calls::protect_encoded(claim, reply.body), reasons::binding, claim_trouble);
    }
    answered(launch);
  });
}

void Launcher::write(Claims::Held& held, Call call, Client::Then then) {
  scene_->world.claims.note_write(held);
  scene_->client.send(std::move(call), [this, uid = held.claim.meta.uid,
                                        then = std::move(then)](const Reply& reply) {
    scene_->world.claims.note_answer(uid, reply);
    then(reply);
  });
}

void Launcher::write_claims(const Handle& launch) {
  for (const auto& [name, uids] : launch->claims) {
    Claims::Held* held = scene_->world.claims.find(name);
    if (held == nullptr || held->allocation() == nullptr) {
      launch->failure = {reasons::claims, "its claim " + name + " has gone, or lost its devices"};
      return;
    }
    const Claim& claim = held->claim;
    if (launch->step == Step::protect) {
      if (!claim.allocation && std::ranges::count(claim.finalizers, claim_finalizer) == 0)
        protect(launch, claim);
      continue;
    }
    std::vector<const Pod*> pods;
    for (const std::string& uid : uids) pods.push_back(scene_->roster.member(uid)->pod.get());
    launch->reserved = true;
    write(*held, calls::reserve(claim, claim.allocation ? nullptr : held->allocation(), pods),
          expect(launch, reasons::binding, claim_trouble));
  }
}

void Launcher::bind(const Handle& launch, Member& member) {
  if (member.confirmed) return;
  member.binding = true;
  ++launch->pending;
  const auto then = [this, launch, pod = member.pod, node = member.node](const Reply& reply) {
    if (reply.ok()) {
      reporter_->announce(*pod, "Normal", "Scheduled", "Assigned to " + node);
      answered(launch);
      return;
    }
    const bool uncertain = reply.status == 0 || reply.status == 504;
    scene_->at(scene_->clock() + (uncertain ? settling_time : Millis{}),
               [this, launch, pod, why = reply.message()] { look_up(launch, pod, why); });
  };
  scene_->client.send(calls::bind(*member.pod, member.node, terms_of(*member.gang), false), then);
}

// Only the pod itself can tell whether a binding failed, or merely its answer. It keeps its place
// until that is known.
void Launcher::look_up(const Handle& launch, const std::shared_ptr<const Pod>& pod,
                       const std::string& why) {
  scene_->client.send(calls::get_pod(*pod), [=, this](const Reply& reply) {
    if (!reply.ok() && reply.status != 404) {
      scene_->at(scene_->clock() + settling_time, [=, this] { look_up(launch, pod, why); });
      return;
    }
    const Document found(reply.body);
    Member* member = scene_->roster.member(pod->meta.uid);
    const bool bound = found["metadata"]["uid"].text() == pod->meta.uid &&
                       !found["spec"]["nodeName"].text().empty();
    if (!bound && member != nullptr && !member->confirmed) {
      member->binding = false;
      launch->failure = {reasons::binding, "its binding was refused: " + why};
    }
    answered(launch);
  });
}

// The API server refuses to take the devices from a claim that someone else has reserved too.
void Launcher::release_claim(const std::string& name, const std::vector<std::string>& uids) {
  Claims::Held* held = scene_->world.claims.find(name);
  const auto has_no_place = [&](const std::string& uid) {
    const Member* member = scene_->roster.member(uid);
    return member == nullptr || !member->placed();
  };
  std::vector<std::string> placeless;
  std::ranges::copy_if(uids, std::back_inserter(placeless), has_no_place);
  if (held == nullptr || placeless.empty()) return;
  const bool unused = std::ranges::none_of(scene_->roster.claimants(name), &Member::placed);
  write(*held, calls::unreserve(held->claim, placeless, unused),
        [=, this](const Reply&) { release_if_in_doubt(name, uids); });
}

void Launcher::release_if_in_doubt(const std::string& name, const std::vector<std::string>& uids) {
  scene_->at(scene_->clock() + settling_time, [=, this] {
    const Claims::Held* held = scene_->world.claims.find(name);
    if (held != nullptr && held->in_doubt) release_claim(name, uids);
  });
}

void Launcher::finish(const Launch& launch) {
  for (const std::string& volume : launch.volumes) scene_->kept_volumes.erase(volume);
  if (Gang* gang = scene_->roster.gang(launch.gang)) gang->delay = {};
}

void Launcher::give_up(Launch& launch) {
  Roster& roster = scene_->roster;
  for (const std::string& uid : launch.uids) {
    Member* member = roster.member(uid);
    if (member != nullptr && member->launch == launch.serial && !member->confirmed &&
        !member->binding)
      scene_->unplace(*member);
  }
  for (const auto& [name, uids] : launch.claims) {
    const Claims::Held* held = scene_->world.claims.find(name);
    if (held != nullptr && held->in_doubt) {
      release_if_in_doubt(name, uids);
    } else if (launch.reserved) {
      release_claim(name, uids);
    }
  }
  for (const std::string& volume : launch.volumes) scene_->kept_volumes.erase(volume);
  for (const std::string& name : launch.selected) {
    const VolumeClaim* claim = scene_->world.storage.claim(name);
    if (claim != nullptr && claim->volume.empty() && !claim->selected_node.empty())
      scene_->client.send(calls::select_node(*claim, ""), [](const Reply&) {});
  }
  Gang* gang = roster.gang(launch.gang);
  if (gang == nullptr) return;
  gang->delay = {};
  if (launch.failure.any()) scene_->pause(*gang, launch.failure, first_launch_pause);
}

}  // namespace allot::kube
