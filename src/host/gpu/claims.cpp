#include "host/gpu/claims.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "host/gpu/processes.hpp"
#include "os/files.hpp"
#include "os/process.hpp"
#include "spec/text.hpp"

namespace allot {
namespace {

// A job has no process for a moment as it starts, and between its stages.
constexpr Millis quiet_enough{2000};

GpuUse use_of(const JobRecord& job) {
  GpuUse use;
  for (const Grant& grant : job.grants) {
    for (const GpuGrant& gpu : grant.gpus) use.gpus.insert(gpu.uuid);
  }
  if (job.cgroup) {
    use.cgroup = job.cgroup.folders.rbegin()->second;
  } else {
    use.tag = job.tag_variable();
  }
  return use;
}

// Another user's environments are closed to this one, and could make root wait on them for ever.
// Any process of theirs may therefore be the job's.
bool has_process(uid_t owner, const std::string& tag) {
  if (access("/proc/1", F_OK) != 0 && owner != geteuid()) return true;  // they are hidden
  return std::ranges::any_of(entries_of("/proc"), [&](const std::filesystem::path& entry) {
    const auto pid = static_cast<pid_t>(std::strtol(entry.filename().c_str(), nullptr, 10));
    struct stat status{};
    return pid > 0 && stat(entry.c_str(), &status) == 0 && status.st_uid == owner &&
           (owner != geteuid() || has_in_environment(pid, tag));
  });
}

bool still_runs(const GpuUse& use, uid_t owner) {
  // Only root's word is taken for a path.
  if (owner != 0 || use.cgroup.empty()) return has_process(owner, use.tag);
  if (access(use.cgroup.c_str(), F_OK) != 0 && errno == ENOENT) return false;
  const std::optional<std::string> processes = try_read_file(use.cgroup + "/cgroup.procs");
  return !processes || !processes->empty();
}

bool uses(const Claim& claim, const std::string& gpu) {
  return std::ranges::any_of(claim.uses, [&](const GpuUse& use) { return use.gpus.contains(gpu); });
}

std::string describe(const Claim& rival) {
  const std::string server =
      fmt::format("another allot server (user {}, state in {})", remembered_user_name(rival.owner),
                  in_quotes(rival.state_folder));
  if (rival.live) return server + " has it";
  return fmt::format("{} is down, and its jobs may still run there; if none does, remove {}",
                     server, printable(rival.path));
}

}  // namespace

Claims::Claims(const Site& site)
    : site_(&site),
      root_(geteuid() == 0),
      state_folder_(std::filesystem::weakly_canonical(site.folder->path())),
      lock_folder_(site.settings.gpus.lock_folder) {}

Claims::~Claims() {
  if (uses_.empty()) file_.remove();
}

std::map<std::string, std::string> Claims::refresh(const std::set<std::string>& wanted) {
  if (lock_folder_ != site_->settings.gpus.lock_folder || !file_.exists()) {
    lock_folder_ = site_->settings.gpus.lock_folder;
    if (error_.empty()) owned_.clear();  // others may have come meanwhile
    unwritten_ = true;
  }
  if (std::erase_if(owned_, [&](const std::string& gpu) { return !wanted.contains(gpu); }) > 0)
    unwritten_ = true;
  if (unwritten_) write();
  std::map<std::string, std::string> refused;
  if (root_ && owned_ == wanted && taken_at_.empty()) return refused;
  read_rivals();
  acquire(wanted, refused);
  wait_for_users(refused);
  return refused;
}

void Claims::acquire(const std::set<std::string>& wanted,
                     std::map<std::string, std::string>& refused) {
  const std::set<std::string> before = owned_;
  // The first round writes what seems free, and the second drops what another wanted at once.
  for (int round = 0; round < 2; ++round) {
    std::set<std::string> next;
    for (const std::string& gpu : wanted) {
      if (const Claim* holder = holder_of(gpu, before.contains(gpu)))
        refused[gpu] = describe(*holder);
      if (!refused.contains(gpu)) next.insert(gpu);
    }
    if (next == owned_) break;
    owned_ = std::move(next);
    write();
    read_rivals();
  }
  for (const std::string& gpu : owned_) {
    if (root_ && !before.contains(gpu)) taken_at_[gpu] = site_->now();
  }
}

// Where outsiders are not put up with, a false claim must not keep a GPU from root for good.
void Claims::wait_for_users(std::map<std::string, std::string>& refused) {
  const GpuSettings& settings = site_->settings.gpus;
  std::erase_if(taken_at_, [&](const auto& entry) {
    const auto& [gpu, since] = entry;
    const Claim* user = user_of(gpu);
    if (user == nullptr || !owned_.contains(gpu) ||
        (settings.outsiders != OutsiderPolicy::report &&
         site_->now() - since >= settings.outsider_grace))
      return true;
    refused[gpu] = describe(*user);
    return false;
  });
}

std::string Claims::begin(const JobRecord& job) {
  adopt(job);
  write();
  if (root_) return "";
  read_rivals();
  for (const std::string& gpu : use_of(job).gpus) {
    if (const Claim* holder = holder_of(gpu, true)) return gpu + ": " + describe(*holder);
  }
  return "";
}

void Claims::adopt(const JobRecord& job) {
  uses_[job.tag] = use_of(job);
  unwritten_ = true;
}

void Claims::end(const JobRecord& job) {
  // Before the first `refresh`, the last server's file speaks for this one.
  if (uses_.erase(job.tag) > 0 && !file_.path().empty()) write();
}

// The second is for machines that keep users out of the first.
std::vector<std::string> Claims::folders() const {
  if (!lock_folder_.empty()) return {lock_folder_};
  return {"/run/lock", "/dev/shm"};
}

void Claims::write() {
  Claim claim{state_folder_, owned_};
  for (const auto& [tag, use] : uses_) claim.uses.push_back(use);
  try {
    file_.write(folders(), claim);
    error_.clear();
    unwritten_ = false;
  } catch (const std::system_error& error) {
    error_ = error.what();
    unwritten_ = true;
  }
}

void Claims::read_rivals() {
  const Time now = site_->now();
  std::map<std::string, Time> quiet;
  rivals_.clear();
  for (Claim& claim : read_claims(folders())) {
    if (claim.path == file_.path()) continue;
    std::erase_if(claim.uses, [&](const GpuUse& use) {
      if (claim.live || still_runs(use, claim.owner)) return false;
      const std::string key = claim.path + use.cgroup + use.tag;
      quiet[key] = quiet_since_.try_emplace(key, now).first->second;
      return now - quiet[key] >= quiet_enough;
    });
    const bool forerunner = claim.owner == geteuid() && claim.state_folder == state_folder_;
    if (claim.live || (!forerunner && !claim.uses.empty())) {
      rivals_.push_back(std::move(claim));
    } else if (error_.empty()) {
      unlink(claim.path.c_str());
    }
  }
  quiet_since_ = std::move(quiet);
}

bool Claims::outranked_by(const Claim& rival) const { return !root_ && rival.owner == 0; }

const Claim* Claims::holder_of(const std::string& gpu, bool owned) const {
  for (const Claim& rival : rivals_) {
    if ((root_ && rival.owner != 0) || (owned && !outranked_by(rival))) continue;
    if ((rival.live && rival.gpus.contains(gpu)) || uses(rival, gpu)) return &rival;
  }
  return nullptr;
}

const Claim* Claims::user_of(const std::string& gpu) const {
  const auto found =
      std::ranges::find_if(rivals_, [&](const Claim& rival) { return uses(rival, gpu); });
  return found == rivals_.end() ? nullptr : &*found;
}

}  // namespace allot
