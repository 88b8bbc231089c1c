#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/placement.hpp"
#include "telemetry/reading.hpp"

namespace allot::telemetry {

// Whoever else keeps a GPU busiest.
struct Neighbour {
  std::string label;  // "job 7 (train)"
  std::string user;
  std::string owner;  // as in `Run`
  double load = 0;    // of all the others together, in percent of the GPU's time
};

// A job's part of one GPU, as it was last seen.
struct Stake {
  std::string node;
  std::optional<std::size_t> gpu;
  double share = 1;  // in GPUs
  // The GPU's, but for the job's own memory, its part of the power, and its load in percent of what
  // it was given.
  Reading reading;
  std::optional<bool> active;  // whether the job has used it at all
  Time seen_at;
  std::optional<Neighbour> neighbour;  // empty if the driver cannot tell loads apart

  // "GPU 2 of n-0"
  std::string label() const;
};

// A job that holds resources, as a driver sees it at one time.
struct Run {
  JobId id = 0;
  std::string tag;  // changes when it starts again, or changes size
  std::string name;
  std::string user;
  std::string owner;   // who may see its findings: a uid, or a namespace
  bool ready = false;  // past its start, and not stopping
  std::vector<Stake> stakes;
  Reading host;  // its disk and pressure figures
  std::string node;
  std::string cpus;    // what it has reserved, in words
  std::string spread;  // a sentence, if its GPUs are further apart than they need be

  // Over all its GPUs. A sum or a mean is missing if any of its terms is.
  Reading reading() const;
};

// For how long a job has been seen to use none of its GPUs. Whatever is unknown sets it back.
class IdleClock {
 public:
  void observe(const std::vector<Stake>& stakes);
  Millis idle_for() const { return since_ ? std::max(until_ - *since_, {}) : Millis{}; }

 private:
  std::optional<Time> since_;
  Time until_;
};

}  // namespace allot::telemetry
