#include "host/gpu/fence.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <filesystem>
#include <nlohmann/json.hpp>
#include <utility>

#include "core/tenure.hpp"
#include "host/gpu/devices.hpp"
#include "host/stable_hash.hpp"

namespace allot {
namespace {

constexpr const char* fence_key = "fence";

std::vector<DeviceNumber> devices_of(const std::set<unsigned>& minors) {
  std::vector<DeviceNumber> devices;
  devices.reserve(minors.size());
  for (const unsigned number : minors) devices.push_back({nvidia_major, number});
  return devices;
}

}  // namespace

// Each server has a fence of its own, round its own GPUs.
Fence::Fence(Site& site)
    : site_(&site),
      name_(fmt::format(
          "allot_{:09x}",
          stable_hash(std::filesystem::weakly_canonical(site.folder->path()).string()) >> 28)) {
  for (const Json& kept : site.logbook.kept(fence_key)) {
    ever_[kept.at("folder")] = {kept.at("folder"), kept.at("v1"), 0,
                                kept.at("minors").get<std::set<unsigned>>()};
  }
}

void Fence::keep(const std::set<unsigned>& minors) {
  const Place wanted = wanted_place(minors);
  if (std::exchange(begun_, true) && wanted == placed_) return;
  placed_ = wanted;
  if (!wanted.folder.empty()) {
    error_.clear();
    ever_.try_emplace(wanted.folder, wanted)
        .first->second.minors.insert(minors.begin(), minors.end());
    save();
  }
  if (!ever_.empty()) site_->logbook.after_commit([this] { apply(); });
}

// Version 2's filter needs no controller, so it serves wherever that has the cgroup.
Fence::Place Fence::wanted_place(const std::set<unsigned>& minors) {
  const GpuSettings& settings = site_->settings.gpus;
  if (settings.outsiders != OutsiderPolicy::fence || minors.empty() ||
      is_away(site_->scheduler.state(), 0)) {
    error_.clear();
    return {};
  }
  if (std::exchange(logins_, settings.logins) != settings.logins)
    logins_cgroup_ = find_cgroup(logins_);
  for (const char* hierarchy : {Cgroup::unified, "devices"}) {
    const std::string folder = logins_cgroup_.folder(hierarchy);
    struct stat status{};
    if (stat(folder.c_str(), &status) != 0) continue;
    const std::string jobs = site_->confinement.root().folder(hierarchy);
    if (!jobs.empty() && !jobs.starts_with(folder + "/"))
      return {folder, std::string_view(hierarchy) != Cgroup::unified, status.st_ino, minors};
    error_ = jobs.empty()
                 ? "the server cannot confine its jobs, so it can put up no fence"
                 : "the jobs' cgroups are beneath " + logins_ + " too; run the server as a service";
    return {};
  }
  error_ = "there is no cgroup " + logins_ + "; gpus.logins names the one that logins are in";
  return {};
}

void Fence::set(const Place& place, const std::set<unsigned>& before) const {
  if (place.v1) {
    fence_devices_v1(place.folder, devices_of(place.minors), devices_of(before));
  } else {
    fence_devices_v2(place.folder, devices_of(place.minors), name_);
  }
}

void Fence::apply() {
  try {
    if (!placed_.folder.empty()) {
      set(placed_, ever_.at(placed_.folder).minors);
      ever_[placed_.folder] = placed_;
    }
    std::erase_if(ever_, [this](const auto& entry) {
      const Place& old = entry.second;
      if (old.folder == placed_.folder) return false;
      if (std::filesystem::exists(old.folder)) set({old.folder, old.v1}, old.minors);
      return true;
    });
  } catch (const std::system_error& error) {
    error_ = error.what();
  }
  save();
}

void Fence::save() const {
  Json list = Json::array();
  for (const auto& [folder, place] : ever_)
    list.push_back({{"folder", folder}, {"v1", place.v1}, {"minors", place.minors}});
  site_->logbook.keep(fence_key, list);
}

}  // namespace allot
