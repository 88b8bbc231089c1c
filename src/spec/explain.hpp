#pragma once

#include <functional>
#include <string>

#include "core/refusal.hpp"
#include "spec/job.hpp"

namespace allot {

// How a driver refers to a job: "12 (train)" on a server, "train" in a replay.
using JobLabel = std::function<std::string(JobId)>;

// How it tells the time.
using ClockTime = std::function<std::string(Time)>;

// What hardware of a single node is spoken of as.
enum class LoneNode { machine, cluster };

// The parts of a refusal that a driver may put in its own words.
struct Phrases {
  const char* never = "can never run: ";
  const char* preemptible = "--preemptible";  // what makes a job so
  LoneNode lone_node = LoneNode::machine;
};

// A refusal as one line: what is short, by how much, and which jobs hold it; or, if the job can
// never fit, what the hardware has or the queues would allow. With `spec`, roles go by their names.
std::string describe(const Refusal& refusal, const Cluster& cluster, const JobLabel& label,
                     const JobSpec* spec = nullptr, const ClockTime& clock_time = {},
                     const Phrases& phrases = {});
const char* to_string(Bar::Kind kind);

// The same record for programs. Amounts are in GPUs, CPUs and MiB.
Json refusal_to_json(const Refusal& refusal, const Cluster& cluster);

// "n-2", or "n-2:5" for one GPU.
std::string target_name(const Target& target, const Cluster& cluster);

// "8 x H100 (79.6 GiB), 96 CPUs, 1 TiB of memory", for each sort of node.
std::string describe_hardware(const Cluster& cluster, LoneNode lone_node);

}  // namespace allot
