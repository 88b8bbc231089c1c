#pragma once

#include <cstdint>
#include <string>

#include "harness.hpp"
#include "spec/scenario.hpp"

// Seeded workloads for a cluster of any size, as files that `allot sim` can replay.
//
// Nodes have 8 H100s, 96 CPUs and 768 GiB. 100 queues have unequal quotas, which cover 80% of the
// GPUs, and five users each. Demand does not follow quota, and half of a queue's jobs come in a
// burst of its own, so that queues lend and reclaim. Jobs ask for CPUs and memory, and for a
// quarter of a GPU up to 8 x 8. Their durations are log-uniform from 10 minutes to 16 hours.
//
//   mixed    Ten jobs a node arrive in 8 hours: about twice what the cluster can do in that time.
//            Nine in ten are preemptible and checkpoint. Three priorities, and a `turn` of an hour.
//   firm     The same, but every job is firm and has a time limit of 1.2 to 3 times its duration.
//   racks    As mixed, with the queues under ten parents, and the nodes in racks of 20 and zones of
//            200. A third of the gangs need one rack; the rest prefer one rack, then one zone.
//   backlog  As mixed, but 20 jobs a node arrive in the first hour, and one more in the next two.
//            The replay ends then.
//   reclaim  Two queues own half of the GPUs each. One fills the cluster with 1-GPU jobs that never
//            end, and take 30 s to stop. After a minute the other submits one gang of its quota.
namespace allot {

Words load_names();

// Writes NAME-NODES.json and NAME-NODES.csv in the folder, and returns their path without the
// ending.
std::string write_load(const std::string& name, std::int64_t nodes, const std::string& folder);

Scenario read_load(const std::string& path);

}  // namespace allot
