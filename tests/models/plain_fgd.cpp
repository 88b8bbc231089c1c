#include "models/plain_fgd.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "spec/models.hpp"

namespace allot {
namespace {

struct Request {
  std::int64_t demand = 0;
  std::int64_t cpus = 0;
  std::uint64_t kinds = 0;  // a bit for each kind of GPU that will do

  auto operator<=>(const Request&) const = default;
  std::int64_t each() const { return std::min<std::int64_t>(demand, 1000); }
  std::int64_t count() const { return (demand + 999) / 1000; }
};

struct Machine {
  std::int64_t cpus = 0;
  std::int64_t memory = 0;
  std::uint64_t kind = 0;
  std::vector<std::int64_t> gpus;  // thousandths free
};

using Classes = std::vector<std::pair<Request, std::int64_t>>;

Request request_of(const JobSpec& job, const Cluster& cluster) {
  Request request{job.gpus.value, job.cpus.value};
  if (job.models.empty() || request.demand == 0) request.kinds = ~std::uint64_t{0};
  for (KindId kind = 0; kind < cluster.kinds.size(); ++kind) {
    for (const std::string& model : job.models) {
      if (model_matches(model, cluster.kinds[kind].model))
        request.kinds |= std::uint64_t{1} << kind;
    }
  }
  return request;
}

Classes typical_classes(const std::vector<Request>& requests) {
  std::map<Request, std::int64_t> counts;
  for (const Request& request : requests) ++counts[request];
  Classes classes(counts.begin(), counts.end());
  std::ranges::stable_sort(classes, std::greater{}, &Classes::value_type::second);
  std::size_t kept = 0;
  for (std::int64_t covered = 0; covered * 100 < std::ssize(requests) * 95;)
    covered += classes[kept++].second;
  classes.resize(kept);
  return classes;
}

double fragmentation(const Machine& machine, const Classes& classes) {
  std::int64_t sum = 0;
  std::int64_t weights = 0;
  for (const auto& [request, weight] : classes) {
    std::int64_t free = 0;
    std::int64_t too_full = 0;
    std::int64_t roomy = 0;
    for (const std::int64_t gpu : machine.gpus) {
      free += gpu;
      too_full += gpu < request.each() ? gpu : 0;
      roomy += gpu < request.each() ? 0 : 1;
    }
    const bool runs = request.demand > 0 && request.cpus <= machine.cpus &&
                      (request.kinds & machine.kind) != 0 && roomy >= request.count();
    sum += weight * (runs ? too_full : free);
    weights += weight;
  }
  return static_cast<double>(sum) / static_cast<double>(weights);
}

// Takes the request from the GPUs that have room, starting with the one at `first`.
bool take_gpus(Machine& machine, const Request& request, std::size_t first) {
  std::int64_t wanted = request.count();
  for (std::size_t gpu = first; gpu < machine.gpus.size() && wanted > 0; ++gpu) {
    if (machine.gpus[gpu] < request.each()) continue;
    machine.gpus[gpu] -= request.each();
    --wanted;
  }
  return wanted == 0;
}

struct Best {
  double score = -1;
  std::optional<NodeId> node;
  Machine after;
};

// GPUs are kept fullest first, so the first of equal scores is the fullest.
void score_node(const Machine& machine, NodeId node, const Request& request, const Classes& classes,
                Machine& after, Best& best) {
  std::optional<double> before;
  const bool fraction = request.demand > 0 && request.demand < 1000;
  for (std::size_t gpu = 0; gpu < (fraction ? machine.gpus.size() : 1); ++gpu) {
    if (fraction && (machine.gpus[gpu] < request.demand ||
                     (gpu > 0 && machine.gpus[gpu] == machine.gpus[gpu - 1]))) {
      continue;
    }
    after = machine;
    after.cpus -= request.cpus;
    if (!take_gpus(after, request, gpu)) continue;
    if (!before) before = fragmentation(machine, classes);
    const double decrease = *before - fragmentation(after, classes);
    const double score = std::floor(100 / (1 + std::exp(-decrease / 1000)));
    if (score > best.score) best = {score, node, after};
  }
}

}  // namespace

std::vector<std::optional<NodeId>> plain_fgd(const Scenario& scenario) {
  std::vector<Machine> machines;
  machines.reserve(scenario.cluster.nodes.size());
  for (const Node& node : scenario.cluster.nodes) {
    machines.push_back({node.capacity.cpus.value, node.capacity.memory.value,
                        std::uint64_t{1} << (node.gpus.empty() ? 63 : node.gpus[0].kind),
                        std::vector<std::int64_t>(node.gpus.size(), 1000)});
  }
  std::vector<Request> requests;
  requests.reserve(scenario.jobs.size());
  for (const JobSpec& job : scenario.jobs) requests.push_back(request_of(job, scenario.cluster));
  const Classes classes = typical_classes(requests);

  std::vector<std::optional<NodeId>> placed;
  Machine scratch;
  for (std::size_t pod = 0; pod < requests.size(); ++pod) {
    const Request& request = requests[pod];
    const std::int64_t memory = scenario.jobs[pod].memory.value;
    Best best;
    for (NodeId node = 0; node < machines.size(); ++node) {
      const Machine& machine = machines[node];
      if (request.cpus <= machine.cpus && memory <= machine.memory &&
          (request.kinds & machine.kind) != 0) {
        score_node(machine, node, request, classes, scratch, best);
      }
    }
    placed.push_back(best.node);
    if (!best.node) continue;
    best.after.memory -= memory;
    std::ranges::sort(best.after.gpus);
    machines[*best.node] = best.after;
  }
  return placed;
}

}  // namespace allot
