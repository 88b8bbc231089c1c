#include "core/sizing/slicer.hpp"

#include <algorithm>

#include "core/access.hpp"
#include "core/seating.hpp"
#include "core/sizing/pace.hpp"
#include "core/sizing/pledges.hpp"

namespace allot {
namespace {

constexpr std::size_t most_tenanted_sites = 24;
constexpr std::size_t most_nodes_with_room = 4;
constexpr std::size_t most_moves_tried = 6;
// So that a draft stays where it is unless another place is better.
constexpr double worth_of_staying = 1e-4;

Slices slices_filled(const Cluster& cluster, const Replica& replica) {
  return replica.slice ? slices_of(cluster, replica) : all_slices;
}

Slices taken_of(const GpuKind& kind, const GpuStock& stock) {
  return stock.left == kind.whole() ? stock.cut : all_slices;
}

bool is_on(const Placement& placement, const Slicer::Site& site) {
  return !placement.empty() && placement[0].node == site.node && placement[0].gpus[0] == site.gpu;
}

Berth berth_of(const Cluster& cluster, const Replica& replica, double worth, std::size_t size) {
  return {slices_filled(cluster, replica), worth, size, replica.slice ? replica.slice->start : 0};
}

bool can_be_recut(const Sketch& sketch, JobId id) {
  const State& state = sketch.state();
  const Course& course = state.course(id);
  const Job& job = state.job(id);
  const Placement& has = sketch.placement(id);
  return course.by_slice && !has.empty() && !sketch.is_pinned(id) && is_adjustable(job) &&
         (course.pliable || !job.has_resources()) && state.ledger.open(has[0].node) &&
         !state.ledger.out_of_service(has[0].node)[has[0].gpus[0]];
}

template <class Move>
std::vector<Move> best_few(std::vector<Move> moves) {
  std::ranges::stable_sort(moves, std::greater{}, &Move::gain);
  moves.resize(std::min(moves.size(), most_moves_tried));
  return moves;
}

}  // namespace

Slicer::Slicer(const Sketch& sketch, const std::set<NodeId>& first)
    : sketch_(&sketch), state_(&sketch.state()) {
  find_sites(first);
}

void Slicer::find_sites(const std::set<NodeId>& first) {
  std::map<std::pair<NodeId, std::size_t>, std::vector<JobId>> tenanted;
  std::set<NodeId> roomy = first;
  std::set<FormId> forms;
  for (const JobId id : state_->sized) {
    if (!state_->course(id).by_slice) continue;
    if (const Rung& least = state_->course(id).sizes[0]; forms.insert(least.form_id).second) {
      for (const NodeId node :
           state_->ledger.nodes_with_room(least.form->fits[0], most_nodes_with_room))
        roomy.insert(node);
    }
    if (!can_be_recut(*sketch_, id)) continue;
    const Replica& at = sketch_->placement(id)[0];
    tenanted[{at.node, at.gpus[0]}].push_back(id);
  }
  // Crowded GPUs have the most to gain, and those with one job the most to give.
  std::vector<std::tuple<std::size_t, NodeId, std::size_t>> ranked;
  ranked.reserve(tenanted.size());
  for (const auto& [at, ids] : tenanted) ranked.emplace_back(ids.size(), at.first, at.second);
  std::ranges::sort(ranked);
  const auto later = std::ranges::stable_partition(
      ranked, [&](const auto& one) { return first.contains(std::get<1>(one)); });
  if (ranked.size() > most_tenanted_sites) {
    const auto surplus = static_cast<std::ptrdiff_t>(ranked.size() - most_tenanted_sites);
    const auto from =
        ranked.end() - surplus - std::max<std::ptrdiff_t>(std::ssize(later) - surplus, 0) / 2;
    ranked.erase(from, from + surplus);
  }
  for (const auto& [crowding, node, gpu] : ranked) {
    add_site(node, gpu, tenanted[{node, gpu}]);
    roomy.insert(node);
  }
  for (const auto& [node, stock] : sketch_->free_stocks()) roomy.insert(node);
  for (const NodeId node : roomy) {
    for (std::size_t gpu = 0; gpu < state_->cluster().nodes[node].gpus.size(); ++gpu) {
      if (sites_.size() < 2 * most_tenanted_sites && !tenanted.contains({node, gpu}))
        add_site(node, gpu, {});
    }
  }
}

void Slicer::add_site(NodeId node, std::size_t gpu, std::vector<JobId> tenants) {
  auto found = free_.find(node);
  if (found == free_.end()) found = free_.emplace(node, sketch_->free(node)).first;
  Site site{node, gpu, 0, std::move(tenants)};
  const GpuKind& kind = state_->cluster().kind_of(node, gpu);
  GpuStock& stock = found->second.gpus[gpu];
  site.fixed = taken_of(kind, stock);
  for (const JobId id : site.tenants) {
    const Course& course = state_->course(id);
    site.fixed &= ~slices_filled(state_->cluster(), sketch_->placement(id)[0]);
    site.needed += course.sizes[course.need].gpus();
  }
  if (site.fixed == all_slices) return;
  stock = {kind.whole(), site.fixed};
  sites_.push_back(std::move(site));
}

const Slicer::Newcomer& Slicer::tenant(JobId id) {
  if (const auto known = tenants_.find(id); known != tenants_.end()) return known->second;
  const Job& job = state_->job(id);
  return tenants_[id] = {&job, appraise(*sketch_, job, target_of(*state_, job)),
                         binding_end(*state_, job)};
}

// What holds, reservations and pledges keep from the job there.
Slices Slicer::closed_to(const Newcomer& job, const Site& site) const {
  const Placement& has = state_->ledger.planned(job.job->id);
  const Form& form = *job.job->form;
  const Stock& free = free_.at(site.node);
  const Placement& sketched = sketch_->placement(job.job->id);
  const bool enters = sketched.empty() || sketched[0].node != site.node;
  const GpuKind& kind = state_->cluster().kind_of(site.node, site.gpu);
  if (!form.fits[0].allows(site.node) || (enters && !free.host.covers(form.host)) ||
      (form.within && form.within->of_node[site.node] < 0) ||
      (!has.empty() && state_->cluster().kind_of(has[0].node, has[0].gpus[0]).model != kind.model))
    return all_slices;
  const Access access(*state_, *job.job, Access::Manner::polite, job.ends);
  if (!access.keeps_something_on(site.node)) return 0;
  Stock stock = free;
  access.narrow(site.node, stock);
  const bool was_there = !has.empty() && has[0].node == site.node;
  if (!was_there && !stock.host.covers(form.host)) return all_slices;
  const Slices own = is_on(has, site) ? slices_filled(state_->cluster(), has[0]) : 0;
  return taken_of(kind, stock.gpus[site.gpu]) & ~own;
}

Berths Slicer::berths_on(const Newcomer& job, const Site& site, bool may_grow) const {
  const Cluster& cluster = state_->cluster();
  const JobId id = job.job->id;
  const Course& course = state_->course(id);
  const Appraisal& worth = job.appraisal;
  const Placement& sketched = sketch_->placement(id);
  const Placement& runs = state_->ledger.placement(id);
  const Slices closed = closed_to(job, site) | site.fixed;
  const KindId kind = cluster.nodes[site.node].gpus[site.gpu].kind;
  const std::size_t most = may_grow ? course.sizes.size() - 1 : sketch_->size(id);
  Berths berths;
  const auto offer = [&](const Berth& berth) {
    if ((berth.taken & closed) == 0 && berth.size <= most) berths.push_back(berth);
  };
  if (is_on(sketched, site)) {
    berths.push_back(
        berth_of(cluster, sketched[0], worth.as_sketched + worth_of_staying, sketch_->size(id)));
  }
  if (worth.where_it_runs && is_on(runs, site))
    offer(berth_of(cluster, runs[0], *worth.where_it_runs, course.had));
  for (std::size_t size = 0; size <= most; ++size) {
    const Fit& fit = course.sizes[size].form->fits[0];
    const std::optional<double>& anew = worth.anew[size];
    if (!anew || !fit.part_of(kind).any()) continue;
    if (const MigProfile* profile = fit.slice_of(kind)) {
      for (const int start : profile->starts) offer({profile->at(start), *anew, size, start});
    } else {
      offer({all_slices, *anew, size});
    }
  }
  return berths;
}

Layouts Slicer::layouts_of(const Site& site, std::optional<JobId> without) {
  Layouts layouts(site.fixed, state_->rules.saving ? cost_of_a_gpu : 0);
  for (const JobId id : site.tenants) {
    if (id == without) continue;
    const auto [berths, added] = at_home_.try_emplace(id);
    if (added) berths->second = berths_on(tenant(id), site, !tenant(id).appraisal.gated);
    layouts.add(berths->second);
  }
  return layouts;
}

double Slicer::present_worth(const Site& site) {
  double worth = 0;
  Slices taken = site.fixed;
  for (const JobId id : site.tenants) {
    worth += tenant(id).appraisal.as_sketched + worth_of_staying;
    taken |= slices_filled(state_->cluster(), sketch_->placement(id)[0]);
  }
  return worth + Layouts(0, state_->rules.saving ? cost_of_a_gpu : 0).room_worth(taken);
}

std::vector<Slicer::Move> Slicer::insertions(const Newcomer& newcomer) {
  const Course& course = state_->course(newcomer.job->id);
  GpuUnits least = units_per_gpu;
  for (std::size_t size = 0; size < course.sizes.size(); ++size) {
    if (newcomer.appraisal.anew[size] || (newcomer.appraisal.where_it_runs && size == course.had))
      least = std::min(least, course.sizes[size].gpus());
  }
  std::vector<Move> moves;
  for (std::size_t to = 0; to < sites_.size(); ++to) {
    const Site& site = sites_[to];
    if (site.needed + least > units_per_gpu) continue;
    const Berths berths = berths_on(newcomer, site, true);
    if (berths.empty()) continue;
    if (const auto best = layouts_of(site, std::nullopt).best_with(berths))
      moves.push_back({best->worth - present_worth(site), to, &newcomer});
  }
  return best_few(std::move(moves));
}

std::vector<Slicer::Move> Slicer::improvements() {
  std::vector<Layouts> layouts;
  std::vector<double> worths;
  for (const Site& site : sites_) {
    layouts.push_back(layouts_of(site, std::nullopt));
    worths.push_back(present_worth(site));
  }
  std::vector<Move> moves;
  const auto consider = [&](const Layouts& others, double elsewhere, Move move) {
    const auto best = others.best_with(berths_on(*move.mover, sites_[move.to], true));
    move.gain = best ? best->worth + elsewhere : 0;
    if (move.gain > least_gain) moves.push_back(move);
  };
  for (std::size_t from = 0; from < sites_.size(); ++from) {
    for (const JobId id : sites_[from].tenants) {
      const Newcomer& mover = tenant(id);
      const Course& course = state_->course(id);
      const Layouts rest = layouts_of(sites_[from], id);
      const double left_behind = rest.best().value_or(Layouts::Best{}).worth - worths[from];
      for (std::size_t to = 0; to < sites_.size(); ++to) {
        if (to == from) {
          consider(rest, -worths[to], {0, to, &mover, from});
        } else if (sites_[to].needed + course.sizes[course.need].gpus() <= units_per_gpu) {
          consider(layouts[to], left_behind - worths[to], {0, to, &mover, from});
        }
      }
    }
  }
  return best_few(std::move(moves));
}

Sketch Slicer::made(const Move& move) {
  Sketch next = *sketch_;
  const JobId mover = move.mover->job->id;
  const auto recut = [&](const Site& site, const Berths& newcomer) {
    const Layouts layouts = layouts_of(site, mover);
    const Layouts::Best best = layouts.best_with(newcomer).value_or(Layouts::Best{});
    const Berths berths = layouts.berths_of(best);
    auto berth = berths.begin();
    for (const JobId id : site.tenants) {
      if (id != mover && berth != berths.end()) seat(next, state_->job(id), site, *berth++);
    }
    if (best.newcomer != nullptr && best.newcomer->taken != 0)
      seat(next, *move.mover->job, site, *best.newcomer);
  };
  if (move.from && move.from != move.to) recut(sites_[*move.from], {Berth{}});
  recut(sites_[move.to], berths_on(*move.mover, sites_[move.to], true));
  return next;
}

void Slicer::seat(Sketch& sketch, const Job& job, const Site& site, const Berth& berth) const {
  const KindId kind = state_->cluster().nodes[site.node].gpus[site.gpu].kind;
  const Fit& fit = state_->course(job.id).sizes[berth.size].form->fits[0];
  sketch.set(job.id, berth.size, {replica_on(fit, site.node, {site.gpu}, kind, berth.start)});
}

}  // namespace allot
