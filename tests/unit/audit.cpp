#include "unit/audit.hpp"

#include <algorithm>
#include <ranges>

#include "core/hold_search.hpp"
#include "core/sizing/pledges.hpp"
#include "core/starter.hpp"

namespace allot {
namespace {

class Audit {
 public:
  explicit Audit(const Scheduler& scheduler)
      : state_(&scheduler.state()), ledger_(&scheduler.ledger()), backlog_(&scheduler.backlog()) {}

  std::string run() {
    check_ledger();
    check_seats();
    check_stages();
    check_courses();
    check_shares();
    check_members();
    check_timers();
    check_holds();
    check_backlog();
    return fault_;
  }

 private:
  // `id` is that of the job, node or queue.
  template <class Id = int>
  void expect(bool holds, const char* what, Id id = 0) {
    if (!holds && fault_.empty()) fault_ = std::string("stale ") + what + ": " + std::to_string(id);
  }

  std::size_t nodes() const { return state_->cluster().nodes.size(); }

  void check_ledger() {
    Ledger fresh(state_->cluster());
    for (const auto& [id, job] : state_->jobs)
      fresh.set(id, ledger_->placement(id), ledger_->planned(id));
    for (NodeId node = 0; node < nodes(); ++node) {
      if (!ledger_->open(node)) fresh.set_in_service({node}, false);
      for (std::size_t gpu = 0; gpu < state_->cluster().nodes[node].gpus.size(); ++gpu) {
        if (ledger_->out_of_service(node)[gpu]) fresh.set_in_service({node, gpu}, false);
      }
      expect(fresh.present_stock(node) == ledger_->present_stock(node), "present stock", node);
      expect(fresh.planned_stock(node) == ledger_->planned_stock(node), "planned stock", node);
      expect(fresh.room(node) == ledger_->room(node), "room", node);
      expect(fresh.holders(node) == ledger_->holders(node), "holders", node);
    }
    expect(fresh.emptying() == ledger_->emptying(), "emptying nodes");
    expect(fresh.impaired() == ledger_->impaired(), "impaired nodes");
    expect(groups_of(fresh) == groups_of(*ledger_), "groups");
  }

  using Groups = std::multiset<std::tuple<std::size_t, Room, std::set<NodeId>>>;
  Groups groups_of(const Ledger& ledger) {
    Groups groups;
    for (std::size_t tier = 0; tier < ledger.tiers().size(); ++tier) {
      for (std::size_t place = 0; place < ledger.tiers()[tier].size(); ++place) {
        const Ledger::Group& group = ledger.groups()[ledger.tiers()[tier][place].group];
        expect(group.place_in_tier == place, "place in tier", tier);
        groups.emplace(tier, group.room, group.nodes);
      }
    }
    return groups;
  }

  void check_seats() {
    using Seats = std::multiset<std::tuple<JobId, std::size_t, GpuUnits>>;
    const Cluster& cluster = state_->cluster();
    std::vector<Seats> wanted(nodes());
    for (const auto& [id, job] : state_->jobs) {
      const Placement& planned = ledger_->planned(id);
      for (std::size_t index = 0; index < planned.size(); ++index)
        wanted[planned[index].node].emplace(id, index, units_of(cluster, planned[index]));
    }
    for (NodeId node = 0; node < nodes(); ++node) {
      Seats seats;
      GpuUnits left =
          units_per_gpu * std::ranges::count(cluster.nodes[node].gpus, true, &Gpu::offered);
      for (const Ledger::Seat& seat : ledger_->seats(node)) {
        seats.emplace(seat.job, seat.replica, seat.gpus);
        left -= seat.gpus;
        const Job& job = state_->job(seat.job);
        const Ledger::Badge badge{job.queue, job.priority, job.evictable(), !job.yields_its_turn(),
                                  job.from_hold};
        expect(seat.badge == badge, "badge", job.id);
      }
      expect(seats == wanted[node], "seats", node);
      expect(left == ledger_->unseated(node) && left >= GpuUnits{}, "unseated", node);
    }
  }

  void check_stages() {
    std::set<JobId> claims;
    std::set<JobId> departing;
    std::set<JobId> growable;
    for (const auto& [id, job] : state_->jobs) {
      const Placement& planned = ledger_->planned(id);
      const bool has_a_plan = job.stage >= Stage::claiming && job.stage != Stage::leaving;
      expect(ledger_->placement(id).empty() != job.has_resources(), "placement", id);
      expect(planned.empty() != has_a_plan && job.size == std::ssize(planned), "size", id);
      expect(job.stage != Stage::running || planned == ledger_->placement(id), "plan", id);
      if (job.stage == Stage::claiming) claims.insert(id);
      if (job.stage == Stage::resizing || job.stage == Stage::leaving) departing.insert(id);
      if (job.stage == Stage::running && job.size < job.form->most) growable.insert(id);
    }
    expect(claims == state_->claims, "claims");
    expect(departing == state_->departing, "departing");
    expect(growable == state_->growable, "growable");
  }

  void check_courses() {
    std::set<JobId> sized;
    std::set<JobId> promised;
    std::set<JobId> drafts;
    std::set<JobId> pledged;
    for (const auto& [id, job] : state_->jobs) {
      expect(job.steered || (!job.promised && !job.drafted), "course", id);
      if (!job.steered) continue;
      const Course& course = state_->course(id);
      expect(job.form == course.sizes.at(course.size).form, "form", id);
      expect(job.size == 0 || job.size == job.form->most, "planned size", id);
      expect(job.preemptible == (course.preemptible && !job.promised), "protection", id);
      if (course.sizes.size() > 1 && job.size > 0) sized.insert(id);
      if (job.promised) promised.insert(id);
      if (job.promised && job.stage == Stage::waiting) pledged.insert(id);
      if (job.drafted) drafts.insert(id);
    }
    expect(sized == state_->sized, "sized jobs");
    expect(promised == state_->promised, "promised jobs");
    expect(drafts == state_->drafts, "drafts");
    expect(std::ranges::equal(pledged, state_->pledges | std::views::keys), "pledges");
  }

  Shares::Account account_of(const Job& job) const {
    const Charge planned = state_->charge_of(ledger_->planned(job.id));
    const GpuUnits full{job.form->gpus.value * job.form->most / job.form->least};
    return {state_->charge_of(ledger_->placement(job.id)), planned,
            job.steered ? job.demand.value_or(full) : std::max(full, planned.gpus),
            job.preemptible || job.size == 0 ? Charge{} : job.guaranteed.value_or(planned)};
  }

  Usage capacity() const {
    Usage sum;
    for (NodeId id = 0; id < nodes(); ++id) {
      if (!ledger_->open(id)) continue;
      const Node& node = state_->cluster().nodes[id];
      sum.add({.cpus = node.capacity.cpus, .memory = node.capacity.memory}, +1);
      for (const Dimension each : {cpus_dimension, memory_dimension})
        sum[each] = std::min(sum[each], unlimited);
      for (std::size_t gpu = 0; gpu < node.gpus.size(); ++gpu) {
        if (node.gpus[gpu].offered && !ledger_->out_of_service(id)[gpu])
          sum.add({units_per_gpu, {}, {}, state_->tree().model_of(node.gpus[gpu].kind)}, +1);
      }
    }
    return sum;
  }

  Usage beyond_capacity(bool only_firm) const {
    Usage sum;
    for (const auto& [id, job] : state_->jobs) {
      if (!job.has_resources() || (only_firm && (job.preemptible || job.guaranteed))) continue;
      for (Replica part : ledger_->planned(id)) {
        const GpuSet& out = ledger_->out_of_service(part.node);
        std::erase_if(part.gpus, [&](std::size_t gpu) { return !out[gpu]; });
        if (ledger_->open(part.node)) part.host = {};
        sum.add(state_->charge_of({part}), +1);
      }
    }
    return sum;
  }

  void check_shares() {
    const QueueTree& tree = state_->tree();
    const Shares& kept = state_->shares;
    Shares fresh;
    for (QueueId queue = 1; queue < tree.size(); ++queue) fresh.queue(tree[queue].name);
    fresh.configure(state_->rules, state_->cluster().kinds.size(), {});
    fresh.set_capacity(capacity());
    fresh.set_beyond(beyond_capacity(false), beyond_capacity(true));
    for (const auto& [id, job] : state_->jobs) {
      const Shares::Account account = account_of(job);
      expect(account.present == job.account.present && account.planned == job.account.planned &&
                 account.demand == job.account.demand && account.firm == job.account.firm,
             "account", id);
      fresh.book(job.queue, {}, account, {});
    }
    for (QueueId queue = 0; queue < tree.size(); ++queue) {
      const Queue& afresh = fresh.tree()[queue];
      expect(afresh.quota == tree[queue].quota && afresh.limit == tree[queue].limit &&
                 afresh.unlent == tree[queue].unlent,
             "quota", queue);
      expect(fresh.share(queue) == kept.share(queue), "share", queue);
      check_tally(fresh.present(), kept.present(), queue, "present tally");
      check_tally(fresh.planned(), kept.planned(), queue, "planned tally");
      check_tally(fresh.firm(), kept.firm(), queue, "firm tally");
    }
  }

  void check_tally(const Tally& fresh, const Tally& kept, QueueId queue, const char* what) {
    const QueueTree& tree = state_->tree();
    expect(fresh.use(queue) == kept.use(queue), what, queue);
    expect(fresh.claim(tree, queue) == kept.claim(tree, queue), what, queue);
    if (queue == whole_cluster || !tree[queue].children.empty()) return;
    // What is used beyond the capacity shows only here.
    expect(fresh.room_at(tree, queue, whole_cluster) == kept.room_at(tree, queue, whole_cluster),
           what, queue);
  }

  void check_members() {
    std::vector<Members> members(state_->tree().size());
    std::vector<GpuUnits> user_use(state_->user_use.size());
    for (const auto& [id, job] : state_->jobs) {
      Members& queue = members[job.queue];
      ++(job.has_resources() ? queue.running : queue.waiting);
      if (!job.has_resources()) queue.wanted += job.account.demand;
      user_use.at(job.user) += job.account.planned.gpus;
      if (!job.evictable()) continue;
      const GpuUnits loss{job.account.planned.gpus.value /
                          (job.size > job.form->least ? job.size : 1)};
      queue.evictable.insert({job.priority, !job.yields_its_turn(), -job.since.value, id, loss,
                              ledger_->planned(id)[0].node, job.size > 1});
      ++queue.least_losses[loss];
    }
    const auto parts = [](const Members& of) {
      return std::tie(of.evictable, of.least_losses, of.running, of.waiting, of.wanted);
    };
    for (QueueId queue = 0; queue < members.size(); ++queue)
      expect(parts(members[queue]) == parts(state_->members.at(queue)), "members", queue);
    expect(user_use == state_->user_use, "use by user");
  }

  static std::optional<Time> alarm_of(const Job& job, Alarm alarm) {
    return job.alarms.at(static_cast<std::size_t>(alarm));
  }

  // A flag is up only once its moment has come, and until then its alarm is set.
  void check_flag(const Job& job, bool flag, Alarm alarm, Time moment, const char* what) {
    expect(flag ? moment <= state_->now && !alarm_of(job, alarm) : alarm_of(job, alarm) == moment,
           what, job.id);
  }

  void check_alarms(const Job& job) {
    const Rules& rules = state_->rules;
    const std::optional<Millis> turn = state_->tree()[job.queue].turn;
    const auto is_set = [&](Alarm alarm) { return alarm_of(job, alarm).has_value(); };
    expect(is_set(Alarm::pause) == (job.stage == Stage::pausing), "pause", job.id);
    expect(is_set(Alarm::hold_limit) == (state_->holds.of(job.id) != nullptr), "hold_limit",
           job.id);
    if (!job.has_resources()) {
      check_flag(job, job.ripe, Alarm::hold_after, job.since + rules.hold_after, "ripeness");
      expect(job.spent == (turn && job.ran >= *turn), "turn", job.id);
      expect(alarm_of(job, Alarm::max_wait) == job.give_up_at, "max_wait", job.id);
      expect(!is_set(Alarm::time_limit) && !is_set(Alarm::min_runtime) && !is_set(Alarm::turn),
             "alarm of a run", job.id);
      return;
    }
    expect(!is_set(Alarm::hold_after) && !is_set(Alarm::max_wait), "alarm of a wait", job.id);
    if (job.stage == Stage::leaving) return;
    expect(alarm_of(job, Alarm::time_limit).value_or(end_of_time) == job.ends_by(state_->now),
           "time_limit", job.id);
    if (!job.preemptible) return;
    check_flag(job, job.mature, Alarm::min_runtime, job.since + rules.min_runtime, "maturity");
    if (turn && job.checkpoint.kind != Checkpoint::Kind::none) {
      check_flag(job, job.spent, Alarm::turn, job.since + *turn - job.ran, "turn");
    } else {
      expect(!job.yields_its_turn() && !is_set(Alarm::turn), "turn", job.id);
    }
  }

  void check_timers() {
    for (const auto& [id, job] : state_->jobs) check_alarms(job);
    for (std::size_t index = 0; index < alarm_count; ++index) {
      Timers::Pending pending;
      for (const auto& [id, job] : state_->jobs) {
        if (const std::optional<Time> at = job.alarms.at(index)) pending.emplace(*at, id);
      }
      expect(pending == state_->timers.pending(static_cast<Alarm>(index)), "timers", index);
    }
  }

  void check_holds() {
    const auto is_placed = [&](JobId id) { return !ledger_->planned(id).empty(); };
    std::map<NodeId, JobId> by_node;
    for (const Hold& hold : state_->holds.all) {
      const Job& holder = state_->job(hold.job);
      expect(holder.stage == Stage::waiting && holder.ripe, "holder", hold.job);
      expect(std::ranges::all_of(hold.blockers, is_placed), "blockers", hold.job);
      expect(std::ranges::all_of(hold.let_on, is_placed), "guests", hold.job);
      for (const Replica& replica : hold.place) {
        const JobId first = by_node.try_emplace(replica.node, hold.job).first->second;
        expect(first == hold.job, "node with two holds", replica.node);
      }
    }
    expect(by_node == state_->holds.by_node, "holds by node");
    expect(std::ranges::all_of(state_->holds.stubborn, is_placed), "stubborn jobs");
  }

  void check_backlog() {
    std::vector<std::map<Traits, std::vector<const Job*>>> lanes(backlog_->lanes().size());
    for (const auto& [id, job] : state_->jobs) {
      if (job.stage == Stage::waiting ? job.promised : job.stage != Stage::claiming || job.steered)
        continue;
      Traits traits{
          job.priority,  job.spent,  job.preemptible, job.ripe, job.stage == Stage::claiming,
          job.restraint, job.form_id};
      if (state_->holds.of(id) != nullptr) traits.holder = id;
      if (job.preemptible) traits.stop_grace = job.stop_grace;
      lanes.at(job.queue)[traits].push_back(&job);
    }
    std::map<FormId, Backlog::Count> forms;
    for (QueueId queue = 0; queue < lanes.size(); ++queue) {
      check_lane(queue, lanes[queue]);
      for (const Line& line : backlog_->lanes()[queue].lines) {
        ++forms[line.traits.form].lines;
        forms[line.traits.form].barred += line.memory.barred ? 1 : 0;
      }
    }
    const auto counts = [](const auto& form) {
      return std::tuple(form.first, form.second.lines, form.second.barred);
    };
    expect(std::ranges::equal(forms, backlog_->forms(), {}, counts, counts), "forms");
  }

  void check_lane(QueueId queue, const std::map<Traits, std::vector<const Job*>>& lines) {
    const Lane& lane = backlog_->lanes()[queue];
    expect(lines.size() == lane.lines.size() && lines.size() == lane.places.size(), "lines", queue);
    Lane fresh;
    for (const auto& [traits, jobs] : lines) {
      const Line& line = lane.lines.at(lane.places.at(traits));
      const Form& form = state_->forms[traits.form];
      ++fresh.sizes[form.gpus];
      ++fresh.ranks[{traits.priority, !traits.spent}];
      Line wanted;
      Ticket first = ticket_of(*state_, *jobs[0]);
      for (const Job* job : jobs) {
        fresh.arrivals.insert(job->arrival);
        wanted.jobs.emplace(job->user, job->arrival, job->id);
        if (const auto left = job->time_left()) wanted.by_time_left.emplace(*left, job->id);
        first = std::min(first, ticket_of(*state_, *job));
      }
      expect(line.traits == traits && line.gpus == form.gpus && line.jobs == wanted.jobs &&
                 line.by_time_left == wanted.by_time_left && line.first(*state_) == first,
             "line", first.job);
    }
    expect(fresh.sizes == lane.sizes, "sizes", queue);
    expect(fresh.ranks == lane.ranks, "ranks", queue);
    expect(fresh.arrivals == lane.arrivals, "arrivals", queue);
  }

  const State* state_;
  const Ledger* ledger_;
  const Backlog* backlog_;
  std::string fault_;
};

// The scheduler does not wake a job for these: they are rare, and dear to watch for.
bool may_be_missed(const State& state, const Job& job, const Action& claim) {
  const auto at_home = [&](const Victim& one) { return state.job(one.job).queue == job.queue; };
  const auto is_held = [&](const Replica& at) { return state.holds.by_node.contains(at.node); };
  return (std::ranges::any_of(claim.victims, at_home) &&
          !std::ranges::all_of(claim.victims, at_home)) ||
         (!job.preemptible && job.time_limit && std::ranges::any_of(claim.placement, is_held));
}

std::string missed_eviction(const State& state, const Donors& donors, const Job& job) {
  if (job.stage != Stage::waiting || job.restraint == Restraint::no_evictions) return {};
  const std::optional<Action> claim = Evictor(state, donors, job).search({}, true).claim;
  if (!claim || claim->victims.empty() || may_be_missed(state, job, *claim) ||
      !leaves_pledges(state, job, claim->placement, job.ends_by(state.now)))
    return {};
  return std::string("missed eviction by ") + to_string(claim->victims[0].rule) + ": " +
         std::to_string(job.id) + " could take from " + std::to_string(claim->victims[0].job);
}

}  // namespace

std::string stale_state(const Scheduler& scheduler) {
  try {
    return Audit(scheduler).run();
  } catch (const std::out_of_range& error) {
    return std::string("stale entry: ") + error.what();
  }
}

std::string missed_action(const Scheduler& scheduler) {
  const State& state = scheduler.state();
  Placer placer(best_fit_policy(state.cluster()));
  for (const auto& [id, job] : state.jobs) {
    if (job.stage != Stage::waiting || job.promised) continue;
    if (find_start(state, placer, job).placement) return "missed start: " + std::to_string(id);
    if (!job.ripe || state.holds.of(id) != nullptr) continue;
    if (const std::optional<Hold> hold = find_hold(state, job).hold; hold && !hold->place.empty())
      return "missed hold: " + std::to_string(id);
  }
  Donors donors;
  donors.survey(state);
  for (const Lane& lane : scheduler.backlog().lanes()) {
    for (const Line& line : lane.lines) {
      std::string fault = missed_eviction(state, donors, state.job(line.first(state).job));
      if (!fault.empty()) return fault;
    }
  }
  return {};
}

}  // namespace allot
