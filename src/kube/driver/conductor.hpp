#pragma once

#include "kube/driver/launcher.hpp"
#include "kube/driver/life.hpp"
#include "kube/driver/trial.hpp"

namespace allot::kube {

// Carries out the core's plans, once they have passed what only the driver can check.
class Conductor {
 public:
  Conductor(Scene& scene, Launcher& launcher, Evicter& evicter)
      : scene_(&scene), launcher_(&launcher), evicter_(&evicter) {}

  void carry_out(const Plan& plan);

 private:
  Gang& gang_of(JobId job) const { return scene_->roster.gangs().at(gang_id(job)); }
  std::vector<Member*> start(const Plan::Start& start);
  void learn_from(Gang& gang, const Trial::Misfit& misfit);
  std::vector<Evicter::Victim> victims_of(const Plan& plan);
  std::set<std::string> claims_leaving(const Placement& place,
                                       const std::vector<Evicter::Victim>& victims) const;
  void evict(const std::vector<Evicter::Victim>& victims, JobId beneficiary);

  Scene* scene_;
  Launcher* launcher_;
  Evicter* evicter_;
};

}  // namespace allot::kube
