#pragma once

#include <optional>
#include <string>
#include <vector>

#include "spec/scenario.hpp"

// A scenario's needs, in the terms that adapters have in common.
namespace allot::eval {

// "rtx-4090" from "RTX 4090".
std::string slug(const std::string& text);
// New each time. The names of all that is made for one scenario begin with it.
std::string new_prefix();

// Its queues, parents first, with those that only jobs name.
std::vector<QueueRules> teams_of(const Scenario& scenario);
bool is_leaf(const Scenario& scenario, const std::string& team);
// Of all models together.
MilliGpus quota_of(const QueueRules& team);
// Nothing unless the allowance names that kind's model.
std::optional<MilliGpus> by_model(const Scenario& scenario, const Allowance& allowance,
                                  KindId kind);
// The most that a team's work can have without borrowing: its quota, and what no quota covers.
// Nothing if no team has a quota.
std::optional<MilliGpus> unborrowed_room(const Scenario& scenario, const QueueRules& team);

// Its limit, or less if other teams keep quota that they do not lend.
std::optional<MilliGpus> ceiling_of(const Scenario& scenario, const QueueRules& team);

// Rounded down.
inline std::int64_t whole_gpus(MilliGpus gpus) { return gpus.value / one_gpu.value; }
bool is_share(const JobSpec& job);
bool has_shares(const Scenario& scenario);
// What a share takes of a GPU of this size.
Mib share_memory(const JobSpec& job, Mib whole);
// A model of unknown size is given one, so that it can be shared.
Mib memory_of(const GpuKind& kind);
// The kinds that are any of the models; all if there are none.
std::vector<KindId> kinds_of(const Cluster& cluster, const std::vector<std::string>& models);

// Where a system does not tell own quota from borrowed, users say which a job runs on. One borrows
// if it is preemptible and, with its team's earlier jobs, is beyond the team's quota.
bool borrows(const Scenario& scenario, const JobSpec& job);
// Whether the scenario would let `job` take the place of `victim`, by priority or as its lender.
bool may_evict(const Scenario& scenario, const JobSpec& job, const JobSpec& victim);
// How many distinct priorities are below the job's.
int rank_of(const Scenario& scenario, const JobSpec& job);

}  // namespace allot::eval
