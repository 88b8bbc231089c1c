#pragma once

#include <future>
#include <set>
#include <vector>

#include "host/gpu/fence.hpp"
#include "host/gpu/health.hpp"
#include "host/gpu/idleness.hpp"
#include "host/gpu/outsiders.hpp"
#include "host/gpu/overdrafts.hpp"
#include "host/gpu/station.hpp"

namespace allot {

// Asks for a sample of each of this server's GPUs at every `poll`, and passes them to those who
// judge them.
class Patrol {
 public:
  // Takes a first look, so that nothing is given out unseen. It waits only a moment for that.
  Patrol(EventLoop& loop, Site& site, Station& station, Jobs& jobs, Outages& outages);

  // Also when the settings have changed.
  void make_round();

  // Whether it is managed, answered at the start, and is no other server's.
  bool watches(std::size_t gpu) const { return watched_.contains(gpu); }
  const Sample& last_sample(std::size_t gpu) const { return samples_[gpu]; }
  const Station& station() const { return *station_; }
  const Health& health() const { return health_; }
  const Outsiders& outsiders() const { return outsiders_; }
  const Fence& fence() const { return fence_; }

  std::function<void(std::size_t gpu, const Sample&, const Occupancy&)> on_sample;

 private:
  void choose_gpus();
  std::future<Sample> take_first_sample(std::size_t gpu);
  void judge_gpu(std::size_t gpu, const Sample& sample, const Occupancy& occupancy);
  void observe(std::size_t gpu, const Sample& sample);

  Site* site_;
  Station* station_;
  Jobs* jobs_;
  Outages* outages_;
  Health health_;
  Outsiders outsiders_;
  Overdrafts overdrafts_;
  Idleness idleness_;
  Fence fence_;
  std::set<std::size_t> watched_;
  std::vector<Sample> samples_;
  Timer timer_;
};

}  // namespace allot
