#include "core/sizing/pledges.hpp"

#include <algorithm>
#include <cmath>

#include "core/access.hpp"
#include "core/sizing/pace.hpp"
#include "core/sizing/soundness.hpp"
#include "core/sizing/worth.hpp"
#include "core/tenure.hpp"

namespace allot {
namespace {

// Longer than the default `stop_grace`, so that most preemptible jobs may use the place meanwhile.
constexpr Millis usual_allowance{60'000};
constexpr std::size_t most_starts_tried = 24;
constexpr std::size_t most_nodes_tried = 256;

bool is_active(const Pledge& pledge, Time at) { return pledge.from <= at && at < pledge.until; }

// What the node has at the time once the jobs that `stay` and the other jobs' pledges have theirs.
template <class Stays>
Stock stock_at(const State& state, NodeId node, Time at, JobId asking, Stays stays) {
  Stock stock = state.ledger.planned_stock(node);
  for (const Ledger::Seat& seat : state.ledger.seats(node)) {
    if (seat.job == asking || !stays(state.job(seat.job)))
      stock.give(state.cluster(), state.ledger.planned(seat.job)[seat.replica]);
  }
  for (const auto& [id, pledge] : state.pledges) {
    if (id == asking || !is_active(pledge, at)) continue;
    for (const Replica& replica : pledge.place) {
      if (replica.node == node) stock.take(state.cluster(), replica);
    }
  }
  return stock;
}

// The same for the queues: whether they then let the job have `charge`, as a firm job if `firm`.
template <class Stays>
bool has_room_at(const State& state, Time at, const Job& job, const Charge& charge, bool firm,
                 Stays stays) {
  const QueueTree& tree = state.tree();
  if (!tree.has_quotas() && !tree[job.queue].limited) return true;
  for (const Bar::Kind kind : {Bar::Kind::lend, Bar::Kind::firm}) {
    if (kind == Bar::Kind::firm && !firm) continue;
    Tally tally(kind);
    tally.refit(tree, false);
    for (const auto& [id, other] : state.jobs) {
      if (id == job.id || other.size == 0 || !stays(other)) continue;
      tally.add(tree, other.queue,
                kind == Bar::Kind::firm ? other.account.firm : other.account.planned, +1);
    }
    for (const auto& [id, pledge] : state.pledges) {
      if (id != job.id && is_active(pledge, at))
        tally.add(tree, state.job(id).queue, pledge.charge, +1);
    }
    if (tally.bar(tree, job.queue, charge)) return false;
  }
  return true;
}

// The GPUs that are out of service, or reserved for others at any time.
GpuSet closed_on(const State& state, const Job& job, NodeId node) {
  GpuSet closed = state.ledger.out_of_service(node);
  for (const Reserved& reserved : state.reservations) {
    const auto there = reserved.gpus.find(node);
    if (there != reserved.gpus.end() && !state.tree().contains(reserved.queue, job.queue))
      closed |= there->second;
  }
  return closed;
}

// Whether the node's present hours last until the job is gone.
bool lasts_for(const State& state, const Job& job, const Pledge& pledge, NodeId node) {
  const Time closes = closing_of(state, node);
  if (closes == end_of_time) return true;
  const Course& course = state.course(job.id);
  // One that may be slowed for others can be there until its deadline.
  const Time ends =
      std::max(pledge.until, course.may_be_slowed() ? course.deadline.value_or(Time{}) : Time{});
  return ends + job.stop_grace <= closes &&
         stay_of(state, job) <= closes - pledge.from - pledge.allowance;
}

auto stays_for(const State& state, const Pledge& pledge) {
  return [&state, &pledge](const Job& other) {
    return is_bound_by(pledge, other, known_end(state, other));
  };
}

// Looks for a place over one span of time.
class Timetable {
 public:
  Timetable(const State& state, Placer& placer, const Job& job)
      : state_(&state), placer_(&placer), job_(&job) {
    for (const Rung& rung : state.course(job.id).sizes) add_nodes(*rung.form);
  }

  // The times at which something comes free.
  std::set<Time> ends() const {
    std::set<Time> times;
    for (const NodeId node : nodes_) {
      for (const Ledger::Seat& seat : state_->ledger.seats(node))
        times.insert(known_end(*state_, state_->job(seat.job)));
    }
    for (const auto& [id, pledge] : state_->pledges) times.insert(pledge.until);

    times.erase(end_of_time);
    return times;
  }

  // The longest that a job which can be evicted there takes to leave.
  Millis longest_grace() const {
    Millis longest;
    for (const NodeId node : nodes_) {
      for (const Ledger::Seat& seat : state_->ledger.seats(node)) {
        const Job& other = state_->job(seat.job);
        if (other.preemptible || (other.promised && state_->course(other.id).preemptible))
          longest = std::max(longest, other.stop_grace);
      }
    }
    return longest;
  }

  std::optional<Pledge> at(std::size_t size, Time from, Millis allowance) const {
    const Time until = finish_after_change(*state_, *job_, size, from + allowance - state_->now);
    Pledge pledge{.size = size, .from = from, .allowance = allowance, .until = until};
    const Form& form = *state_->course(job_->id).sizes[size].form;
    if (from <= state_->now || from + allowance > job_->give_up_at.value_or(end_of_time))
      return std::nullopt;
    Order order{&form, {}, form.least, {}, true};
    for (const NodeId node : nodes_) order.narrowed.emplace(node, stock_during(node, pledge));
    for (const Variant& variant : form.variants) {
      if (has_room_during(pledge, state_->charge_of(form, variant, form.least)))
        order.models.push_back({&variant, form.least});
    }
    std::optional<Placement> place =
        order.models.empty() ? std::nullopt : placer_->place(state_->ledger, order);
    if (!place || !has_power_during(pledge, *place)) return std::nullopt;
    pledge.charge = state_->charge_of(*place);
    pledge.place = std::move(*place);
    return pledge;
  }

 private:
  // Held nodes are left out, or a stream of promises could starve the holder.
  void add_nodes(const Form& form) {
    for (NodeId node = 0; node < state_->cluster().nodes.size(); ++node) {
      const Hold* hold = state_->holds.on(node);
      if (nodes_.size() < most_nodes_tried + static_cast<std::size_t>(form.least) &&
          state_->ledger.open(node) && form.fits[0].suits(node) &&
          (hold == nullptr || hold->job == job_->id))
        nodes_.insert(node);
    }
  }

  // Nobody is counted on to be evicted, unless its estimate is wrong.
  bool stays(const Job& other, const Pledge& pledge, Time at) const {
    return known_end(*state_, other) > at ||
           (other.preemptible && other.stop_grace > pledge.allowance &&
            other.ends_by(state_->now) > at);
  }

  // The load is at its highest at one of these.
  std::vector<Time> peaks_of(const Pledge& pledge) const {
    std::vector<Time> peaks{pledge.from};
    for (const auto& [id, other] : state_->pledges) {
      if (id != job_->id && is_active(pledge, other.from)) peaks.push_back(other.from);
    }
    return peaks;
  }

  Stock stock_during(NodeId node, const Pledge& pledge) const {
    std::optional<Stock> least;
    for (const Time at : peaks_of(pledge)) {
      Stock stock = stock_at(*state_, node, at, job_->id,
                             [&](const Job& other) { return stays(other, pledge, at); });
      if (least) stock.meet(*least);
      least = std::move(stock);
    }
    Stock stock = std::move(least).value_or(Stock{});
    stock.restrict_to(lasts_for(*state_, *job_, pledge, node), closed_on(*state_, *job_, node));
    return stock;
  }

  bool has_power_during(const Pledge& pledge, const Placement& place) const {
    return !state_->grid.any() || std::ranges::all_of(peaks_of(pledge), [&](Time at) {
      Load load(state_->grid, Grid::planned);
      for (const auto& [id, other] : state_->jobs) {
        if (other.size == 0 || stays(other, pledge, at)) continue;
        for (const Replica& replica : state_->ledger.planned(id)) load.lift(replica);
      }
      for (const auto& [id, other] : state_->pledges) {
        if (id == job_->id || !is_active(other, at)) continue;
        for (const Replica& replica : other.place) load.add(replica);
      }
      return !load.overload(place);
    });
  }

  bool has_room_during(const Pledge& pledge, const Charge& charge) const {
    return std::ranges::all_of(peaks_of(pledge), [&](Time at) {
      return has_room_at(*state_, at, *job_, charge, true,
                         [&](const Job& other) { return stays(other, pledge, at); }) &&
             is_within_sure_share(at, charge);
    });
  }

  // What its queue has by promises then must be its share even if all queues want all they can get.
  bool is_within_sure_share(Time at, const Charge& charge) const {
    if (state_->course(job_->id).standing != Course::Standing::none) return true;
    GpuUnits promised = charge.gpus;
    for (const auto& [id, other] : state_->pledges) {
      if (id != job_->id && state_->job(id).queue == job_->queue && is_active(other, at))
        promised += other.charge.gpus;
    }
    for (const JobId id : state_->promised) {
      const Job& other = state_->job(id);
      if (other.queue == job_->queue && other.size > 0 && known_end(*state_, other) > at)
        promised += other.account.firm.gpus;
    }
    return promised <= sure_share(job_->queue);
  }

  GpuUnits sure_share(QueueId queue) const {
    const QueueTree& tree = state_->tree();
    if (queue == whole_cluster) return tree[queue].limit.gpus();
    GpuUnits left = sure_share(tree[queue].parent);
    double weights = 0;
    for (const QueueId sibling : tree[tree[queue].parent].children) {
      left -= tree[sibling].quota.gpus();
      const Members& members = state_->members[sibling];
      if (sibling != queue && tree[sibling].foreign) {
        left -= state_->shares.use(sibling).gpus();
      } else if (tree[sibling].configured || members.running + members.waiting > 0) {
        weights += static_cast<double>(tree[sibling].weight);
      }
    }
    const double part = static_cast<double>(tree[queue].weight) / std::max(weights, 1.0);
    return tree[queue].quota.gpus() + GpuUnits{std::llround(std::max(left, {}).real() * part)};
  }

  const State* state_;
  Placer* placer_;
  const Job* job_;
  std::set<NodeId> nodes_;
};

std::optional<Pledge> latest_pledge(const State& state, const Timetable& timetable,
                                    std::size_t size, Millis run, Time deadline) {
  const Millis allowance = std::max(usual_allowance, timetable.longest_grace());
  const Time last_start = deadline - run;
  std::set<Time, std::greater<>> starts{last_start - allowance};
  for (const auto& [id, other] : state.pledges) starts.insert(other.from - run - allowance);
  for (const Time end : timetable.ends()) starts.insert(end);
  std::size_t tried = 0;
  // With too little slack for the usual allowance, it has what is left.
  for (const bool roomy : {true, false}) {
    for (const Time from : starts) {
      if (from > last_start || from <= state.now || (from + allowance <= last_start) != roomy)
        continue;
      if (++tried > most_starts_tried) break;
      if (auto pledge = timetable.at(size, from, std::min(allowance, last_start - from)))
        return pledge;
    }
    tried = 0;
  }
  return std::nullopt;
}

std::optional<Pledge> soonest_pledge(const Timetable& timetable, std::size_t size,
                                     Time last_start) {
  std::size_t tried = 0;
  for (const Time from : timetable.ends()) {
    if (++tried > 4 * most_starts_tried || from > last_start) break;
    for (const Millis allowance : {Millis{}, timetable.longest_grace()}) {
      if (from + allowance > last_start) break;
      if (auto pledge = timetable.at(size, from, allowance)) return pledge;
    }
  }
  return std::nullopt;
}

}  // namespace

Time binding_end(const State& state, const Job& job) {
  return job.promised && job.size > 0 ? known_end(state, job) : job.ends_by(state.now);
}

Time next_pledge(const State& state, const Job& job, Time finish) {
  Time next = end_of_time;
  for (const auto& [id, pledge] : state.pledges) {
    if (id != job.id && pledge.from >= finish) next = std::min(next, pledge.from);
  }
  return next;
}

bool is_bound_by(const Pledge& pledge, const Job& job, Time ends) {
  return ends > pledge.from && !(job.preemptible && job.stop_grace <= pledge.allowance);
}

void keep_off_pledges(const State& state, const Job& job, Time ends, NodeId node, Stock& stock) {
  for (const auto& [id, pledge] : state.pledges) {
    if (id != job.id && is_bound_by(pledge, job, ends) && touches(pledge.place, {node}))
      stock.meet(stock_at(state, node, pledge.from, job.id, stays_for(state, pledge)));
  }
}

bool leaves_pledged_room(const State& state, const Job& job, const Charge& charge,
                         std::optional<Time> ends) {
  return std::ranges::all_of(state.pledges, [&](const auto& entry) {
    const auto& [id, pledge] = entry;
    return id == job.id || !is_bound_by(pledge, job, ends ? *ends : binding_end(state, job)) ||
           has_room_at(state, pledge.from, job, charge, !job.preemptible, stays_for(state, pledge));
  });
}

bool leaves_pledges(const State& state, const Job& job, const Placement& placement, Time ends) {
  if (state.pledges.empty()) return true;
  const auto open_on = [&](NodeId node) {
    Stock stock = stock_at(state, node, Time{-1}, job.id, [](const Job&) { return false; });
    keep_off_pledges(state, job, ends, node, stock);
    return stock;
  };
  return fits_in(state.cluster(), placement, open_on) &&
         leaves_pledged_room(state, job, state.charge_of(placement), ends);
}

std::optional<Pledge> find_pledge(const State& state, Placer& placer, const Job& job,
                                  std::optional<Time> deadline) {
  const Course& course = state.course(job.id);
  if (job.form->has_roles() || !course.is_timed()) return std::nullopt;
  const Timetable timetable(state, placer, job);
  std::optional<Pledge> soonest;
  for (std::size_t size = 0; size < course.sizes.size(); ++size) {
    const Millis run = finish_after_change(state, job, size, {}) - state.now;
    if (run > job.time_left().value_or(end_of_time) || !is_thrifty_enough(state, job, size))
      continue;
    if (deadline) {
      if (auto pledge = latest_pledge(state, timetable, size, run, *deadline)) return pledge;
    }
    const Time last_start = deadline ? *deadline - run : end_of_time;
    std::optional<Pledge> pledge = soonest_pledge(timetable, size, last_start);
    if (pledge && deadline) return pledge;
    if (pledge && (!soonest || pledge->until < soonest->until)) soonest = std::move(pledge);
  }
  return soonest;
}

bool is_intact(const State& state, const Job& job, const Pledge& pledge) {
  return std::ranges::all_of(pledge.place, [&](const Replica& replica) {
    return state.ledger.open(replica.node) && lasts_for(state, job, pledge, replica.node) &&
           !uses_any(replica, closed_on(state, job, replica.node));
  });
}

std::optional<Sketch> redeem(const State& state, const Job& job, const Pledge& pledge) {
  const bool gated =
      state.tree()[job.queue].limited || state.tree().withholds() || state.grid.any();
  std::vector<const Job*> guests;
  for (const auto& [id, other] : state.jobs) {
    const auto is_near = [&, &planned = state.ledger.planned(id)](const Replica& replica) {
      return touches(planned, {replica.node});
    };
    if (other.preemptible && other.size > 0 &&
        (gated || std::ranges::any_of(pledge.place, is_near)))
      guests.push_back(&other);
  }
  Sketch sketch(state);
  for (const Job* guest : guests) sketch.lift(guest->id);
  const Access access(state, job, Access::Manner::heedless);
  const auto has_room_and_power = [&] {
    if (supply_after(sketch, access).overload(pledge.place)) return false;
    const Sketch::Supposed supposed(sketch);
    return !state.shares.planned().bar(state.tree(), job.queue, pledge.charge);
  };
  if (!sketch.has_room(pledge.place) || !has_room_and_power()) return std::nullopt;
  // As many as can stay: other queues' jobs first, then by priority and age.
  std::ranges::sort(guests, {}, [&](const Job* guest) {
    return std::tuple(guest->queue == job.queue, -guest->priority, guest->arrival);
  });
  for (const Job* guest : guests) {
    sketch.set(job.id, pledge.size, pledge.place);
    const bool back = sketch.restore(guest->id);
    sketch.lift(job.id);
    if (back && !has_room_and_power()) sketch.lift(guest->id);
  }
  sketch.set(job.id, pledge.size, pledge.place);
  return sketch;
}

}  // namespace allot
