#pragma once

#include <map>
#include <optional>

#include "host/enclosures.hpp"

namespace allot {

// Removes what jobs that have ended leave on the server's disk: checkpoints after a week, and a
// user's oldest logs once all of theirs are above the limit.
class Housekeeper {
 public:
  Housekeeper(EventLoop& loop, Site& site, Enclosures& enclosures)
      : site_(&site), enclosures_(&enclosures), worker_(loop) {}

  // `live` are the jobs that have not ended.
  void after_end(const JobRecord& job, const std::map<JobId, JobRecord>& live);

 private:
  void prune_checkpoints();
  void prune_logs(const JobRecord& job, const std::map<JobId, JobRecord>& live);

  Site* site_;
  Enclosures* enclosures_;
  Worker worker_;
  std::optional<Time> checkpoints_pruned_;
  std::map<uid_t, std::int64_t> unweighed_bytes_;  // of logs, since each user's were last added up
};

}  // namespace allot
