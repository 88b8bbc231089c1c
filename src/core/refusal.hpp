#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/gate.hpp"

namespace allot {

// Some of the models that a job could run on.
using Models = std::vector<const Variant*>;

enum class Resource {
  gpus,        // whole GPUs, in thousandths
  gpu_share,   // thousandths of one GPU
  gpu_memory,  // MiB of one GPU
  slices,      // MIG slices, in thousandths; what a holder has is in thousandths of a GPU
  cpus,        // millicores
  memory,      // MiB
  disk,        // MiB
  counter,     // a driver's own, in thousandths; a lock is one
};

struct Shortfall {
  Resource resource;
  std::int64_t need = 0;
  std::int64_t free = 0;
  int gpus = 1;  // for a share: on how many GPUs it is lacking; `free` is of the fullest of those
  CounterId counter = 0;
  std::string name;  // of the counter
};

// A job that has some of what is short: `amount` of `resource`.
struct Holder {
  JobId job = 0;
  Resource resource;
  std::int64_t amount = 0;
  bool kept = false;  // it has yet to start there
  CounterId counter = 0;
};

// A rule of the queues that leaves too little room, with its amounts and names.
struct QueueShortfall {
  // Quota that is set aside for another queue.
  struct Floor {
    std::string queue;
    std::int64_t amount = 0;
  };

  Bar::Kind kind = Bar::Kind::limit;
  std::string queue;  // whose room it is; empty for the whole cluster's
  std::string model;  // if the rule is for one
  Shortfall lack;
  std::int64_t limit = 0;  // of that queue
  std::vector<Floor> floors;
  std::vector<Holder> holders;
  std::optional<JobId> held_by;  // there is room, but this job holds it
  bool passing = false;          // there is room once the jobs that are leaving have left
  // What the queues would let in.
  bool passes_if_preemptible = false;
  std::optional<Charge> asked;
  std::optional<Charge> allowed;
};

// A power budget that has too little for a job.
struct PowerShortfall {
  std::string budget;
  Watts stated;
  Watts usable;
  Watts base;  // of its nodes, with their GPUs idle
  Watts need;
  Watts spare;
  bool measured = false;
  std::optional<JobId> kept_for;               // there is enough, but for this job's hold or pledge
  std::vector<std::pair<JobId, Watts>> users;  // those that draw most first
};

// Nodes that have room for a job, but whose hours end before it would be gone.
struct HoursShortfall {
  std::vector<NodeId> nodes;
  Millis longest;  // that any of them stays open: from now or, if the job can never run, ever
  bool preemptible = false;
  std::optional<Millis> time_left;  // of a firm job's `time_limit`
  Millis stop_grace;
};

// A node that is with its owner.
struct Absence {
  NodeId node = 0;
  std::string owner;
  std::optional<Time> until;  // none if it is withdrawn
};

// Why a job does not start. Every view of that question renders this one record.
struct Refusal {
  bool never = false;    // it would not run even alone; the amounts are then capacities
  std::size_t size = 0;  // of its listed ones, that cannot run
  std::optional<QueueShortfall> queues;  // if that is set, the hardware is not the reason
  std::optional<PowerShortfall> power;   // likewise
  std::optional<HoursShortfall> hours;   // likewise

  // The replicas that must start together: of a gang of unlike parts, those of `role`.
  int replicas = 1;
  int replicas_that_fit = 0;  // on the best model, and in the best domain
  bool elastic = false;
  std::optional<std::size_t> role;
  bool roles_clash = false;  // each role would fit by itself. The shortfalls are of the totals
  std::vector<std::string> within;  // the labels that its replicas must agree on
  std::string domain;               // the best values of those: "rack=a"
  std::string slice;                // the MIG profile that is short
  // The node that is nearest to taking more replicas, what it lacks for them, and who has that.
  std::optional<NodeId> node;
  int replicas_there = 0;  // how many the shortfalls are reckoned for
  std::vector<Shortfall> shortfalls;
  std::vector<Holder> holders;
  // If no hardware qualifies at all: the constraints that together rule it out.
  std::vector<std::string> constraints;
  // What it could use but for a drain or a failure, or for an owner, and whether it cannot run
  // without those.
  std::vector<Target> out_of_service;
  std::vector<Absence> away;
  bool needs_repair = false;
};

// Why the job's least size does not fit in what is free, on any of these models. With none given,
// all of the job's are judged. `idle` is the same cluster with nothing on it.
Refusal explain_refusal(const State& state, const State& idle, const Job& job,
                        const Models& models = {});

// Why the queues keep the job from each of these models, told for the one where least is lacking.
// Nothing if they let it onto one.
std::optional<QueueShortfall> explain_barrier(const State& state, const Job& job,
                                              const Models& models);

// Why the job could not run even alone. `fitting` are the models that have the hardware for it.
Refusal explain_never(const State& idle, const Job& job, const Models& fitting);

}  // namespace allot
