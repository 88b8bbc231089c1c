#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "host/gpu/inventory.hpp"
#include "host/gpu/nvml_api.hpp"
#include "telemetry/reading.hpp"

namespace allot {

struct GpuProcess {
  pid_t pid = 0;
  std::optional<Mib> memory;
  unsigned instance = nvml::no_instance;
};

// Compute, graphics and MPS processes, each once. None if the driver cannot tell. It may stall.
std::vector<GpuProcess> list_processes(nvml::Device gpu);

struct Xid {
  int number = 0;
  unsigned instance = nvml::no_instance;
};

// One look at a GPU. What its driver cannot tell is empty or zero.
struct Sample {
  std::vector<Xid> xids;  // since the last
  std::string error;      // if there is one, nothing below counts
  bool lost = false;

  std::vector<GpuProcess> processes;
  telemetry::Reading reading;
  std::vector<pid_t> working;             // those that have used it since the last sample
  std::map<pid_t, double> process_loads;  // in percent of its time since then

  nvml::Wide uncorrected_errors = 0;  // since it was reset
  bool remap_failed = false;
  std::optional<unsigned> recovery_action;  // zero: none is needed
  bool hears_xids = false;

  bool mig_mode = false;
  std::optional<std::vector<MigSlice>> slices;  // only now and then, because listing them is slow
};

// Reads one GPU. Its calls may stall, so it belongs to that GPU's thread.
class Sensor {
 public:
  Sensor(std::size_t index, std::string uuid) : index_(index), uuid_(std::move(uuid)) {}

  std::size_t index() const { return index_; }
  // Throws std::runtime_error.
  nvml::Device device();
  Sample sample(bool with_slices);

 private:
  void read_xids(Sample& sample);
  void read_load(Sample& sample);
  void read_links(telemetry::Reading& reading);

  std::size_t index_;
  std::string uuid_;
  nvml::Device device_ = nullptr;
  nvml::EventSet events_ = nullptr;
  bool registered_ = false;
  nvml::Wide load_seen_ = 0;
  unsigned samples_ = 0;
  telemetry::Figure nvlink_errors_;
};

}  // namespace allot
