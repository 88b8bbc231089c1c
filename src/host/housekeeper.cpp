#include "host/housekeeper.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <set>

#include "os/files.hpp"

namespace allot {
namespace {

constexpr Millis hour{3'600'000};
constexpr Millis checkpoints_kept = hour * 24 * 7;

// A log belongs to its job's owner, though only the server can reach it.
void remove_oldest_logs(const std::string& folder, uid_t user, std::int64_t limit,
                        const std::set<JobId>& spared) {
  std::map<JobId, std::pair<std::string, std::int64_t>> logs;
  std::int64_t total = 0;
  for (const std::filesystem::path& file : entries_of(folder)) {
    struct stat log{};
    if (stat(file.c_str(), &log) != 0 || log.st_uid != user || log.st_size == 0) continue;
    logs[std::strtoll(file.filename().c_str(), nullptr, 10)] = {file, log.st_size};
    total += log.st_size;
  }
  // A job that came after the list of those to spare is spared too.
  for (const auto& [id, log] : logs) {
    if (total <= limit || id > *spared.rbegin()) return;
    if (!spared.contains(id) && unlink(log.first.c_str()) == 0) total -= log.second;
  }
}

}  // namespace

void Housekeeper::after_end(const JobRecord& job, const std::map<JobId, JobRecord>& live) {
  prune_logs(job, live);
  if (checkpoints_pruned_ && site_->now() - *checkpoints_pruned_ < hour) return;
  checkpoints_pruned_ = site_->now();
  site_->logbook.after_commit([this] { prune_checkpoints(); });
}

void Housekeeper::prune_checkpoints() {
  enclosures_->prune_checkpoints([this](JobId id) {
    const std::optional<std::string> stored = site_->logbook.store().job(id);
    if (!stored) return site_->settings.config.accounting.retention.has_value();  // it was pruned
    const std::optional<Time> ended = parse_record(*stored).ended;
    return ended && site_->now() - *ended > checkpoints_kept;
  });
}

void Housekeeper::prune_logs(const JobRecord& job, const std::map<JobId, JobRecord>& live) {
  const std::filesystem::path log = site_->folder->log(job.id);
  struct stat file{};
  if (stat(log.c_str(), &file) != 0 || file.st_size == 0) return;
  const uid_t user = job.submitter.account.uid;
  const std::int64_t limit = site_->settings.confine.logs_per_user.value << 20;
  // Adding up a hundred thousand logs is too slow to do after each.
  const auto [unweighed, first] = unweighed_bytes_.try_emplace(user);
  unweighed->second += file.st_size;
  if (!first && unweighed->second < limit / 16) return;
  unweighed->second = 0;
  std::set<JobId> spared{job.id};
  for (const auto& [id, other] : live) spared.insert(public_id(id));
  worker_.run([folder = log.parent_path(), user, limit, spared] {
    remove_oldest_logs(folder, user, limit, spared);
    return Worker::Sequel();
  });
}

}  // namespace allot
