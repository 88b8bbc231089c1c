#pragma once

#include "kube/driver/reporter.hpp"

namespace allot::kube {

// Evicts pods through the eviction API: all that must go together, or none.
class PodEvictor {
 public:
  struct Victim {
    Gang* gang = nullptr;
    std::vector<Member*> members;
    std::string rule;
    Gang* beneficiary = nullptr;
  };

  PodEvictor(Scene& scene, Reporter& reporter) : scene_(&scene), reporter_(&reporter) {}

  // Evicts them all or, if a disruption budget would refuse one, none. Those that it protects are
  // then left alone for a while.
  bool evict(const std::vector<Victim>& victims);
  // Finishes an eviction that an earlier scheduler began.
  void resume(Gang& gang);
  // Tells a job's owner of something: in the journal as `reason`, and in an Event as
  // `event_reason`.
  void warn(const Gang& gang, const char* reason, const char* event_reason,
            const std::string& message);

 private:
  struct Round {
    JobId gang = 0;
    std::vector<std::string> uids;
    bool begun = false;  // some pod has gone, so the rest must
    std::string message;
    std::size_t rehearsals = 0;  // under way
    bool refused = false;
  };
  using Handle = std::shared_ptr<Round>;

  DisruptionBudgets::Charges charges_under_way();
  void doom(const Victim& victim);
  void send(const Handle& round, const std::string& uid);
  void rehearse(const Handle& round);
  void note_refusal(const Reply& reply);
  void go_on(const Handle& round);
  void shield(Gang& gang);
  void spare(const Round& round);

  Scene* scene_;
  Reporter* reporter_;
  std::set<std::string> doomed_;  // by uid, until they are seen to be deleted
};

}  // namespace allot::kube
