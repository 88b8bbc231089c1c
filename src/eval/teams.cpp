#include "eval/teams.hpp"

#include <algorithm>
#include <set>

#include "os/crypto.hpp"
#include "spec/models.hpp"
#include "spec/text.hpp"

namespace allot::eval {

std::string slug(const std::string& text) {
  std::string plain = lower(text);
  std::ranges::replace_if(
      plain, [](char one) { return (one < 'a' || one > 'z') && (one < '0' || one > '9'); }, '-');
  return join(split(plain, "-"), "-");
}

std::string new_prefix() { return "eval-" + random_hex(4); }

std::vector<QueueRules> teams_of(const Scenario& scenario) {
  std::vector<QueueRules> teams = scenario.rules.queues;
  for (const JobSpec& job : scenario.jobs) {
    if (std::ranges::count(teams, job.queue, &QueueRules::name) == 0) teams.push_back({job.queue});
  }
  return teams;
}

bool is_leaf(const Scenario& scenario, const std::string& team) {
  return std::ranges::count(scenario.rules.queues, team, &QueueRules::parent) == 0;
}

MilliGpus quota_of(const QueueRules& team) {
  MilliGpus sum;
  for (const auto& [model, gpus] : team.quota.models) sum += gpus;
  return std::max(sum, team.quota.gpus.value_or(MilliGpus{}));
}

std::optional<MilliGpus> by_model(const Scenario& scenario, const Allowance& allowance,
                                  KindId kind) {
  for (const auto& [model, gpus] : allowance.models) {
    if (scenario.rules.models[model].allowed[kind]) return gpus;
  }
  return std::nullopt;
}

std::optional<MilliGpus> unborrowed_room(const Scenario& scenario, const QueueRules& team) {
  MilliGpus covered;
  for (const QueueRules& each : scenario.rules.queues) {
    if (is_leaf(scenario, each.name)) covered += quota_of(each);
  }
  if (!covered.any()) return std::nullopt;
  return quota_of(team) + std::max(scenario.cluster.offered_gpus() - covered, MilliGpus{});
}

std::optional<MilliGpus> ceiling_of(const Scenario& scenario, const QueueRules& team) {
  MilliGpus kept;
  for (const QueueRules& other : scenario.rules.queues) {
    const MilliGpus quota = quota_of(other);
    if (other.name != team.name && is_leaf(scenario, other.name))
      kept += quota - std::min(quota, other.lend.gpus.value_or(quota));
  }
  if (!kept.any() || team.name.empty() || !is_leaf(scenario, team.name)) return team.limit.gpus;
  const MilliGpus left = std::max(scenario.cluster.offered_gpus() - kept, MilliGpus{});
  return std::min(left, team.limit.gpus.value_or(left));
}

bool is_share(const JobSpec& job) {
  return job.gpu_memory.any() || (job.gpus.any() && job.gpus < one_gpu);
}

bool has_shares(const Scenario& scenario) { return std::ranges::any_of(scenario.jobs, is_share); }

Mib share_memory(const JobSpec& job, Mib whole) {
  return job.gpu_memory.any() ? job.gpu_memory : Mib{whole.value * job.gpus.value / one_gpu.value};
}

Mib memory_of(const GpuKind& kind) { return kind.memory.any() ? kind.memory : Mib{80'000}; }

std::vector<KindId> kinds_of(const Cluster& cluster, const std::vector<std::string>& models) {
  std::vector<KindId> kinds;
  for (KindId kind = 0; kind < cluster.kinds.size(); ++kind) {
    const auto matches = [&](const std::string& model) {
      return model_matches(model, cluster.kinds[kind].model);
    };
    if (models.empty() || std::ranges::any_of(models, matches)) kinds.push_back(kind);
  }
  return kinds;
}

bool borrows(const Scenario& scenario, const JobSpec& job) {
  if (!job.preemptible) return false;
  const auto team = std::ranges::find(scenario.rules.queues, job.queue, &QueueRules::name);
  MilliGpus asked;
  for (const JobSpec& other : scenario.jobs) {
    const bool earlier = std::pair(other.submit, &other) <= std::pair(job.submit, &job);
    if (other.queue == job.queue && earlier) asked += other.gpus * other.replicas;
  }
  return team == scenario.rules.queues.end() || asked > quota_of(*team);
}

bool may_evict(const Scenario& scenario, const JobSpec& job, const JobSpec& victim) {
  if (!victim.preemptible) return false;
  if (job.queue == victim.queue) return victim.priority < job.priority;
  return !borrows(scenario, job) && borrows(scenario, victim);
}

int rank_of(const Scenario& scenario, const JobSpec& job) {
  std::set<int> below;
  for (const JobSpec& other : scenario.jobs) {
    if (other.priority < job.priority) below.insert(other.priority);
  }
  return static_cast<int>(below.size());
}

}  // namespace allot::eval
