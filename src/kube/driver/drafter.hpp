#pragma once

#include "kube/driver/arrangement.hpp"

namespace allot::kube {

// Works out what each waiting pod of one gang needs by itself: amounts, kinds of GPU, and the nodes
// that its own terms, its volumes and its claims allow. It marks the gang as fickle if that depends
// on what is free.
class Drafter {
 public:
  Drafter(Scene& scene, Gang& gang);

  // Returns why the pod cannot be placed at all for now, if that is so.
  Hindrance draft(Member& member, Shape& shape);

  const Needs& common() const { return common_; }
  bool shares_a_claim() const { return shares_a_claim_; }

 private:
  void keep_to_own_part(const Member& running);
  Hindrance add_volumes(const Member& member, Shape& shape);
  GpuUnits means() const;
  bool may_join(const Claims::Held& held) const;
  Hindrance add_claims(const Pod& pod, Shape& shape);
  Hindrance add_devices(const DeviceRules::Specs& specs, Shape& shape);
  Hindrance add_gpus(const Pod& pod, Shape& shape);

  Scene* scene_;
  Gang* gang_;
  Needs common_;  // from the job's keys, as one role
  std::set<std::string> counted_claims_;
  bool shares_a_claim_ = false;
};

}  // namespace allot::kube
