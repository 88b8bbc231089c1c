#include "core/state.hpp"

#include <algorithm>
#include <utility>

#include "core/counts.hpp"
#include "core/tenure.hpp"

namespace allot {
namespace {

bool extends(const Placement& next, const Placement& last) {
  return next.size() >= last.size() && std::equal(last.begin(), last.end(), next.begin());
}

bool is_impaired(const Ledger& ledger, const Placement& placement) {
  return std::ranges::any_of(
      placement, [&](const Replica& at) { return ledger.impaired().contains(at.node); });
}

// Whether a job that has and is to have these may count beyond the capacity.
bool reaches_beyond(const Ledger& ledger, const Placement& present, const Placement& planned) {
  return !present.empty() && (is_impaired(ledger, present) || is_impaired(ledger, planned));
}

GpuUnits full_size(const Form& form) { return {form.gpus.value * form.most / form.least}; }

template <class Entry>
void tell(std::set<Entry>& set, const Entry& entry, int sign) {
  if (sign > 0) {
    set.insert(entry);
  } else {
    set.erase(entry);
  }
}

std::int64_t capped_sum(std::int64_t sum, std::int64_t more) {
  return std::min(sum + more, unlimited);
}

}  // namespace

State::State(const Cluster& cluster, Rules first_rules) : forms(cluster), ledger(cluster) {
  configure(std::move(first_rules));
}

Job State::make_job(const JobRequest& request) {
  const QueueId queue = shares.queue(request.queue);
  const UserId user = users_.try_emplace({queue, request.user}, users_.size()).first->second;
  const FormId form = forms.intern(request.needs);
  members.resize(tree().size());
  user_use.resize(users_.size());
  longest_grace = std::max(longest_grace, request.stop_grace);
  return {.id = request.id,
          .queue = queue,
          .user = user,
          .form_id = form,
          .form = &forms[form],
          .priority = request.priority,
          .preemptible = request.preemptible,
          .checkpoint = request.checkpoint,
          .restart_cost = request.restart_cost,
          .stop_grace = request.stop_grace,
          .time_limit = request.time_limit,
          .give_up_at = request.max_wait ? std::optional(request.submitted + *request.max_wait)
                                         : std::nullopt,
          .arrival = request.rank ? *request.rank : arrivals_++,
          .may_evict = request.may_evict,
          .may_hold = request.may_hold,
          .shielded_until = request.shielded_until,
          .since = request.submitted,
          .restraint = request.may_evict ? Restraint::none : Restraint::no_evictions};
}

void State::withdraw(Job& job) { count(job, -1); }

void State::enter(Job& job, Stage stage, Placement present, Placement planned) {
  const Placement& had = ledger.placement(job.id);
  const Placement& was_to_have = ledger.planned(job.id);
  if (present != had || planned != was_to_have) {
    const bool gives_up = !extends(planned, was_to_have);
    const bool frees = !extends(present, had);
    if (gives_up) touch(was_to_have);
    if (frees) touch(had);
    changes.loosened |= gives_up || frees;
    if (gives_up && holds.stubborn.contains(job.id)) ++holds.version;
    if (job.stage == Stage::claiming || stage == Stage::claiming) {
      for (const Replica& replica : was_to_have) claims_changed_at.push_back(replica.node);
      for (const Replica& replica : planned) claims_changed_at.push_back(replica.node);
    }
    if (planned.empty()) leave_holds(job, was_to_have);
    const bool beyond =
        reaches_beyond(ledger, had, was_to_have) || reaches_beyond(ledger, present, planned);
    follow_power(job, std::move(present), std::move(planned));
    if (beyond) measure_beyond();
  }
  job.stage = stage;
  job.size = static_cast<int>(ledger.planned(job.id).size());
  rebook(job);
  count(job, +1);
}

// Changes the ledger, and the grid with it.
void State::follow_power(const Job& job, Placement present, Placement planned) {
  if (!grid.any()) {
    ledger.set(job.id, std::move(present), std::move(planned));
    return;
  }
  const Placement& had = ledger.placement(job.id);
  if (present != had) {
    // A job that is adopted has been there since it started.
    const Time at = had.empty() && job.stage != Stage::resizing ? job.since : now;
    for (const Replica& replica : present) {
      if (std::ranges::count(had, replica) == 0) grid.light(replica, at);
    }
  }
  std::set<NodeId> nodes;
  const Placement& was_to_have = ledger.planned(job.id);
  for (const Placement* each :
       {&had, &was_to_have, &std::as_const(present), &std::as_const(planned)}) {
    for (const Replica& replica : *each) nodes.insert(replica.node);
  }
  ledger.set(job.id, std::move(present), std::move(planned));
  for (const NodeId node : nodes) grid.follow(ledger, node);
}

void State::reenter(Job& job) {
  // A promise makes it firm for as long as it holds.
  if (job.steered && is_impaired(ledger, ledger.placement(job.id))) measure_beyond();
  if (job.steered) rebook(job);
  count(job, +1);
}

void State::set_size(Job& job, std::size_t size) {
  Course& its = course(job.id);
  its.size = size;
  job.form = its.sizes[size].form;
  job.form_id = its.sizes[size].form_id;
}

void State::forget(Job& job) {
  enter(job, Stage::waiting, {}, {});
  withdraw(job);
  shares.book(job.queue, job.account, {}, now);
  changes.queues.push_back(job.queue);
  timers.clear(job);
  changes.everything |= pledges.erase(job.id) > 0;
  courses.erase(job.id);
  jobs.erase(jobs.find(job.id));
}

void State::count(const Job& job, int sign) {
  Members& queue = members[job.queue];
  (job.has_resources() ? queue.running : queue.waiting) += sign;
  if (!job.has_resources()) queue.wanted += job.account.demand * sign;
  user_use[job.user] += job.account.planned.gpus * sign;
  if (sign > 0 && job.size > 0) {
    ledger.set_badge(
        job.id, {job.queue, job.priority, job.evictable(), !job.yields_its_turn(), job.from_hold});
  }
  if (job.stage == Stage::waiting && !job.promised)
    add_count(queue.waiting_priorities, job.priority, sign);
  if (job.steered) count_steered(job, sign);
  if (job.stage == Stage::claiming) tell(claims, job.id, sign);
  if (job.stage > Stage::running) tell(departing, job.id, sign);
  if (job.stage != Stage::running) return;
  if (job.form->elastic() && job.size < job.form->most) tell(growable, job.id, sign);
  if (!job.evictable()) return;
  GpuUnits least_loss = job.account.planned.gpus;
  if (job.form->elastic() && job.size > job.form->least) least_loss.value /= job.size;
  tell(queue.evictable,
       Evictable{job.priority, !job.yields_its_turn(), -job.since.value, job.id, least_loss,
                 ledger.planned(job.id)[0].node, job.size > 1},
       sign);
  add_count(queue.least_losses, least_loss, sign);
}

void State::count_steered(const Job& job, int sign) {
  const Course& its = course(job.id);
  if (its.sizes.size() > 1 && job.size > 0) tell(sized, job.id, sign);
  if (its.may_be_on_time() || its.standing == Course::Standing::promised) tell(dated, job.id, sign);
  if (its.by_slice && its.size > 0 && job.stage == Stage::waiting && !job.promised)
    tell(choosy, job.id, sign);
  if (job.promised) tell(promised, job.id, sign);
  if (job.drafted) tell(drafts, job.id, sign);
}

void State::rebook(Job& job) {
  const Placement& planned = ledger.planned(job.id);
  Shares::Account account{charge_of(ledger.placement(job.id)), charge_of(planned),
                          job.demand.value_or(full_size(*job.form))};
  if (!job.preemptible && !planned.empty()) account.firm = job.guaranteed.value_or(account.planned);
  // A share of a GPU's memory counts for more on a small GPU than it was reckoned at.
  if (!job.steered) account.demand = std::max(account.demand, account.planned.gpus);
  changes.loosened |= account.firm.gpus < job.account.firm.gpus;
  const bool replanned = account.planned != job.account.planned;
  // Once no unlent quota is idle, it bars nobody.
  changes.loosened |=
      replanned && tree().withholds() &&
      (tree().intricate() || shares.planned().slack(tree(), job.queue, whole_cluster).any());
  shares.book(job.queue, job.account, account, now);
  const bool runs_nothing =
      job.account.present.gpus.any() && !shares.present().use(job.queue).gpus().any();
  if (replanned || runs_nothing || account.demand != job.account.demand)
    changes.queues.push_back(job.queue);
  job.account = account;
}

void State::leave_holds(const Job& job, const Placement& planned) {
  if (holds.stubborn.erase(job.id) > 0) ++holds.version;
  for (const Replica& replica : planned) {
    if (Hold* hold = holds.on(replica.node)) {
      hold->blockers.erase(job.id);
      hold->let_on.erase(job.id);
    }
  }
  if (!grid.any()) return;
  // It may be in the way by its power alone.
  for (Hold& hold : holds.all)
    hold.unsettled |= hold.blockers.erase(job.id) + hold.let_on.erase(job.id) > 0;
}

void State::configure(Rules next) {
  rules = std::move(next);
  shares.configure(rules, cluster().kinds.size(), now);
  members.resize(tree().size());
  grid.configure(rules, ledger, now);
  configure_tenures(*this);
  measure_capacity();
  for (auto& [id, job] : jobs) {
    job.account = {};
    rebook(job);
  }
}

void State::set_in_service(const Target& target, bool in_service) {
  ledger.set_in_service(target, in_service);
  measure_capacity();
}

void State::measure_capacity() {
  Usage capacity;
  const std::vector<GpuSet> dark = grid.unpowered(ledger);
  unpowered = {};
  for (NodeId id = 0; id < cluster().nodes.size(); ++id) {
    if (!ledger.open(id)) continue;
    const Node& node = cluster().nodes[id];
    capacity[cpus_dimension] = capped_sum(capacity[cpus_dimension], node.capacity.cpus.value);
    capacity[memory_dimension] = capped_sum(capacity[memory_dimension], node.capacity.memory.value);
    capacity.add({.gpus = loose_units(node.capacity)}, +1);
    for (std::size_t gpu = 0; gpu < node.gpus.size(); ++gpu) {
      if (!dark.empty() && dark[id][gpu]) {
        unpowered += units_per_gpu;
      } else if (node.gpus[gpu].offered && !ledger.out_of_service(id)[gpu]) {
        capacity.add({.gpus = units_per_gpu, .model = tree().model_of(node.gpus[gpu].kind)}, +1);
      }
    }
  }
  shares.set_capacity(capacity);
  measure_beyond();
  changes.everything = true;
  ++holds.version;
}

void State::measure_beyond() {
  Usage all;
  Usage firm;
  for (const NodeId node : ledger.impaired()) {
    for (const Ledger::Seat& seat : ledger.seats(node)) {
      if (ledger.placement(seat.job).empty()) continue;  // a claim, which is about to be dropped
      Replica part = ledger.planned(seat.job)[seat.replica];
      std::erase_if(part.gpus, [&](std::size_t gpu) { return !ledger.out_of_service(node)[gpu]; });
      if (ledger.open(node)) part.host = {};
      const Charge charge = charge_of({part});
      all.add(charge, +1);
      if (!job(seat.job).preemptible && !job(seat.job).guaranteed) firm.add(charge, +1);
    }
  }
  shares.set_beyond(all, firm);
}

Charge State::charge_of(const Placement& placement) const {
  Charge charge;
  for (const Replica& replica : placement) {
    charge.gpus += units_of(cluster(), replica);
    charge.cpus += replica.host.cpus;
    charge.memory += replica.host.memory;
    if (!replica.gpus.empty())
      charge.model = tree().model_of(cluster().nodes[replica.node].gpus[replica.gpus[0]].kind);
  }
  return charge;
}

Charge State::charge_of(const Form& form, const Variant& variant, int replicas) const {
  const auto scaled = [&](std::int64_t at_least_size) {
    return replicas == form.least ? at_least_size : at_least_size / form.least * replicas;
  };
  return {{scaled(variant.gpus.value)},
          {scaled(form.host.cpus.value)},
          {scaled(form.host.memory.value)},
          variant.kind ? tree().model_of(*variant.kind) : other_models};
}

bool State::is_vacant(const Placement& placement) const {
  return fits_in(cluster(), placement, [&](NodeId node) { return ledger.present_stock(node); });
}

void State::touch(const Placement& placement) {
  for (const Replica& replica : placement) {
    if (changes.nodes.empty() || changes.nodes.back() != replica.node)
      changes.nodes.push_back(replica.node);
  }
}

}  // namespace allot
