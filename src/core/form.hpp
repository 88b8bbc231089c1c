#pragma once

#include <map>
#include <memory>
#include <vector>

#include "core/request.hpp"

namespace allot {

using FormId = std::size_t;

// The sets of nodes that agree on some labels.
struct Domains {
  std::vector<int> of_node;  // -1 if the node lacks one of the labels
  std::vector<std::vector<NodeId>> members;
};

// A job's needs, on GPUs of one model.
struct Variant {
  std::vector<Fit> fits;       // by role
  std::optional<KindId> kind;  // one of that model's; none for a job without GPUs
  GpuUnits gpus;               // at the job's least size
};

// A job's needs, worked out against the cluster.
struct Form {
  Form(const Cluster& cluster, Needs job_needs);
  Form(const Form&) = delete;
  Form& operator=(const Form&) = delete;

  bool elastic() const { return least < most; }
  bool has_roles() const { return fits.size() > 1; }
  // How many replicas of the role it has at its least size.
  int least_of(std::size_t role) const { return has_roles() ? needs.roles[role].replicas : least; }

  Needs needs;
  int least = 0;  // replicas
  int most = 0;
  std::vector<Fit> fits;          // by role, on any model
  std::vector<Variant> variants;  // none if no GPU will do
  GpuUnits gpus;                  // at its least size, on the model where that is least
  HostResources host;             // at its least size
  MilliGpus smallest_replica;
  GpuUnits replica_floor;                 // no replica fits where less than this is free
  std::shared_ptr<const Domains> within;  // null if it may go anywhere
  std::vector<PartitionId> preferred;     // `prefer_within`, the widest first
};

// Interns forms: a hundred thousand jobs are a few hundred of them. Copies share the forms, which
// never change or move.
class Forms {
 public:
  explicit Forms(const Cluster& cluster) : cluster_(&cluster) {}

  FormId intern(const Needs& needs);
  const Form& operator[](FormId id) const { return *forms_[id]; }
  std::size_t size() const { return forms_.size(); }
  // The known form with these needs, or else a new one that is not kept.
  std::shared_ptr<const Form> find(const Needs& needs) const;
  std::shared_ptr<const Domains> domains(const std::vector<PartitionId>& partitions) const;

 private:
  const Cluster* cluster_;
  std::map<Needs, FormId> ids_;
  std::vector<std::shared_ptr<const Form>> forms_;
  mutable std::map<std::vector<PartitionId>, std::shared_ptr<const Domains>> domains_;
};

}  // namespace allot
