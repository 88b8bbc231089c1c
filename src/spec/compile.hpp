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
  explicit JobCompiler(Cluster& cluster) : cluster_(&cluster) {}

  Needs needs(const JobSpec& job);
  // That of its first role.
  Shape shape(const JobSpec& job) { return needs(job).roles.front(); }
  JobRequest request(JobId id, const JobSpec& job, Time submitted);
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
  Shape shape_of(const JobSpec& job, const Part& part);
  template <class Item, class Test>
  FilterId filter(const std::string& reason, const std::vector<Item>& items, Test allows);

  Cluster* cluster_;
  std::map<std::string, FilterId> filters_;  // by reason
  std::size_t* left_ = nullptr;
};

}  // namespace allot
