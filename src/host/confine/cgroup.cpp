#include "host/confine/cgroup.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <set>
#include <sstream>

#include "host/confine/cpus.hpp"
#include "os/files.hpp"
#include "os/process.hpp"
#include "spec/text.hpp"

namespace allot {
namespace {

// systemd's has no controller, but says which unit a process belongs to.
constexpr std::array v1_hierarchies{"devices", "memory", "pids", "cpu", "cpuset", "name=systemd"};
constexpr std::int64_t cpu_period_us = 100'000;

std::string read_or_empty(const std::string& path) { return try_read_file(path).value_or(""); }

bool exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

void set(const std::string& path, const std::string& value) {
  const Fd file(open(path.c_str(), O_WRONLY | O_CLOEXEC), path);
  write_all(file.get(), value, path);
}

// For a file that only some kernels have.
void set_if_there(const std::string& path, const std::string& value) {
  if (exists(path)) set(path, value);
}

// From a file of "name count" lines.
std::int64_t count_in(const std::string& path, const std::string& name) {
  const std::string text = "\n" + read_or_empty(path);
  const std::size_t at = text.find("\n" + name + " ");
  return at == std::string::npos ? 0 : std::strtoll(&text[at + name.size() + 2], nullptr, 10);
}

// Where a controller's files are.
std::string home_of(const Cgroup& cgroup, const std::string& controller) {
  return cgroup.folder(cgroup.folders.contains(controller) ? controller : Cgroup::unified);
}

// Controllers may share a hierarchy.
std::set<std::string> distinct_folders(const Cgroup& cgroup) {
  std::set<std::string> folders;
  for (const auto& [hierarchy, folder] : cgroup.folders) folders.insert(folder);
  return folders;
}

// Version 1's cpuset starts empty, and takes no process until it is filled.
void inherit_cpuset(const std::filesystem::path& folder) {
  if (!trim(read_or_empty(folder / "cpuset.mems")).empty()) return;
  inherit_cpuset(folder.parent_path());
  for (const char* file : {"cpuset.cpus", "cpuset.mems"})
    set(folder / file, read_or_empty(folder.parent_path() / file));
}

void limit_memory(const Cgroup& cgroup, Mib size) {
  const std::string folder = home_of(cgroup, "memory");
  const std::string bytes = std::to_string(size.value << 20);
  if (cgroup.folders.contains("memory")) {
    set(folder + "/memory.limit_in_bytes", bytes);
    set_if_there(folder + "/memory.memsw.limit_in_bytes", bytes);
    set(folder + "/memory.swappiness", "0");
  } else {
    set(folder + "/memory.max", bytes);
    set_if_there(folder + "/memory.swap.max", "0");
    set(folder + "/memory.oom.group", "1");
  }
}

// The weight is a hundred times the usual, so that jobs which reserved no CPUs take only idle ones.
void limit_cpu(const Cgroup& cgroup, Millicores cpus) {
  const std::string folder = home_of(cgroup, "cpu");
  const bool v1 = cgroup.folders.contains("cpu");
  set(folder + (v1 ? "/cpu.shares" : "/cpu.weight"), v1 ? "102400" : "10000");
  // Whole CPUs are held by the cpuset, which never stalls a job as a quota does.
  if (is_whole(cpus) && cgroup.controls("cpuset")) return;
  const std::int64_t quota_us = std::max<std::int64_t>(cpus.value * cpu_period_us / 1000, 1000);
  set_if_there(folder + (v1 ? "/cpu.cfs_quota_us" : "/cpu.max"), std::to_string(quota_us));
}

// By version 1's controller, or by `unified`, from a line of /proc/self/cgroup.
std::map<std::string, std::string> own_paths() {
  std::map<std::string, std::string> paths;
  std::istringstream lines(read_or_empty("/proc/self/cgroup"));
  for (std::string id, names, path; std::getline(lines, id, ':') &&
                                    std::getline(lines, names, ':') && std::getline(lines, path);) {
    for (const std::string& name : split(names.empty() ? Cgroup::unified : names, ","))
      paths[name] = path;
  }
  return paths;
}

}  // namespace

std::string Cgroup::folder(const std::string& hierarchy) const {
  const auto found = folders.find(hierarchy);
  return found == folders.end() ? "" : found->second;
}

Cgroup Cgroup::child(const std::string& name) const {
  Cgroup below = *this;
  for (auto& [hierarchy, path] : below.folders) path += "/" + name;
  return below;
}

std::vector<std::string> Cgroup::children() const {
  std::set<std::string> names;
  std::error_code absent;
  for (const std::string& path : distinct_folders(*this)) {
    for (const auto& entry : std::filesystem::directory_iterator(path, absent)) {
      if (entry.is_directory(absent)) names.insert(entry.path().filename());
    }
  }
  return {names.begin(), names.end()};
}

void Cgroup::create() const {
  for (const std::string& path : distinct_folders(*this)) {
    std::filesystem::create_directories(path);
    chmod(path.c_str(), 0755);  // so that a job can read its own limits
  }
  if (folders.contains("cpuset")) inherit_cpuset(folder("cpuset"));
}

bool Cgroup::controls(const std::string& controller) const {
  if (folders.contains(controller)) return true;
  return folders.contains(unified) &&
         std::ranges::count(split(read_or_empty(folder(unified) + "/cgroup.controllers"), " \n"),
                            controller) > 0;
}

void Cgroup::limit(const CgroupLimits& limits) const {
  if (limits.memory.any() && controls("memory")) limit_memory(*this, limits.memory);
  if (limits.cpus.any() && controls("cpu")) limit_cpu(*this, limits.cpus);
  if (!limits.cpuset.empty() && controls("cpuset"))
    set(home_of(*this, "cpuset") + "/cpuset.cpus", fmt::to_string(fmt::join(limits.cpuset, ",")));
  if (controls("pids")) set(home_of(*this, "pids") + "/pids.max", std::to_string(limits.processes));
}

void Cgroup::filter_devices(const DeviceRules& rules) const {
  (folders.contains("devices") ? filter_devices_v1 : filter_devices_v2)(home_of(*this, "devices"),
                                                                        rules);
}

void Cgroup::enter() const {
  // Moving one thread spares the kernel a lock that takes milliseconds.
  for (const std::string& path : distinct_folders(*this))
    set(path + (path == folder(unified) ? "/cgroup.procs" : "/tasks"), "0");
}

void Cgroup::admit(pid_t process) const {
  for (const std::string& path : distinct_folders(*this))
    set(path + "/cgroup.procs", std::to_string(process));
}

std::vector<pid_t> Cgroup::processes() const {
  if (folders.empty()) return {};
  const std::string path = folders.contains(unified) ? folder(unified) : folders.begin()->second;
  std::istringstream numbers(read_or_empty(path + "/cgroup.procs"));
  return {std::istream_iterator<pid_t>(numbers), {}};
}

bool Cgroup::populated() const {
  if (!folders.contains(unified)) return !processes().empty();
  return count_in(folder(unified) + "/cgroup.events", "populated") != 0;
}

void Cgroup::kill() const {
  if (!populated()) return;
  if (folders.contains(unified) && exists(folder(unified) + "/cgroup.kill")) {
    set(folder(unified) + "/cgroup.kill", "1");
    return;
  }
  // So that nothing forks faster than it is killed.
  if (controls("pids")) set(home_of(*this, "pids") + "/pids.max", "0");
  signal_listed([this] { return processes(); }, SIGKILL);
}

bool Cgroup::remove() const {
  bool gone = true;
  for (const std::string& path : distinct_folders(*this))
    gone = (rmdir(path.c_str()) == 0 || errno == ENOENT) && gone;
  return gone;
}

bool Cgroup::ran_out_of_memory() const {
  if (folders.empty()) return false;
  const char* file = folders.contains("memory") ? "/memory.oom_control" : "/memory.events";
  return count_in(home_of(*this, "memory") + file, "oom_kill") > 0;
}

std::optional<Mib> Cgroup::peak_memory() const {
  if (folders.empty()) return std::nullopt;
  const char* file = folders.contains("memory") ? "/memory.max_usage_in_bytes" : "/memory.peak";
  const std::string bytes = read_or_empty(home_of(*this, "memory") + file);
  if (bytes.empty()) return std::nullopt;
  return Mib{(std::strtoll(bytes.c_str(), nullptr, 10) + (1 << 20) - 1) >> 20};
}

Cgroup find_cgroup(const std::optional<std::string>& path) {
  std::map<std::string, std::string> own = own_paths();
  Cgroup found;
  std::istringstream lines(read_or_empty("/proc/self/mountinfo"));
  for (std::string line; std::getline(lines, line);) {
    // id parent device ROOT MOUNT-POINT ... - TYPE source OPTIONS
    const std::vector<std::string> fields = split(line, " ");
    const std::string& type = fields.at(fields.size() - 3);
    if (!type.starts_with("cgroup")) continue;
    // A container may have another mount over it.
    if (!exists(fields[4] + "/cgroup.procs")) continue;
    for (const std::string& name : split(type == "cgroup" ? fields.back() : Cgroup::unified, ",")) {
      if (name != Cgroup::unified && std::ranges::count(v1_hierarchies, name) == 0) continue;
      const std::filesystem::path below =
          std::filesystem::path(path.value_or(own[name])).lexically_relative(fields[3]);
      if (below.empty() || *below.begin() == "..") continue;  // this mount does not show it
      found.folders[name] = below == "." ? fields[4] : fields[4] + "/" + below.string();
    }
  }
  return found;
}

}  // namespace allot
