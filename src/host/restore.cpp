#include "host/restore.hpp"

#include <fmt/format.h>
#include <poll.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "spec/text.hpp"

namespace allot {
namespace {

namespace fs = std::filesystem;

// In place of the boot in which a job started, and of its tag.
constexpr const char* elsewhere = "elsewhere";

constexpr const char* backup_of = "backup_of";

// A shepherd inherits each orphan of its job, and ends when it has no child left.
void end_shepherd(const ProcessId& shepherd) {
  constexpr int most_rounds = 100;
  constexpr int round_ms = 50;
  const Fd handle = open_process(shepherd);
  pollfd gone{handle.get(), POLLIN, 0};
  for (int round = 0; handle && round < most_rounds; ++round) {
    signal_listed([&] { return children_of(shepherd.pid); }, SIGKILL);
    if (poll(&gone, 1, round_ms) > 0) return;
  }
  signal_process(handle.get(), SIGKILL);
}

}  // namespace

std::string home_of_backup(const std::string& home) {
  const Json original = Json::parse(home);
  return dump(original.contains(backup_of) ? original : Json{{backup_of, original}});
}

Provenance take_in(Logbook& logbook, const std::string& state_folder) {
  const Json here = bytes_to_json(fs::weakly_canonical(state_folder).string());
  const Json home = logbook.kept(home_state);
  if (home == here) return Provenance::home;
  logbook.keep(home_state, here);
  if (home.contains(backup_of))
    return home.at(backup_of) == here ? Provenance::restored : Provenance::backup;
  return home.is_null() ? Provenance::home : Provenance::copy;
}

void end_replaced_jobs(const StateFolder& folder) {
  const fs::path attempts = fs::weakly_canonical(folder.attempts());
  const std::vector<ProcessId> shepherds = find_processes([&](const auto& words) {
    std::error_code ignored;
    return words.size() == 3 && words[0] == "allot" && words[1] == "shepherd" &&
           fs::weakly_canonical(fs::path(words[2]).parent_path(), ignored) == attempts;
  });
  if (!shepherds.empty()) {
    fmt::print(stderr, "allot: a backup has replaced the state folder; killing its {}\n",
               count_of(std::ssize(shepherds), "running job"));
  }
  for (const ProcessId& shepherd : shepherds) end_shepherd(shepherd);
  folder.remove_attempts_except({});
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
