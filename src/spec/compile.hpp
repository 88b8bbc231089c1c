#pragma once

#include <map>
#include <string>

#include "core/request.hpp"
#include "spec/job.hpp"

namespace allot {

// Turns jobs into the core's requests. Each distinct constraint becomes one of the cluster's
// filters, however many jobs share it.
class JobCompiler {
 public:
  // `origin` is that of the driver's clock, since 1970.
  explicit JobCompiler(Cluster& cluster, Millis origin = {})
      : cluster_(&cluster), origin_(origin) {}

  // A resize stops a job's processes and starts them again, so it takes up to their `stop_grace`.
  void resize_by_restarting() { restarts_ = true; }

  Needs needs(const JobSpec& job);
  // That of its first role.
  Shape shape(const JobSpec& job) { return needs(job).roles.front(); }
  // For a service, that of its first replicas.
  JobRequest request(JobId id, const JobSpec& job, Time submitted);
  // All of a request but its needs and its sizes.
  JobRequest bare_request(JobId id, const JobSpec& job, Time submitted) const;
  // More replicas of a service that `has` some already: on the same model and `within` the same
  // labels, and not on the same GPUs. It has no time_limit and no max_wait.
  JobRequest replicas_request(JobId id, const JobSpec& job, int count, const Placement& has,
                              Time now);
  // The kinds of GPU that are any of these models.
  FilterId models_filter(std::vector<std::string> models);
  PartitionId partition(const std::string& label);

  // A constraint is kept for good, even that of a job that is refused. While this lives, each new
  // one is counted off `left`, unless that is null, and at zero it throws InputError.
  class Ration {
   public:
    Ration(JobCompiler& compiler, std::size_t* left) : compiler_(&compiler) {
      compiler.left_ = left;
    }
    Ration(const Ration&) = delete;
    Ration& operator=(const Ration&) = delete;
    ~Ration() { compiler_->left_ = nullptr; }

   private:
    JobCompiler* compiler_;
  };

 private:
  void count_new(const std::string& constraint);
  FilterId selector_filter(const std::string& label, const std::string& value);
  Shape shape_of(const JobSpec& job, const Part& part);
  template <class Item, class Test>
  FilterId filter(const std::string& reason, const std::vector<Item>& items, Test allows);

  Cluster* cluster_;
  Millis origin_;
  bool restarts_ = false;
  std::map<std::string, FilterId> filters_;  // by reason
  std::size_t* left_ = nullptr;
};

}  // namespace allot
