#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "host/site.hpp"
#include "os/event_loop.hpp"

namespace allot {

struct Station;

// Makes GPUs ready for an attempt, and tidies up after it. Each `done` is called exactly once, at
// once or later from the loop, however the driver behaves.
class Equipment {
 public:
  // `error` is empty unless the attempt cannot start.
  using Prepared = std::function<void(GpuAccess access, const std::string& error)>;

  Equipment(EventLoop& loop, Site& site);
  Equipment(const Equipment&) = delete;
  Equipment& operator=(const Equipment&) = delete;
  ~Equipment();

  // The job has its grants, and its cgroup exists if it is to have one.
  void prepare(const JobRecord& job, const Prepared& done);
  // The last server prepared for this attempt, or may have begun to.
  void adopt(const JobRecord& job);
  // Follows each `prepare` or `adopt`. Its processes are gone, and its cgroup is still there.
  // Before `done`, the warden has had a new look at its GPUs, and may have cleared the job out.
  void release(const JobRecord& job, const std::function<void()>& done);

  // Null with pretend GPUs.
  Station* station() { return station_.get(); }

 private:
  struct Preparation;

  std::optional<std::size_t> working_gpu(const GpuGrant& gpu) const;
  void count_in(const JobRecord& job);
  void prepare_replica(const JobRecord& job, std::size_t rank,
                       const std::shared_ptr<Preparation>& preparation);

  Site* site_;
  std::unique_ptr<Station> station_;
  // By GPU, the tags of the attempts that have it whole or share it. In MIG mode they use one
  // instance that is all of it.
  std::map<std::size_t, std::set<std::string>> uncut_users_;
};

}  // namespace allot
