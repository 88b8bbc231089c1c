#include "machine.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <sstream>

namespace stand_in {
namespace {

// From NVIDIA's MIG User Guide, and not from allot's own table, which is thereby put to the test.
constexpr auto a100 = std::to_array<Profile>({{0, 19, "1g.5gb", 1, 1, 6, 7, 4864, 14},
                                              {1, 14, "2g.10gb", 2, 2, 4, 3, 9856, 28},
                                              {2, 9, "3g.20gb", 3, 4, 4, 2, 19968, 42},
                                              {3, 5, "4g.20gb", 4, 4, 0, 1, 19968, 56},
                                              {4, 0, "7g.40gb", 7, 8, 0, 1, 40192, 98},
                                              {7, 20, "1g.5gb+me", 1, 1, 6, 1, 4864, 14},
                                              {9, 15, "1g.10gb", 1, 2, 6, 4, 9856, 14}});
constexpr auto h100 = std::to_array<Profile>({{0, 19, "1g.10gb", 1, 1, 6, 7, 9984, 16},
                                              {1, 14, "2g.20gb", 2, 2, 4, 3, 20096, 32},
                                              {2, 9, "3g.40gb", 3, 4, 4, 2, 40448, 60},
                                              {3, 5, "4g.40gb", 4, 4, 0, 1, 40448, 64},
                                              {4, 0, "7g.80gb", 7, 8, 0, 1, 81152, 132},
                                              {7, 20, "1g.10gb+me", 1, 1, 6, 1, 9984, 16},
                                              {9, 15, "1g.20gb", 1, 2, 6, 4, 20096, 26}});
constexpr auto h200 = std::to_array<Profile>({{0, 19, "1g.18gb", 1, 1, 6, 7, 16384, 16},
                                              {1, 14, "2g.35gb", 2, 2, 4, 3, 33280, 32},
                                              {2, 9, "3g.71gb", 3, 4, 4, 2, 71424, 60},
                                              {3, 5, "4g.71gb", 4, 4, 0, 1, 71424, 64},
                                              {4, 0, "7g.141gb", 7, 8, 0, 1, 143360, 132},
                                              {7, 20, "1g.18gb+me", 1, 1, 6, 1, 16384, 16},
                                              {9, 15, "1g.35gb", 1, 2, 6, 4, 33280, 26}});
constexpr auto a30 = std::to_array<Profile>({{0, 14, "1g.6gb", 1, 1, 3, 4, 5952, 14},
                                             {1, 5, "2g.12gb", 2, 2, 2, 2, 11968, 28},
                                             {3, 0, "4g.24gb", 4, 4, 0, 1, 24000, 56},
                                             {7, 21, "1g.6gb+me", 1, 1, 3, 1, 5952, 14},
                                             {8, 6, "2g.12gb+me", 2, 2, 2, 1, 11968, 28}});

unsigned instance_in(std::istream& words) {
  unsigned instance = 0;
  return words >> instance ? instance : nvml::no_instance;
}

Process process_in(std::istream& words) {
  Process process;
  std::string mib;
  std::string work;
  words >> process.pid >> mib >> work >> process.kind;
  if (mib != "unknown") process.mib = std::stoull(mib);
  process.busy = work == "busy";
  process.instance = instance_in(words);
  words >> process.cgroup;
  return process;
}

bool lives(pid_t pid) {
  std::string stat;
  std::getline(std::ifstream("/proc/" + std::to_string(pid) + "/stat"), stat);
  return !stat.empty() && stat.at(stat.rfind(')') + 2) != 'Z';
}

template <class Item>
unsigned lowest_free_id(const std::vector<Item>& items, unsigned id) {
  while (std::ranges::count(items, id, &Item::id) > 0) ++id;
  return id;
}

// Jobs of any user read and write here.
void write_for_all(const std::string& path, const std::string& text) {
  std::ofstream(path + ".new") << text;
  chmod((path + ".new").c_str(), 0666);
  std::rename((path + ".new").c_str(), path.c_str());
}

}  // namespace

std::span<const Profile> Gpu::profiles() const {
  const auto is = [&](const char* model) { return name.find(model) != std::string::npos; };
  if (is("A100")) return a100;
  if (is("H100")) return h100;
  if (is("H200")) return h200;
  return is("A30") ? a30 : std::span<const Profile>();
}

const Profile& Gpu::profile_of(const Instance& instance) const {
  return *std::ranges::find(profiles(), instance.profile, &Profile::id);
}

bool Gpu::has_room(const Profile& profile, unsigned start) const {
  return std::ranges::count(instances, profile.id, &Instance::profile) < profile.most &&
         std::ranges::none_of(
             instances,
             [&](const Instance& other) {
               return other.start < start + profile.size &&
                      start < other.start + profile_of(other).size;
             });
}

Machine::Machine() {
  const char* variable = std::getenv("NVML_STAND_IN");
  const std::string path = variable ? variable : "";
  folder = path + ".d";
  lock_ = open(folder.c_str(), O_RDONLY | O_CLOEXEC);
  flock(lock_, LOCK_EX);
  std::ifstream description(path);
  for (std::string line; std::getline(description, line);) read_line(line);
  std::error_code absent;
  for (const auto& entry : std::filesystem::directory_iterator(folder, absent)) {
    if (entry.path().extension() != ".kept") continue;
    std::ifstream kept(entry.path());
    for (std::string line; std::getline(kept, line);) read_kept(line);
  }
  for (Gpu& gpu : gpus) seed(gpu);
}

// Not left to `close`: a child that the server has just forked has the descriptor too.
Machine::~Machine() {
  flock(lock_, LOCK_UN);
  close(lock_);
}

void Machine::read_line(const std::string& line) {
  std::istringstream words(line);
  std::string item;
  if (!(words >> item)) return;
  if (item == "driver") {
    words >> driver;
  } else if (item == "init-error") {
    words >> init_error;
  } else if (item == "gpu") {
    Gpu& gpu = gpus.emplace_back();
    gpu.minor = static_cast<unsigned>(gpus.size() - 1);
    std::getline(words >> gpu.uuid >> gpu.mib >> gpu.mode >> std::ws, gpu.name);
  } else if (item == "minor") {
    words >> gpus.back().minor;
  } else if (item == "process") {
    gpus.back().processes.push_back(process_in(words));
  } else if (unsigned xid = 0; item == "xid" && words >> xid) {
    gpus.back().xids.emplace_back(xid, instance_in(words));
  } else if (std::string function; item == "refuse" && words >> function) {
    words >> gpus.back().refusals[function];
  } else {
    std::copy(std::istream_iterator<std::string>(words), {},
              std::back_inserter(gpus.back().items[item]));
  }
}

void Machine::read_kept(const std::string& line) {
  std::istringstream words(line);
  std::string item;
  std::string uuid;
  words >> item >> uuid;
  if (item == "serials") serials_ = static_cast<unsigned>(std::stoul(uuid));
  if (item == "seeded") seeded_.insert(uuid);
  Gpu* gpu = find(uuid);
  if (gpu == nullptr) return;
  if (item == "process") {
    if (const Process process = process_in(words); lives(process.pid))
      gpu->processes.push_back(process);
  } else if (std::string cgroup; item == "limit" && words >> cgroup) {
    words >> gpu->limits[cgroup];
  } else if (item == "instance" && gpu->mode != "off") {
    Instance& instance = gpu->instances.emplace_back();
    std::string name;
    words >> name >> instance.start >> instance.id >> instance.serial >> instance.profile;
    for (ComputeInstance part; words >> part.id >> part.compute >> part.uuid >> part.profile;)
      instance.parts.push_back(part);
  }
}

// Each takes the last place that is free. "1c.3g.71gb" and "2c.3g.71gb" are parts of one instance.
void Machine::seed(Gpu& gpu) {
  if (!gpu.items.contains("mig") || !seeded_.insert(gpu.uuid).second) return;
  const std::vector<std::string>& words = gpu.items["mig"];
  bool has_parts = false;
  for (std::size_t at = 0; at < words.size(); at += 3) {
    const bool part = words[at + 2][1] == 'c';
    const std::string name = words[at + 2].substr(part ? 3 : 0);
    const Profile& profile = *std::ranges::find(gpu.profiles(), name, &Profile::name);
    unsigned start = profile.last_start;
    while (start > 0 && !gpu.has_room(profile, start)) start -= profile.size;
    Instance& instance =
        part && has_parts ? gpu.instances.back() : add_instance(gpu, profile, start);
    const auto* size = std::ranges::find(part_sizes, static_cast<unsigned>(words[at + 2][0] - '0'));
    add_part(instance, static_cast<unsigned>(size - part_sizes.begin())).uuid = words[at + 1];
    has_parts = part;
  }
  save();
}

Gpu* Machine::find(const std::string& uuid) {
  const auto found = std::ranges::find(gpus, uuid, &Gpu::uuid);
  return found == gpus.end() ? nullptr : &*found;
}

// As with the real driver, an id is reused and says nothing of the place.
Instance& Machine::add_instance(Gpu& gpu, const Profile& profile, unsigned start) {
  return gpu.instances.emplace_back(
      Instance{lowest_free_id(gpu.instances, 1), ++serials_, profile.id, start});
}

ComputeInstance& Machine::add_part(Instance& instance, unsigned profile) {
  std::array<char, nvml::text_size> uuid{};
  std::snprintf(uuid.data(), uuid.size(), "MIG-57a4d100-0000-4000-8000-%012x", ++serials_);
  return instance.parts.emplace_back(ComputeInstance{lowest_free_id(instance.parts, 0),
                                                     part_sizes.at(profile), uuid.data(), profile});
}

void Machine::save() const {
  std::ostringstream text;
  text << "serials " << serials_ << '\n';
  for (const std::string& uuid : seeded_) text << "seeded " << uuid << '\n';
  for (const Gpu& gpu : gpus) {
    for (const auto& [cgroup, mib] : gpu.limits)
      text << "limit " << gpu.uuid << ' ' << cgroup << ' ' << mib << '\n';
    for (const Instance& instance : gpu.instances) {
      text << "instance " << gpu.uuid << ' ' << gpu.profile_of(instance).name << ' '
           << instance.start << ' ' << instance.id << ' ' << instance.serial << ' '
           << instance.profile;
      for (const ComputeInstance& part : instance.parts)
        text << ' ' << part.id << ' ' << part.compute << ' ' << part.uuid << ' ' << part.profile;
      text << '\n';
    }
  }
  write_for_all(folder + "/driver.kept", text.str());
}

void Machine::save(const Gpu& gpu, const Process& process) const {
  std::ostringstream text;
  text << "process " << gpu.uuid << ' ' << process.pid << ' ' << process.mib.value_or(0)
       << (process.busy ? " busy " : " idle ") << process.kind << ' ' << process.instance << ' '
       << process.cgroup << '\n';
  write_for_all(folder + "/" + std::to_string(process.pid) + gpu.uuid + ".kept", text.str());
}

}  // namespace stand_in
