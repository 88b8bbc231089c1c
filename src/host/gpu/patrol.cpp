#include "host/gpu/patrol.hpp"

#include <map>

#include "host/gpu/errands.hpp"

namespace allot {
namespace {

constexpr Millis first_patience{2000};
constexpr const char* unseen = "the driver has not yet answered for it";

}  // namespace

Patrol::Patrol(EventLoop& loop, Site& site, Station& station, Jobs& jobs, Outages& outages)
    : site_(&site),
      station_(&station),
      jobs_(&jobs),
      outages_(&outages),
      health_(loop, site, jobs, outages),
      outsiders_(site, jobs, outages),
      overdrafts_(site, jobs),
      idleness_(site, jobs),
      fence_(site),
      samples_(site.inventory.gpus.size()),
      timer_(loop, [this] { make_round(); }) {
  outages.pardon = [this](std::size_t gpu) { health_.pardon(gpu); };
  for (std::size_t gpu = 0; gpu < station.threads.size(); ++gpu) {
    if (!station.threads[gpu]) continue;
    station.threads[gpu]->on_sample = [this, gpu](const Sample& sample) { observe(gpu, sample); };
  }
  choose_gpus();
  std::vector<std::future<Sample>> errands;
  errands.reserve(watched_.size());
  for (const std::size_t gpu : watched_) errands.push_back(take_first_sample(gpu));
  const std::vector<std::optional<Sample>> first = await_all(std::move(errands), first_patience);
  auto sample = first.begin();
  for (const std::size_t gpu : watched_) {
    if (const std::optional<Sample>& taken = *sample++) {
      judge_gpu(gpu, *taken, occupancy_of(site, jobs, gpu, *taken));
    } else {
      outages.withhold(gpu, Obstacle::unresponsive, unseen);
    }
  }
  timer_.set(site.settings.gpus.poll.value);
}

void Patrol::make_round() {
  const std::set<std::size_t> before = watched_;
  choose_gpus();
  for (const std::size_t gpu : watched_) {
    GpuThread& thread = *station_->threads[gpu];
    if (!before.contains(gpu)) {
      outages_->withhold(gpu, Obstacle::unresponsive, unseen);
      take_first_sample(gpu);
    }
    if (thread.stalled()) outages_->withhold(gpu, Obstacle::unresponsive, thread.stall_message());
    thread.poll();
  }
  for (const std::size_t gpu : before) {
    if (watches(gpu)) continue;
    outsiders_.observe(gpu, {});
    samples_[gpu] = {};
  }
  idleness_.prune();
  overdrafts_.prune();
  timer_.set(site_->settings.gpus.poll.value);
}

void Patrol::choose_gpus() {
  const std::vector<GpuDevice>& gpus = site_->inventory.gpus;
  std::set<std::string> wanted;
  std::set<unsigned> minors;
  for (std::size_t gpu = 0; gpu < gpus.size(); ++gpu) {
    if (!station_->threads[gpu] || !site_->settings.gpus.manages(site_->inventory, gpu)) continue;
    wanted.insert(gpus[gpu].uuid);
    if (const std::optional<unsigned> number = gpus[gpu].minor) minors.insert(*number);
  }
  std::map<std::string, std::string> refused = station_->claims.refresh(wanted);
  watched_.clear();
  for (std::size_t gpu = 0; gpu < gpus.size(); ++gpu) {
    const std::string& rival = refused[gpus[gpu].uuid];
    outages_->withhold(gpu, Obstacle::taken, rival);
    if (wanted.contains(gpus[gpu].uuid) && rival.empty()) watched_.insert(gpu);
  }
  // Also round those that are taken, or a user's false claim would open it.
  fence_.keep(minors);
}

// It also finds out whether the driver can cap a share there, for `allot check`.
std::future<Sample> Patrol::take_first_sample(std::size_t gpu) {
  GpuThread& thread = *station_->threads[gpu];
  if (!means_for(*site_, gpu).no_driver_limit.empty()) return thread.first_sample({}, {});
  const auto task = [root = site_->confinement.root()](Sensor& sensor) {
    if (const std::string refusal = try_driver_limit(sensor, root); !refusal.empty())
      throw std::runtime_error(refusal);
  };
  return thread.first_sample(task, [this, gpu](const std::string& error) {
    station_->last_tried[gpu].no_driver_limit = error;
  });
}

// All that needs no job to be touched.
void Patrol::judge_gpu(std::size_t gpu, const Sample& sample, const Occupancy& occupancy) {
  samples_[gpu] = sample;
  health_.diagnose(gpu, sample);
  outages_->withhold(gpu, Obstacle::unresponsive, sample.lost ? "" : sample.error);
  if (!sample.error.empty()) return;
  GpuDevice& device = site_->inventory.gpus[gpu];
  if (sample.slices) device.slices = *sample.slices;
  outages_->withhold(gpu, Obstacle::changed,
                     sample.mig_mode == device.mig.empty()
                         ? "its MIG mode has been switched; restart the server, which stops no job"
                         : "");
  if (!health_.checking(gpu)) outsiders_.observe(gpu, occupancy.others);
}

void Patrol::observe(std::size_t gpu, const Sample& sample) {
  if (!watches(gpu)) return;
  const Occupancy occupancy = occupancy_of(*site_, *jobs_, gpu, sample);
  judge_gpu(gpu, sample, occupancy);
  if (on_sample) on_sample(gpu, sample, occupancy);
  overdrafts_.observe(gpu, occupancy);
  idleness_.observe(gpu, sample, occupancy);
  health_.treat(gpu, sample, occupancy);
}

}  // namespace allot
