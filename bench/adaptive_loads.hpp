#pragma once

#include <optional>
#include <string>
#include <vector>

#include "spec/scenario.hpp"

// The workloads of the three experiments on sizing, deadlines and services.
namespace allot {

// Eight A100-40GB and four equal queues, of which the first owns half of the 240 jobs. Each job has
// the speeds of a random one of MISO's, and the duration of a random one-GPU job of Philly's that
// took 10 minutes to 2 hours.
struct SliceCase {
  std::string name;
  double load =
      0;  // 1 fills the GPUs if none is cut; with 0 all arrive at once, the first queue's first
  double least_slack = 0;  // deadlines are drawn between these multiples of the duration
  double most_slack = 0;
  bool pushy = false;  // only the first queue's jobs have deadlines
  bool saving = false;
};

class SliceLoads {
 public:
  explicit SliceLoads(const std::string& data);
  Scenario draw(const SliceCase& which, std::uint64_t seed) const;

 private:
  std::vector<std::vector<Speed>> speeds_;
  std::vector<double> durations_;
};

// One of ElasticFlow's traces, in one queue. A job runs at any of the measured sizes up to its
// fastest.
struct GangLoad {
  Scenario scenario;
  std::vector<int> recorded_sizes;  // by job
};

// With a seed, deadlines are drawn again, as 0.5 to 1.5 times the recorded duration.
GangLoad gang_load(const std::string& data, const std::string& trace, int nodes,
                   std::optional<std::uint64_t> seed);

// Alibaba's image generation requests, with each model as a service of up to 8 replicas that take
// 30 seconds to start. GPUs are plentiful.
Scenario service_load(const std::string& data, const std::string& sleep_after);

}  // namespace allot
