#include "host/restore.hpp"

#include <filesystem>
#include <nlohmann/json.hpp>

namespace allot {
namespace {

// In place of the boot in which a job started, and of its tag.
constexpr const char* elsewhere = "elsewhere";

}  // namespace

bool take_in_copy(Logbook& logbook, const std::string& state_folder) {
  const Json here = bytes_to_json(std::filesystem::weakly_canonical(state_folder).string());
  const Json home = logbook.kept(home_state);
  if (home == here) return false;
  logbook.keep(home_state, here);
  return !home.is_null();
}

void disown(JobRecord& job) {
  if (job.submitter.client) job.submitter.client->birth = elsewhere;
  job.boot = job.tag = elsewhere;
  job.cgroup = {};
  job.access.mps_folders.clear();
  job.enclosure = {.built = true, .checkpoints = job.enclosure.checkpoints};
}

bool is_disowned(const JobRecord& job) { return job.boot == elsewhere; }

}  // namespace allot
