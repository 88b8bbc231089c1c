#include "host/gpu/equipment.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "host/gpu/devices.hpp"
#include "host/gpu/mig_instances.hpp"
#include "host/gpu/outfit.hpp"
#include "host/gpu/processes.hpp"
#include "host/gpu/station.hpp"

namespace allot {
namespace {

// What is to be undone on one GPU after a replica.
struct Cleanup {
  std::string mps_folder;
  std::optional<Cgroup> limited;
  bool knows_pids = false;
  std::optional<SliceGrant> instance;
};

bool has_gpus(const JobRecord& job) {
  return std::ranges::any_of(job.grants, [](const Grant& grant) { return !grant.gpus.empty(); });
}

// A GPU in MIG mode runs nothing outside an instance, so it is given whole as its largest.
std::optional<SliceGrant> instance_for(const Grant& grant, const GpuDevice& gpu) {
  if (gpu.mig.empty()) return std::nullopt;
  return grant.slice.value_or(SliceGrant{gpu.mig.back().name, gpu.mig.back().starts.at(0)});
}

Outfit plain_outfit(const Grant& grant, bool pretend) {
  if (grant.gpus.empty()) return {};
  Outfit outfit{grant.slice ? "mig" : "whole"};
  if (pretend && grant.slice) {
    outfit.mig_uuid = fmt::format("MIG-fa4efa4e-{:04x}-4000-8000-{:012x}", grant.slice->start,
                                  grant.gpus[0].index);
  }
  return outfit;
}

// An MPS daemon is its user's to command, so the device filter must be there before one starts.
// Returns why it cannot be, if so.
std::string guard_daemons(const JobRecord& job, const Site& site) {
  bool needed = false;
  bool on_mig = false;
  for (const Grant& grant : job.grants) {
    if (grant.gpus.empty()) continue;
    needed = needed || (grant.shared() && means_for(site, grant.gpus[0].index).no_mps.empty());
    on_mig = on_mig || !site.inventory.gpus[grant.gpus[0].index].mig.empty();
  }
  if (!needed || !job.cgroup) return "";
  if (on_mig) return "the job's device filter has to wait for its MIG slices";
  try {
    job.cgroup.filter_devices(rules_for_grants(job.grants, site.inventory));
    return "";
  } catch (const std::system_error& error) {
    return error.what();
  }
}

// Until then their memory is not free, and their instance cannot be destroyed.
void wait_until_ended_are_unlisted(nvml::Device gpu) {
  for (int tries = 0; tries < 60; ++tries) {
    if (std::ranges::none_of(list_processes(gpu), has_ended, &GpuProcess::pid)) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
}

// An instance that cannot be destroyed now stays until it is in a job's way.
void clean_up(Sensor& gpu, const Cleanup& cleanup) {
  if (!cleanup.mps_folder.empty()) stop_mps(cleanup.mps_folder);
  if (cleanup.limited) lift_driver_limit(gpu, *cleanup.limited);
  if (cleanup.knows_pids) wait_until_ended_are_unlisted(gpu.device());
  if (cleanup.instance) destroy_slice(gpu.device(), *cleanup.instance);
}

}  // namespace

struct Equipment::Preparation {
  void finish_step() {
    if (--steps > 0) return;
    done(error.empty() ? access_for(grants, outfits, *inventory, filtered) : GpuAccess{}, error);
  }

  Grants grants;
  const Inventory* inventory = nullptr;
  bool filtered = false;
  Prepared done;
  std::vector<Outfit> outfits;
  std::string no_mps;
  std::string error;
  int steps = 1;
};

Equipment::Equipment(EventLoop& loop, Site& site)
    : site_(&site),
      station_(site.inventory.pretend ? nullptr : std::make_unique<Station>(loop, site)) {}

Equipment::~Equipment() = default;

void Equipment::prepare(const JobRecord& job, const Prepared& done) {
  const auto preparation = std::make_shared<Preparation>(
      Preparation{job.grants, &site_->inventory, static_cast<bool>(job.cgroup), done});
  for (const Grant& grant : job.grants)
    preparation->outfits.push_back(plain_outfit(grant, site_->inventory.pretend));
  if (station_ && has_gpus(job)) {
    count_in(job);
    preparation->error = station_->claims.begin(job);
    preparation->no_mps = guard_daemons(job, *site_);
    for (std::size_t rank = 0; rank < job.grants.size() && preparation->error.empty(); ++rank)
      prepare_replica(job, rank, preparation);
  }
  preparation->finish_step();
}

void Equipment::prepare_replica(const JobRecord& job, std::size_t rank,
                                const std::shared_ptr<Preparation>& preparation) {
  const Grant& grant = job.grants[rank];
  if (grant.gpus.empty()) return;
  const std::size_t index = grant.gpus[0].index;
  const GpuDevice& gpu = site_->inventory.gpus[index];
  const std::optional<SliceGrant> instance = instance_for(grant, gpu);
  if (!instance && !grant.shared()) return;

  std::optional<ShareOrder> share;
  if (grant.shared()) {
    share = {means_for(*site_, index), grant.memory(), gpu.uuid,
             MpsDaemon{mps_folder_for(job.tag, rank), job.submitter.account, job.cgroup,
                       job.tag_variable()}};
    if (!preparation->no_mps.empty()) share->means.no_mps = preparation->no_mps;
  }
  // The thread's own, since it may go on long after it was given up on.
  const auto made = std::make_shared<std::pair<Outfit, Means>>(preparation->outfits[rank], Means{});
  const auto task = [made, instance, share, number = gpu.minor](Sensor& sensor) {
    Outfit& outfit = made->first;
    if (share) {
      const ShareHold hold = hold_share(sensor, *share);
      *made = {{hold.enforced, "", {}, hold.variables, hold.mps_folder}, hold.means};
    }
    if (!instance) return;
    const MigSlice slice = provide_slice(sensor.device(), *instance, !share);
    outfit.mig_uuid = slice.uuid;
    if (number) outfit.mig_nodes = provide_slice_nodes(*number, slice);
  };
  ++preparation->steps;
  station_->threads[index]->run(task, [=, this](const std::string& error) {
    if (error.empty()) {
      preparation->outfits[rank] = made->first;
      if (share) station_->note_tried(index, share->means, made->second);
    } else {
      preparation->error = fmt::format("GPU {}: {}", index, error);
    }
    preparation->finish_step();
  });
}

void Equipment::adopt(const JobRecord& job) {
  if (!station_ || !has_gpus(job)) return;
  count_in(job);
  station_->claims.adopt(job);
}

void Equipment::release(const JobRecord& job, const std::function<void()>& done) {
  if (!station_ || !has_gpus(job)) {
    done();
    return;
  }
  std::vector<std::pair<std::size_t, Cleanup>> cleanups;
  for (std::size_t rank = 0; rank < job.grants.size(); ++rank) {
    const Grant& grant = job.grants[rank];
    for (const GpuGrant& given : grant.gpus) {
      const std::optional<std::size_t> index = working_gpu(given);
      if (!index) continue;
      Cleanup cleanup{.knows_pids = site_->settings.gpus.knows_pids()};
      // The last server may not have stored how far it came.
      if (grant.shared()) cleanup.mps_folder = mps_folder_for(job.tag, rank);
      if (grant.shared()) cleanup.limited = job.cgroup;
      uncut_users_[*index].erase(job.tag);
      if (uncut_users_[*index].empty())
        cleanup.instance = instance_for(grant, site_->inventory.gpus[*index]);
      cleanups.emplace_back(*index, std::move(cleanup));
    }
  }
  station_->claims.end(job);
  const auto left = std::make_shared<std::size_t>(cleanups.size() + 1);
  const auto finish_step = [left, done](const std::string& /*error*/) {
    if (--*left == 0) done();
  };
  for (const auto& [index, cleanup] : cleanups)
    station_->threads[index]->run([what = cleanup](Sensor& gpu) { clean_up(gpu, what); },
                                  finish_step);
  finish_step("");
}

// By UUID, because the last server may have numbered them otherwise.
std::optional<std::size_t> Equipment::working_gpu(const GpuGrant& gpu) const {
  const std::optional<std::size_t> index = site_->inventory.index_of(gpu.uuid);
  return index && station_->threads[*index] ? index : std::nullopt;
}

void Equipment::count_in(const JobRecord& job) {
  for (const Grant& grant : job.grants) {
    for (const GpuGrant& given : grant.gpus) {
      const std::optional<std::size_t> index = working_gpu(given);
      if (index && !grant.slice) uncut_users_[*index].insert(job.tag);
    }
  }
}

}  // namespace allot
