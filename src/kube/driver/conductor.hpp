#pragma once

#include "kube/driver/launcher.hpp"
#include "kube/driver/life.hpp"
#include "kube/driver/trial.hpp"

namespace allot::kube {

// Carries out the core's plans, once they have passed what only the driver can check.
class Conductor {
 public:
  Conductor(Scene& scene, Launcher& launcher, PodEvictor& evictor, Reporter& reporter)
      : scene_(&scene), launcher_(&launcher), evictor_(&evictor), reporter_(&reporter) {}

  void carry_out(const Plan& plan);

 private:
  Gang& gang_of(JobId job) const { return scene_->roster.gangs().at(gang_id(job)); }
  std::vector<Member*> start(const Plan::Start& start);
  void learn_from(Gang& gang, const Trial::Misfit& misfit);
  // By the job that they go for; zero if they go for none.
  std::map<JobId, std::vector<PodEvictor::Victim>> victims_of(const Plan& plan);
  bool spares_heads(const std::vector<PodEvictor::Victim>& victims);
  std::set<std::string> claims_leaving(const Placement& place,
                                       const std::vector<PodEvictor::Victim>& victims) const;
  void evict(const std::vector<PodEvictor::Victim>& victims, JobId beneficiary);

  Scene* scene_;
  Launcher* launcher_;
  PodEvictor* evictor_;
  Reporter* reporter_;
};

}  // namespace allot::kube
