#pragma once

#include <list>

#include "kube/driver/reporter.hpp"

namespace allot::kube {

// Takes pods that have their places through to their bindings. Whatever can refuse a gang comes
// before its first binding: a dry run, its volumes, and then its claims.
class Launcher {
 public:
  Launcher(Scene& scene, Reporter& reporter) : scene_(&scene), reporter_(&reporter) {}

  void launch(Gang& gang, const std::vector<Member*>& members);
  // Looks again at those that wait for volumes.
  void review();

 private:
  enum class Step { rehearse, select, await, protect, reserve, bind, done };
  struct Launch {
    JobId gang = 0;
    std::uint64_t serial = 0;
    std::vector<std::string> uids;
    Step step = Step::rehearse;
    int pending = 0;
    Hindrance failure;
    Time deadline;
    std::set<std::string> volumes;
    std::set<std::string> handled;  // volume claims, by full name
    std::set<std::string> selected;
    std::set<std::string> seen_selected;
    std::map<std::string, std::vector<std::string>> claims;  // each with its pods' uids
    bool waited = false;
    bool reserved = false;
  };
  using Handle = std::shared_ptr<Launch>;

  // Empty unless all are still to be bound.
  std::vector<Member*> members_of(const Launch& launch) const;
  void advance(const Handle& launch);
  // The launch waits until the result is called, and fails if that is with a refusal.
  Client::Then expect(const Handle& launch, const char* reason, const char* what);
  void send(const Handle& launch, Call call, const char* reason, const char* what);
  void answered(const Handle& launch);
  void select_nodes(const Handle& launch, const Member& member);
  bool has_its_volumes(Launch& launch, const std::vector<Member*>& members);
  bool is_done_waiting(Launch& launch, const std::vector<Member*>& members);
  void protect(const Handle& launch, const Claim& claim);
  void write(Claims::Held& held, Call call, Client::Then then);
  void write_claims(const Handle& launch);
  void bind(const Handle& launch, Member& member);
  void look_up(const Handle& launch, const std::shared_ptr<const Pod>& pod, const std::string& why);
  void finish(const Launch& launch);
  void give_up(Launch& launch);
  void release_claim(const std::string& name, const std::vector<std::string>& uids);
  // Once a write that got no clear answer has had time to take effect.
  void release_if_in_doubt(const std::string& name, const std::vector<std::string>& uids);

  Scene* scene_;
  Reporter* reporter_;
  std::list<Handle> awaiting_;
  std::uint64_t launches_ = 0;
};

}  // namespace allot::kube
