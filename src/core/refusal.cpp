#include "core/refusal.hpp"

#include <algorithm>
#include <numeric>

#include "core/shortfall.hpp"
#include "core/tenure.hpp"

namespace allot {
namespace {

// The missing share of each need, summed.
double distance(const std::vector<Shortfall>& lacks) {
  double sum = 0;
  for (const Shortfall& lack : lacks) {
    sum += static_cast<double>(lack.need - lack.free) / static_cast<double>(lack.need);
  }
  return sum;
}

// The constraints that nothing meets or, if each is met somewhere, all of them.
std::vector<std::string> barring_constraints(const Cluster& cluster, const Shape& shape,
                                             const std::vector<PartitionId>& within) {
  std::vector<std::string> all;
  std::vector<std::string> unmet;
  for (const auto* filters : {&shape.node_filters, &shape.kind_filters}) {
    for (const FilterId id : *filters) {
      const Filter& filter = cluster.filters[id];
      all.push_back(filter.reason);
      if (std::ranges::count(filter.allowed, true) == 0) unmet.push_back(filter.reason);
    }
  }
  for (const PartitionId id : within) {
    all.push_back("within " + cluster.partitions[id].label);
    if (cluster.partitions[id].values.empty()) unmet.push_back(all.back());
  }
  return unmet.empty() ? all : unmet;
}

// One model and one domain of `within`, and how near the job comes to fitting there.
struct Prospect {
  const std::vector<Fit>* fits = nullptr;  // by role
  std::span<const NodeId> nodes;
  bool has_hardware = true;  // were it idle, and all in service
  bool in_service = true;    // were it idle
  std::vector<int> slots;    // by role, up to what it needs

  int replicas() const { return std::accumulate(slots.begin(), slots.end(), 0); }
};

class Examiner {
 public:
  Examiner(const Ledger& ledger, const Ledger& idle, const Form& form, bool never)
      : ledger_(&ledger), idle_(&idle), form_(&form), all_(ledger.cluster().nodes.size()) {
    std::iota(all_.begin(), all_.end(), 0);
    refusal_.never = never;
    refusal_.elastic = form.elastic();
    for (const PartitionId id : form.needs.within)
      refusal_.within.push_back(ledger.cluster().partitions[id].label);
  }

  Refusal examine(const Models& models) {
    const Prospect best = best_prospect(models);
    refusal_.needs_repair = !refusal_.never && !best.in_service;
    name_domain(best);
    list_outages();
    std::size_t role = 0;
    while (role < best.slots.size() && best.slots[role] == form_->least_of(role)) ++role;
    if (role < best.slots.size()) {
      examine_role(best, role);
    } else {
      examine_totals(best);
    }
    return std::move(refusal_);
  }

 private:
  // How many replicas the node would take if its jobs were gone.
  int cleared_slots(NodeId node, const Fit& fit) const {
    if (!ledger_->impaired().contains(node)) return fit.slots(idle_->room(node));
    Stock stock = idle_->free(node);
    stock.restrict_to(ledger_->open(node), ledger_->out_of_service(node));
    return fit.slots(node, stock);
  }

  Prospect survey(const std::vector<Fit>& fits, std::span<const NodeId> nodes) const {
    Prospect prospect{&fits, nodes};
    for (std::size_t role = 0; role < fits.size(); ++role) {
      std::int64_t now = 0;
      std::int64_t cleared = 0;
      std::int64_t ever = 0;
      for (const NodeId node : nodes) {
        if (!fits[role].allows(node)) continue;
        now += fits[role].slots(ledger_->room(node));
        cleared += cleared_slots(node, fits[role]);
        ever += fits[role].slots(idle_->room(node));
      }
      const std::int64_t least = form_->least_of(role);
      prospect.has_hardware &= ever >= least;
      prospect.in_service &= cleared >= least;
      prospect.slots.push_back(static_cast<int>(std::min(now, least)));
    }
    return prospect;
  }

  Prospect best_prospect(const Models& models) const {
    std::vector<const std::vector<Fit>*> choices;
    choices.reserve(models.size());
    for (const Variant* model : models) choices.push_back(&model->fits);
    if (models.empty() && form_->most > 1) {
      for (const Variant& model : form_->variants) choices.push_back(&model.fits);
    }
    if (choices.empty()) choices.push_back(&form_->fits);
    std::vector<std::span<const NodeId>> domains{all_};
    if (form_->within) domains.assign(form_->within->members.begin(), form_->within->members.end());

    std::optional<Prospect> best;
    const auto worth = [&](const Prospect& prospect) {
      const bool suits = std::ranges::any_of(
          prospect.nodes, [&](NodeId node) { return prospect.fits->front().suits(node); });
      return std::tuple(prospect.in_service, prospect.has_hardware, prospect.replicas(), suits);
    };
    for (const std::vector<Fit>* fits : choices) {
      for (const std::span<const NodeId> nodes : domains) {
        Prospect prospect = survey(*fits, nodes);
        if (!best || worth(prospect) > worth(*best)) best = std::move(prospect);
      }
    }
    if (!best) return survey(form_->fits, {});
    // If no model takes a single replica, the nearest node may be of any.
    return refusal_.never && best->replicas() == 0 ? survey(form_->fits, best->nodes) : *best;
  }

  void name_domain(const Prospect& prospect) {
    if (prospect.nodes.empty()) return;
    const Labels& labels = ledger_->cluster().nodes[prospect.nodes[0]].labels;
    for (const std::string& label : refusal_.within)
      refusal_.domain += (refusal_.domain.empty() ? "" : ",") + label + "=" + labels.at(label);
  }

  void list_outages() {
    for (const NodeId node : ledger_->impaired()) {
      const auto of_use = [&](const Fit& fit) {
        return fit.allows(node) && fit.slots(idle_->room(node)) > 0 &&
               (fit.shape().gpu_count() > 0 || !ledger_->open(node));
      };
      if (std::ranges::none_of(form_->fits, of_use)) continue;
      if (!ledger_->open(node)) {
        refusal_.out_of_service.push_back({node});
        continue;
      }
      for (std::size_t gpu = 0; gpu < ledger_->cluster().nodes[node].gpus.size(); ++gpu) {
        if (ledger_->out_of_service(node)[gpu]) refusal_.out_of_service.push_back({node, gpu});
      }
    }
  }

  void examine_role(const Prospect& prospect, std::size_t role) {
    const Fit& fit = (*prospect.fits)[role];
    if (form_->has_roles()) refusal_.role = role;
    refusal_.replicas = form_->least_of(role);
    refusal_.replicas_that_fit = prospect.slots[role];
    if (refusal_.needs_repair) return;
    find_nearest_node(prospect.nodes, fit);
    if (const std::optional<NodeId> node = refusal_.node) {
      refusal_.holders = holders_of(*ledger_, {&*node, 1}, fit, refusal_.shortfalls);
      if (const MigProfile* slice = slice_in(ledger_->room(*node), fit))
        refusal_.slice = slice->name;
    } else if (refusal_.replicas_that_fit == 0) {
      refusal_.constraints =
          barring_constraints(ledger_->cluster(), fit.shape(), form_->needs.within);
    }
  }

  void examine_totals(const Prospect& prospect) {
    refusal_.replicas = form_->least;
    refusal_.roles_clash = form_->has_roles();
    if (!refusal_.roles_clash) {
      refusal_.replicas_that_fit = form_->least;
      return;
    }
    const Fit& fit = *std::ranges::max_element(*prospect.fits, {}, &Fit::demand);
    refusal_.shortfalls = total_shortfalls(*ledger_, prospect.nodes, *form_, fit);
    // If there is enough of everything, but not in the right places, any job there may be why.
    const std::vector<Shortfall> anything{{Resource::gpus}, {Resource::cpus}, {Resource::memory}};
    refusal_.holders = holders_of(*ledger_, prospect.nodes, fit,
                                  refusal_.shortfalls.empty() ? anything : refusal_.shortfalls);
  }

  // How many replicas to judge the node by; zero if it has nothing to tell.
  int replicas_to_aim_at(NodeId node, const Fit& fit) const {
    const int now = fit.slots(ledger_->room(node));
    const int missing = refusal_.replicas - refusal_.replicas_that_fit;
    if (refusal_.never) return now + (all_.size() == 1 ? missing : 1);
    const int aim = std::min(cleared_slots(node, fit), now + missing);
    return aim > now ? aim : 0;
  }

  void find_nearest_node(std::span<const NodeId> nodes, const Fit& fit) {
    for (const NodeId node : nodes) {
      const int aim = fit.suits(node) ? replicas_to_aim_at(node, fit) : 0;
      if (aim == 0) continue;
      std::vector<Shortfall> lacks = shortfalls(ledger_->room(node), fit, aim, refusal_.never);
      if (!refusal_.node || distance(lacks) < distance(refusal_.shortfalls)) {
        refusal_.node = node;
        refusal_.replicas_there = aim;
        refusal_.shortfalls = std::move(lacks);
      }
    }
  }

  const Ledger* ledger_;
  const Ledger* idle_;
  const Form* form_;
  std::vector<NodeId> all_;
  Refusal refusal_;
};

}  // namespace

Refusal explain_refusal(const State& state, const State& idle, const Job& job,
                        const Models& models) {
  Refusal refusal = Examiner(state.ledger, idle.ledger, *job.form, false).examine(models);
  std::erase_if(refusal.out_of_service, [&](const Target& target) {
    const Tenure* tenure = tenure_of(state, target.node);
    if (tenure == nullptr || !is_away(state, target.node)) return false;
    refusal.away.push_back({target.node, tenure->owner,
                            tenure->withdrawn ? std::nullopt : std::optional(tenure->window.from)});
    return !state.ledger.drained(target.node);
  });
  return refusal;
}

Refusal explain_never(const State& idle, const Job& job, const Models& fitting) {
  if (fitting.empty()) return Examiner(idle.ledger, idle.ledger, *job.form, true).examine({});
  return {.never = true,
          .queues = explain_barrier(idle, job, fitting),
          .replicas = job.form->least,
          .replicas_that_fit = job.form->least};
}

}  // namespace allot
