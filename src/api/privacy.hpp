#pragma once

#include <optional>

#include "host/host.hpp"

namespace allot {

// What one caller may see. Of others' jobs that is who holds what, and it goes by lists of the
// fields that are public, so that a new field is private until it is added there.
class Viewer {
 public:
  Viewer(Host& host, const Caller& caller) : host_(&host), caller_(&caller) {}

  bool is_admin() const;
  // Whether the caller may see all of, and control, what belongs to this user.
  bool acts_for(uid_t owner) const { return owner == caller_->account.uid || is_admin(); }
  bool acts_for(const JobRecord& job) const { return acts_for(job.submitter.account.uid); }

  Json job(const JobRecord& record) const;
  Json why(const JobRecord& record, bool brief) const;
  Json event(Json stored) const;
  // A job's finding is for its owner, and for the neighbour that it blames.
  bool may_see(const telemetry::Finding& finding) const;

 private:
  Host* host_;
  const Caller* caller_;
  // Finding out may take a look in the user database.
  mutable bool looked_up_ = false;
  mutable bool admin_ = false;
};

}  // namespace allot
