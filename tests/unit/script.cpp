#include "unit/script.hpp"

#include <algorithm>
#include <array>
#include <sstream>

#include "models/chance.hpp"

namespace allot {
namespace {

enum class Feature {
  quotas,
  tree,
  limits,
  lend,
  weights,
  models,
  cpus,
  turn,
  min_runtime,
  holds,
  time_limits,
  priorities,
  gangs,
  elastic,
  roles,
  within,
  parts,
  mig,
  outages,
  reservations,
  configure,
  failed_starts,
  late_answers,
  amend,
  sizes,
  deadlines,
  saving,
  count
};

class Author {
 public:
  Author(std::uint64_t seed, const Scale& scale) : dice_(seed), scale_(scale) {
    for (bool& used : features_) used = one_in(dice_, 2);
  }

  Script write() {
    add_nodes();
    script_.rules = rules();
    for (std::size_t left = scale_.cues; left > 0; --left) {
      if (one_in(dice_, scale_.cues_per_instant)) now_ += seconds({1, 5, 10, 10, 30});
      script_.cues.push_back(cue());
    }
    return std::move(script_);
  }

 private:
  bool has(Feature feature) const { return features_.at(static_cast<std::size_t>(feature)); }
  bool draws(Feature feature, std::size_t odds) { return has(feature) && one_in(dice_, odds); }
  Millis seconds(std::initializer_list<int> choices) { return Millis{1000} * pick(dice_, choices); }
  int up_to(std::int64_t most) {
    return static_cast<int>(dice_.below(static_cast<std::size_t>(most) + 1));
  }
  std::string queue() { return pick(dice_, {"a", "a", "b", "b", "c", "unlisted"}); }

  void add_nodes() {
    Cluster& cluster = script_.cluster;
    cluster.kinds = {{"X", {8000}}, {"Y", {16000}}};
    cluster.kinds[0].mig = {{"1g.1gb", 1, 1, {0, 1, 2, 3, 4, 5, 6}, {1000}},
                            {"3g.4gb", 3, 4, {0, 4}, {4000}},
                            {"7g.8gb", 7, 8, {0}, {8000}}};
    cluster.filters = {{"X", {true, false}}, {"Y", {false, true}}};
    cluster.partitions = {{"rack", {"0", "1", "2"}}};
    for (std::size_t left = scale_.node_kinds; left > 0; --left) {
      Node node{"n"};
      node.gpus.assign(pick<std::size_t>(dice_, {1, 2, 4, 4, 8}),
                       {draws(Feature::models, 2) ? 1U : 0U});
      if (has(Feature::cpus)) node.capacity.cpus = {pick(dice_, {4000, 8000, 16000})};
      for (std::size_t copies = scale_.nodes_each; copies > 0; --copies) {
        const int rack = up_to(2);
        node.labels["rack"] = std::to_string(rack);
        cluster.partitions[0].domains.push_back(rack);
        cluster.nodes.push_back(node);
      }
    }
    gpus_ = cluster.offered_gpus().value / one_gpu.value;
  }

  QueueRules leaf(const char* name) {
    QueueRules made{name, draws(Feature::tree, 2) ? "p" : ""};
    const MilliGpus quota = one_gpu * (has(Feature::quotas) ? up_to(gpus_ / 2) : 0);
    if (quota.any() && draws(Feature::models, 3)) {
      made.quota.models[0] = quota;
    } else if (quota.any()) {
      made.quota.gpus = quota;
    }
    if (quota.any() && draws(Feature::cpus, 5)) made.quota.cpus = Millicores{quota.value * 2};
    if (draws(Feature::limits, 2)) made.limit.gpus = quota + one_gpu * (1 + up_to(gpus_ / 3));
    if (quota.any() && draws(Feature::lend, 2)) made.lend.gpus = one_gpu * up_to(gpus_ / 4);
    if (has(Feature::weights)) made.weight = pick(dice_, {0, 500, 1000, 3000});
    if (draws(Feature::turn, 2)) made.turn = seconds({10, 40});
    return made;
  }

  Rules rules() {
    Rules made{.queues = {{"p"}, leaf("a"), leaf("b"), leaf("c")}, .half_life = seconds({60})};
    MilliGpus below;
    for (const QueueRules& each : made.queues) {
      if (!each.quota.models.empty()) made.models = {script_.cluster.filters[0]};
      if (each.parent.empty()) continue;
      below += each.quota.models.empty() ? each.quota.gpus.value_or(MilliGpus{})
                                         : each.quota.models.at(0);
    }
    if (has(Feature::tree) && draws(Feature::limits, 2))
      made.queues[0].limit.gpus = below + one_gpu * (1 + up_to(gpus_ / 2));
    made.hold_after = has(Feature::holds) ? seconds({0, 10, 30}) : seconds({100'000});
    made.hold_limit = seconds({40, 400});
    if (has(Feature::min_runtime)) made.min_runtime = seconds({5, 20});
    made.saving = draws(Feature::saving, 2);
    return made;
  }

  Shape shape() {
    Shape made{.gpus = one_gpu * pick(dice_, {1, 1, 1, 2, 2, 4, 8})};
    if (draws(Feature::parts, 3)) made.gpus = {pick(dice_, {250, 500, 700})};
    if (draws(Feature::parts, 10)) made = {.gpu_memory = {4000}};
    if (draws(Feature::mig, 4)) made = {.mig = pick(dice_, {"1g", "3g"})};
    if (draws(Feature::cpus, 10)) made = {.host = {.cpus = {2000}}};
    if (draws(Feature::cpus, 2)) made.host.cpus = {pick(dice_, {1000, 4000})};
    if (draws(Feature::models, 4)) made.kind_filters = {dice_.below(2)};
    if (draws(Feature::gangs, 3)) made.replicas = pick(dice_, {2, 2, 3, 5});
    return made;
  }

  Needs needs() {
    Needs made{.roles = {shape()}};
    if (draws(Feature::elastic, 3)) {
      made.min_replicas = made.roles[0].replicas;
      made.roles[0].replicas += 1 + up_to(2);
    } else if (draws(Feature::roles, 4)) {
      made.roles.push_back(shape());
      made.roles[1].kind_filters = made.roles[0].kind_filters;
    }
    if (draws(Feature::within, 3)) (one_in(dice_, 3) ? made.prefer_within : made.within) = {0};
    return made;
  }

  std::vector<Size> sizes() {
    std::vector<Size> made;
    const auto add = [&](Shape shape) {
      if (has(Feature::cpus)) shape.host.cpus = {1000};
      made.push_back({{.roles = {std::move(shape)}},
                      (made.empty() ? 0 : made.back().speed) + pick(dice_, {0.1, 0.3})});
    };
    if (draws(Feature::mig, 2)) {
      for (const char* profile : {"1g", "3g"}) add({.mig = profile});
      add({.gpus = one_gpu});
    } else {
      for (const int replicas : {1, 2, 4}) add({.gpus = one_gpu, .replicas = replicas});
    }
    return made;
  }

  void add_terms(JobRequest& made) {
    Terms& terms = made.terms;
    if (draws(Feature::sizes, 2)) {
      terms.sizes = sizes();
      made.needs = terms.sizes[0].needs;
      terms.pliable = made.preemptible && made.checkpoint.kind == Checkpoint::Kind::signal;
      if (has(Feature::late_answers)) terms.resize_delay = std::max(made.stop_grace, Millis{1});
    }
    if (draws(Feature::deadlines, 2)) {
      terms.estimate = seconds({5, 20, 60});
      terms.deadline = now_ + seconds({30, 100, 400});
    }
  }

  JobRequest request(JobId id) {
    JobRequest made{.id = id, .queue = queue(), .needs = needs(), .submitted = now_};
    // Like jobs share a line.
    if (!script_.cues.empty() && one_in(dice_, 3)) {
      const Cue& earlier = script_.cues[dice_.below(script_.cues.size())];
      if (earlier.kind == Cue::Kind::submit) made.needs = earlier.request.needs;
    }
    if (has(Feature::priorities)) made.priority = pick(dice_, {0, 0, 1, 2});
    if (draws(Feature::time_limits, 2)) made.time_limit = seconds({15, 60, 200, 5000});
    if (draws(Feature::time_limits, 10)) made.max_wait = seconds({0, 30});
    made.user = pick(dice_, {"u", "v"});
    made.preemptible = !one_in(dice_, 3);
    if (!one_in(dice_, 3)) made.checkpoint.kind = Checkpoint::Kind::signal;
    made.stop_grace = seconds({0, 10});
    add_terms(made);
    return made;
  }

  Cue cue() {
    using Kind = Cue::Kind;
    Cue made{now_};
    made.request.id = 1 + up_to(last_job_);
    made.target.node = dice_.below(script_.cluster.nodes.size());
    if (one_in(dice_, 3)) made.target.gpu = 0;
    if (draws(Feature::outages, 10)) {
      made.kind = pick(dice_, {Kind::drain, Kind::fail, Kind::resume, Kind::resume});
    } else if (draws(Feature::reservations, 15)) {
      made.kind = one_in(dice_, 4) ? Kind::unreserve : Kind::reserve;
      const Time from = now_ + seconds({0, 20, 70});
      last_reservation_ += made.kind == Kind::reserve ? 1 : 0;
      made.reservation = {last_reservation_, queue(), 1 + up_to(gpus_ / 2), from,
                          from + seconds({20, 100})};
    } else if (draws(Feature::configure, 25)) {
      made.kind = Kind::configure;
      made.rules = rules();
    } else if (draws(Feature::amend, 20)) {
      made.kind = Kind::amend;
      made.request = request(made.request.id);
    } else if (one_in(dice_, 3)) {
      made.kind = one_in(dice_, 4) ? Kind::cancel : Kind::end;
    } else {
      made.request = request(++last_job_);
      if (draws(Feature::late_answers, 2)) made.answer_time = seconds({1, 10, 50});
      if (draws(Feature::failed_starts, 6)) made.failing_starts = 1 + up_to(1);
    }
    return made;
  }

  Dice dice_;
  Scale scale_;
  std::array<bool, static_cast<std::size_t>(Feature::count)> features_{};
  Script script_;
  Time now_;
  std::int64_t gpus_ = 0;
  JobId last_job_ = 0;
  ReservationId last_reservation_ = 0;
};

template <class Unit>
void put(std::ostream& out, const char* name, std::optional<Amount<Unit>> thousandths) {
  if (thousandths) out << ' ' << name << '=' << thousandths->real() / 1000;
}

template <class Unit>
void put(std::ostream& out, const char* name, Amount<Unit> thousandths) {
  if (thousandths.any()) put(out, name, std::optional(thousandths));
}

void put(std::ostream& out, const JobRequest& request) {
  out << ' ' << request.queue << '/' << request.user
      << (request.preemptible ? " preemptible" : " firm") << " priority=" << request.priority;
  for (const Shape& shape : request.needs.roles) {
    out << " {" << shape.replicas << 'x' << shape.mig;
    put(out, "gpus", shape.gpus);
    put(out, "gpu_memory", shape.gpu_memory);
    put(out, "cpus", shape.host.cpus);
    for (const FilterId kind : shape.kind_filters) out << " kind=" << kind;
    out << '}';
  }
  if (request.needs.min_replicas > 0) out << " min_replicas=" << request.needs.min_replicas;
  if (!request.needs.within.empty()) out << " within";
  if (!request.needs.prefer_within.empty()) out << " prefer_within";
  if (request.checkpoint.kind != Checkpoint::Kind::none) out << " checkpoint";
  if (!request.terms.sizes.empty()) out << " sizes";
  put(out, "estimate", request.terms.estimate);
  put(out, "deadline", request.terms.deadline);
  put(out, "resize_delay", request.terms.resize_delay);
  put(out, "time_limit", request.time_limit);
  put(out, "max_wait", request.max_wait);
  put(out, "stop_grace", request.stop_grace);
}

}  // namespace

Script random_script(std::uint64_t seed, const Scale& scale) { return Author(seed, scale).write(); }

std::string to_string(const Placement& placement) {
  std::ostringstream out;
  for (const Replica& replica : placement) {
    out << " n" << replica.node << ':';
    for (const std::size_t gpu : replica.gpus) out << gpu;
    if (replica.slice) out << '@' << replica.slice->start;
  }
  return out.str();
}

std::string to_string(const Cluster& cluster) {
  std::ostringstream out;
  for (NodeId id = 0; id < cluster.nodes.size(); ++id) {
    const Node& node = cluster.nodes[id];
    out << " n" << id << '{' << node.gpus.size() << " of kind " << node.gpus[0].kind
        << " rack=" << cluster.partitions[0].domains[id];
    if (node.capacity.cpus.value != unlimited) put(out, "cpus", node.capacity.cpus);
    out << '}';
  }
  return out.str();
}

std::string to_string(const Rules& rules) {
  std::ostringstream out;
  for (const QueueRules& queue : rules.queues) {
    out << " {" << (queue.parent.empty() ? "" : queue.parent + "/") << queue.name;
    put(out, "quota", queue.quota.gpus);
    for (const auto& [model, gpus] : queue.quota.models) put(out, "quota_of_kind_0", gpus);
    put(out, "cpu_quota", queue.quota.cpus);
    put(out, "limit", queue.limit.gpus);
    put(out, "lend", queue.lend.gpus);
    put(out, "turn", queue.turn);
    if (queue.weight != 1000) out << " weight=" << queue.weight;
    out << '}';
  }
  if (rules.saving) out << " saving";
  put(out, "hold_after", rules.hold_after);
  put(out, "hold_limit", rules.hold_limit);
  put(out, "min_runtime", rules.min_runtime);
  return out.str();
}

std::string to_string(const Cue& cue) {
  using Kind = Cue::Kind;
  constexpr std::array names{"submit", "amend",  "end",     "cancel",    "drain",
                             "fail",   "resume", "reserve", "unreserve", "configure"};
  std::ostringstream out;
  out << names.at(static_cast<std::size_t>(cue.kind));
  if (cue.kind <= Kind::cancel) {
    out << ' ' << cue.request.id;
    if (cue.kind <= Kind::amend) put(out, cue.request);
  } else if (cue.kind <= Kind::resume) {
    out << " n" << cue.target.node;
    if (cue.target.gpu) out << ':' << *cue.target.gpu;
  } else if (cue.kind <= Kind::unreserve) {
    const Reservation& asked = cue.reservation;
    out << ' ' << asked.id << ' ' << asked.queue << " gpus=" << asked.gpus;
    put(out, "from", asked.from);
    put(out, "until", asked.until);
  } else {
    out << to_string(cue.rules);
  }
  return out.str();
}

}  // namespace allot
