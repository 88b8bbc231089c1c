#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "core/rules.hpp"

namespace allot {

using QueueId = std::size_t;
inline constexpr QueueId whole_cluster = 0;  // the tree's root

// What quotas are kept in: GPUs of any model, CPUs, memory, GPUs of the models that no allowance
// names, and then GPUs of each named model.
using Dimension = std::size_t;
inline constexpr Dimension all_gpus = 0;
inline constexpr Dimension cpus_dimension = 1;
inline constexpr Dimension memory_dimension = 2;
inline constexpr Dimension other_models = 3;
inline constexpr Dimension first_named_model = 4;

// What a job counts for. Its GPUs are of one model.
struct Charge {
  GpuUnits gpus;
  Millicores cpus;
  Mib memory;
  Dimension model = other_models;

  auto operator<=>(const Charge&) const = default;
};

// An amount in each dimension: GpuUnits, millicores or MiB.
struct Usage {
  std::array<std::int64_t, first_named_model + most_named_models> amounts{};

  bool operator==(const Usage&) const = default;
  std::int64_t& operator[](Dimension dimension) { return amounts[dimension]; }
  std::int64_t operator[](Dimension dimension) const { return amounts[dimension]; }
  GpuUnits gpus() const { return {amounts[all_gpus]}; }

  void add(const Charge& charge, int sign) {
    amounts[all_gpus] += sign * charge.gpus.value;
    amounts[cpus_dimension] += sign * charge.cpus.value;
    amounts[memory_dimension] += sign * charge.memory.value;
    amounts[charge.model] += sign * charge.gpus.value;
  }
  Usage with(const Charge& charge, int sign = +1) const {
    Usage sum = *this;
    sum.add(charge, sign);
    return sum;
  }
};

struct Queue {
  std::string name;
  QueueId parent = whole_cluster;
  std::vector<QueueId> children;
  int depth = 0;
  bool configured = false;
  bool foreign = false;
  std::int64_t weight = 1000;
  std::optional<Millis> turn;
  Usage stated;          // its quota, before it is fitted to the hardware
  Usage lend;            // `unlimited` where none is stated
  Usage limit;           // the same. The root's is the hardware in service
  Usage quota;           // in force
  Usage unlent;          // the part of that which others may not use
  bool limited = false;  // it, or a queue above it, has a limit
};

// The queues and what each is entitled to. Nothing here changes as jobs come and go.
class QueueTree {
 public:
  // A queue keeps its id for as long as the tree lives, whatever the rules say later.
  void configure(const Rules& rules, std::size_t kinds);
  // Fits the quotas to the hardware that is in service.
  void set_capacity(const Usage& capacity);
  // The queue of that name, made on first use.
  QueueId named(const std::string& name);
  std::optional<QueueId> find(const std::string& name) const;

  const Queue& operator[](QueueId id) const { return queues_[id]; }
  std::size_t size() const { return queues_.size(); }
  Dimension dimensions() const { return dimensions_; }
  Dimension model_of(KindId kind) const {
    return kind < models_.size() ? models_[kind] : other_models;
  }
  // Whether anything but a number of GPUs is rationed.
  bool intricate() const { return intricate_; }
  bool has_quotas() const { return has_quotas_; }
  bool withholds() const { return withholds_; }

  bool contains(QueueId ancestor, QueueId queue) const;
  // The two queues at which the paths to two different leaves part.
  std::pair<QueueId, QueueId> split(QueueId one, QueueId other) const;

  // Whether `use`, which includes a job with this charge, is within the queue's quota.
  bool within_quota(QueueId id, const Usage& use, const Charge& charge) const;
  // Whether the queue's quota for this very model covers its use of it.
  bool within_named_quota(QueueId id, const Usage& use, Dimension model) const;
  // The GPUs of `use` that no quota of the queue covers.
  GpuUnits borrowed(QueueId id, const Usage& use) const;

 private:
  std::int64_t named_in(const Usage& usage) const;
  void sum_quotas(QueueId id);

  std::vector<Queue> queues_{1};
  std::map<std::string, QueueId> ids_;
  std::vector<Dimension> models_;  // by kind
  Dimension dimensions_ = first_named_model;
  bool intricate_ = false;
  bool has_quotas_ = false;
  bool withholds_ = false;
};

}  // namespace allot
