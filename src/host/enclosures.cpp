#include "host/enclosures.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>

#include "host/confine/cpus.hpp"
#include "host/confine/scratch.hpp"
#include "host/gpu/mps.hpp"
#include "os/files.hpp"

namespace allot {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t longest_poll_ms = 1000;

// An attempt's number can recur, and its tag cannot.
std::string name_of(const JobRecord& job) { return fmt::format("{}-{:.8}", job.id, job.tag); }

bool may_run_again(const JobSpec& spec) {
  return spec.preemptible || spec.elastic() || spec.checkpoint.kind != Checkpoint::Kind::none ||
         spec.retries > 0 || spec.restart_always || spec.sleep_after;
}

void kill_quietly(const Cgroup& cgroup) {
  try {
    cgroup.kill();
  } catch (const std::system_error&) {
    return;  // it is tried again for as long as anything is left
  }
}

}  // namespace

Enclosures::Enclosures(EventLoop& loop, Site& site, Equipment& equipment)
    : site_(&site),
      equipment_(&equipment),
      poll_(loop, [this] { poll_dying(); }),
      maker_(loop),
      remover_(loop) {}

void Enclosures::open(JobRecord& job, std::function<void(const std::string&)> done) {
  job.access = {};
  job.enclosure = {.checkpoints = job.enclosure.checkpoints};
  job.cgroup = site_->confinement.root().child("job-" + name_of(job));
  entries_[job.id] = {&job, Phase::opening, std::move(done)};
  std::string failure;
  try {
    if (job.cgroup) confine(job);
  } catch (const std::system_error& error) {
    failure = std::string("its cgroup cannot be made: ") + error.what();
  }
  equipment_->prepare(job, [this, &job, failure](GpuAccess access, const std::string& error) {
    job.access = std::move(access);
    on_equipped(job, failure.empty() ? error : failure);
  });
}

void Enclosures::confine(JobRecord& job) const {
  std::set<int> near;
  for (const Grant& grant : job.grants) {
    for (const GpuGrant& gpu : grant.gpus) {
      const std::vector<int>& cpus = site_->inventory.gpus.at(gpu.index).near_cpus;
      near.insert(cpus.begin(), cpus.end());
    }
  }
  std::set<int> taken;
  for (const auto& [id, entry] : entries_)
    taken.insert(entry.job->enclosure.own_cpus.begin(), entry.job->enclosure.own_cpus.end());
  const HostResources reserved = job.reserved();
  const CgroupLimits limits{reserved.memory, reserved.cpus,
                            choose_cpus(usable_cpus(), near, taken, reserved.cpus),
                            site_->settings.confine.processes};
  if (is_whole(reserved.cpus)) job.enclosure.own_cpus = limits.cpuset;
  if (limits.cpuset.empty()) job.cgroup.folders.erase("cpuset");  // entering one is slow
  job.cgroup.create();
  job.cgroup.limit(limits);
}

void Enclosures::on_equipped(JobRecord& job, const std::string& error) {
  std::string failure = error;
  try {
    if (failure.empty() && job.cgroup) job.cgroup.filter_devices(job.access.devices);
    if (failure.empty()) make_folders(job);
  } catch (const std::system_error& fault) {
    failure = fault.what();
  }
  if (!failure.empty() || job.enclosure.scratch.empty()) finish_opening(job.id, failure);
}

std::string Enclosures::base() const {
  const std::string& named = site_->settings.confine.scratch;
  return named.empty() ? site_->folder->path()
                       : named + "/" + Confinement::name_for(site_->folder->path());
}

std::string Enclosures::folder_for(const char* kind, const JobRecord& job,
                                   const std::string& name) const {
  const std::string parent = base() + "/" + kind;
  for (const std::string& folder : {base(), parent}) {
    make_private_folder(folder);
    if (folder != site_->folder->path() && !is_own_folder(folder))
      throw std::system_error(std::make_error_code(std::errc::permission_denied),
                              folder + " is not the server's own");
    if (job.submitter.account.uid != geteuid()) let_others_through(folder);
  }
  return parent + "/" + name;
}

// No job is kept from running for the lack of it.
void Enclosures::make_progress_folder(JobRecord& job) const {
  try {
    job.enclosure.progress = folder_for("progress", job, name_of(job));
    make_owned_folder(job.enclosure.progress, job.submitter.account);
  } catch (const std::system_error&) {
    job.enclosure.progress.clear();
  }
}

void Enclosures::remove_progress_folder(JobRecord& job) {
  if (job.enclosure.progress.empty()) return;
  const std::string file = job.progress_file();
  site_->logbook.after_commit([this, file, folder = std::exchange(job.enclosure.progress, {})] {
    unlink(file.c_str());
    if (rmdir(folder.c_str()) != 0) remove_later(folder);
  });
}

void Enclosures::make_folders(JobRecord& job) {
  if (!job.is_crew()) make_progress_folder(job);
  const Account& owner = job.submitter.account;
  std::string& checkpoints = job.enclosure.checkpoints;
  if (may_run_again(job.spec) && checkpoints.empty()) {
    // The time tells it from a job of the same id in an earlier journal.
    checkpoints = folder_for(
        "checkpoints", job,
        fmt::format("{}-{}", public_id(job.id), site_->logbook.since_1970(job.submitted).value));
  }
  if (!checkpoints.empty()) make_owned_folder(checkpoints, owner);
  const Mib size = job.reserved().disk;
  if (!size.any()) return;
  job.enclosure.scratch = folder_for("scratch", job, name_of(job));
  maker_.run([this, id = job.id, folder = job.enclosure.scratch, replicas = job.grants.size(), size,
              owner]() -> Worker::Sequel {
    try {
      return [this, id, mounted = make_scratch(folder, replicas, size, owner)] {
        entries_.at(id).job->enclosure.scratch_is_mounted = mounted;
        finish_opening(id, "");
      };
    } catch (const std::system_error& error) {
      return [this, id, why = std::string(error.what())] { finish_opening(id, why); };
    }
  });
}

void Enclosures::finish_opening(JobId id, const std::string& error) {
  Entry& entry = entries_.at(id);
  entry.phase = Phase::open;
  if (entry.on_closed) {
    empty(id);
    return;
  }
  entry.job->enclosure.built = error.empty();
  std::exchange(entry.on_open, {})(error);
}

void Enclosures::adopt(JobRecord& job) {
  entries_[job.id] = {&job, Phase::open};
  equipment_->adopt(job);
}

bool Enclosures::is_open(JobId id) const {
  const auto found = entries_.find(id);
  return found != entries_.end() && found->second.job->enclosure.built && !found->second.on_closed;
}

bool Enclosures::is_closing(JobId id) const {
  const auto found = entries_.find(id);
  return found != entries_.end() && found->second.on_closed;
}

void Enclosures::close(JobId id, std::function<void()> done) {
  Entry& entry = entries_.at(id);
  entry.on_closed = std::move(done);
  if (entry.phase == Phase::open) empty(id);
}

void Enclosures::empty(JobId id) {
  Entry& entry = entries_.at(id);
  entry.phase = Phase::closing;
  const JobRecord& job = *entry.job;
  const auto kill = [this, id, cgroup = job.cgroup] {
    when_empty(cgroup, [this, id] { on_empty(id); });
  };
  if (job.access.mps_folders.empty() || !job.cgroup.populated()) {
    kill();
    return;
  }
  maker_.run([kill, folders = job.access.mps_folders, processes = job.cgroup.processes()] {
    for (const std::string& folder : folders) detach_mps_clients(folder, processes);
    return Worker::Sequel(kill);
  });
}

void Enclosures::on_empty(JobId id) {
  JobRecord& job = *entries_.at(id).job;
  job.enclosure.peak_memory = job.cgroup.peak_memory();
  job.enclosure.out_of_memory = job.cgroup.ran_out_of_memory();
  const auto finish = [this, id] {
    const Entry entry = std::move(entries_.extract(id).mapped());
    site_->logbook.after_commit([cgroup = entry.job->cgroup] { cgroup.remove(); });
    entry.on_closed();
  };
  equipment_->release(job, [this, finish, folder = job.enclosure.scratch] {
    if (folder.empty()) {
      finish();
      return;
    }
    remover_.run([finish, folder] {
      remove_folder(folder);
      return finish;
    });
  });
}

void Enclosures::when_empty(const Cgroup& cgroup, std::function<void()> then) {
  if (!cgroup.populated()) {
    then();
    return;
  }
  kill_quietly(cgroup);
  dying_.emplace_back(cgroup, std::move(then));
  poll_.set(poll_ms_ = 1);
}

// A process that is stuck in the driver may take for ever, and its GPU stays taken for as long.
void Enclosures::poll_dying() {
  for (auto& [cgroup, then] : std::exchange(dying_, {})) {
    kill_quietly(cgroup);
    if (cgroup.populated()) {
      dying_.emplace_back(cgroup, std::move(then));
    } else {
      then();
    }
  }
  poll_ms_ = std::min(poll_ms_ * 2, longest_poll_ms);
  if (!dying_.empty()) poll_.set(poll_ms_);
}

void Enclosures::discard(const Cgroup& cgroup) {
  when_empty(cgroup, [cgroup] { cgroup.remove(); });
}

void Enclosures::sweep() {
  std::set<std::string> names;
  for (const auto& [id, entry] : entries_) names.insert(name_of(*entry.job));
  const Cgroup& root = site_->confinement.root();
  for (const std::string& name : root.children()) {
    if (name.starts_with(notify_prefix) ||
        (name.starts_with("job-") && !names.contains(name.substr(4))))
      discard(root.child(name));
  }
  for (const char* kind : {"scratch", "progress"}) {
    for (const fs::path folder : own_entries(kind)) {
      if (!names.contains(folder.filename())) remove_later(folder);
    }
  }
}

void Enclosures::prune_checkpoints(const std::function<bool(JobId)>& expired) {
  for (const fs::path folder : own_entries("checkpoints")) {
    const JobId id = std::strtoll(folder.filename().c_str(), nullptr, 10);
    if (id > 0 && expired(id)) remove_later(folder);
  }
}

// Root removes nothing through a folder that a user could have planted.
std::vector<std::string> Enclosures::own_entries(const char* kind) const {
  const std::string parent = base() + "/" + kind;
  if (!is_own_folder(parent) || (base() != site_->folder->path() && !is_own_folder(base())))
    return {};
  std::vector<std::string> found;
  for (const fs::path& path : entries_of(parent)) {
    if (std::isdigit(static_cast<unsigned char>(path.filename().string()[0])) != 0)
      found.push_back(path);
  }
  return found;
}

void Enclosures::remove_later(const std::string& folder) {
  remover_.run([folder] {
    remove_folder(folder);
    return Worker::Sequel();
  });
}

std::vector<Diagnostic> Enclosures::diagnostics() const {
  if (geteuid() != 0) return {};
  for (fs::path folder = base(); folder.has_relative_path();) {
    folder = folder.parent_path();
    std::error_code absent;
    const fs::perms mode = fs::status(folder, absent).permissions();
    if (absent || (mode & fs::perms::others_exec) != fs::perms::none) continue;
    return {{"isolation", "warn",
             fmt::format("other users' jobs cannot reach their scratch space or checkpoints, "
                         "because {} is closed to them; set confinement.scratch, or use --state "
                         "/var/lib/allot",
                         folder.string())}};
  }
  return {};
}

}  // namespace allot
