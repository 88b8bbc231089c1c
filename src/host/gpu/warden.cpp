#include "host/gpu/warden.hpp"

#include <unistd.h>

#include "host/gpu/patrol.hpp"

namespace allot {

Warden::Warden(EventLoop& loop, Site& site, Equipment& equipment, Jobs& jobs, Outages& outages)
    : site_(&site), outages_(&outages) {
  check_gpu_settings(site.settings.gpus, site.inventory);
  leave_unmanaged();
  Station* station = equipment.station();
  if (station == nullptr) return;
  if (site.settings.gpus.outsiders == OutsiderPolicy::fence && geteuid() != 0)
    throw InputError("policy.outsiders: fence needs a server that runs as root");
  // The first claim must name every job that the last server's did.
  for (const auto& [id, job] : jobs.live()) {
    if (job.holds_resources() && !job.is_service()) equipment.adopt(job);
  }
  patrol_ = std::make_unique<Patrol>(loop, site, *station, jobs, outages);
}

Warden::~Warden() = default;

void Warden::reconfigure() {
  leave_unmanaged();
  if (patrol_) patrol_->make_round();
}

void Warden::leave_unmanaged() {
  for (std::size_t gpu = 0; gpu < site_->inventory.gpus.size(); ++gpu) {
    const bool managed = site_->settings.gpus.manages(site_->inventory, gpu);
    outages_->withhold(gpu, Obstacle::unmanaged,
                       managed ? "" : "the configuration leaves it alone");
  }
}

}  // namespace allot
