#include "host/gpu/sensor.hpp"

#include <algorithm>
#include <span>

#include "host/gpu/mig_instances.hpp"
#include "host/gpu/nvml.hpp"

namespace allot {
namespace {

// A job can raise them faster than they are read.
constexpr std::size_t most_xids_a_sample = 256;
// Each link takes calls of its own.
constexpr unsigned samples_between_link_counts = 5;

std::vector<nvml::Process> read_list(nvml::ProcessesOf function, nvml::Device gpu) {
  std::vector<nvml::Process> list(64);
  while (true) {
    auto count = static_cast<unsigned>(list.size());
    const nvml::Result result = nvml::call(function, gpu, &count, list.data());
    if (result == nvml::not_supported || result == nvml::no_permission ||
        result == nvml::no_such_function)
      return {};
    if (result != nvml::success && result != nvml::too_small)
      throw nvml::Error(function.name, result);
    // It may grow again before the next call.
    list.resize(result == nvml::success ? count : count + list.size());
    if (result == nvml::success) return list;
  }
}

// Some drivers fill the list up with zeros or with rubbish. A time from such an entry, if it were
// believed, could hide all later work.
bool is_nonsense(const nvml::ProcessLoad& load) {
  return load.pid == 0 || std::max({load.compute, load.memory, load.encoder, load.decoder}) > 100;
}

void read_health(nvml::Device gpu, Sample& sample) {
  nvml::Wide errors = 0;
  if (nvml::ask(nvml::ecc_errors, gpu, nvml::uncorrected_errors, nvml::since_reset, &errors))
    sample.uncorrected_errors = errors;
  unsigned corrected = 0;
  unsigned uncorrected = 0;
  unsigned pending = 0;
  unsigned failed = 0;
  if (nvml::ask(nvml::remapped_rows, gpu, &corrected, &uncorrected, &pending, &failed))
    sample.remap_failed = failed != 0;
  nvml::Field action{.id = nvml::recovery_action_field};
  if (nvml::ask(nvml::fields, gpu, 1, &action) && action.result == nvml::success)
    sample.recovery_action = action.value;
  nvml::Wide reasons = 0;
  if (nvml::ask(nvml::clock_reasons, gpu, &reasons) ||
      nvml::ask(nvml::old_clock_reasons, gpu, &reasons))
    sample.reading.clock_reasons = reasons;
}

void read_vitals(nvml::Device gpu, telemetry::Reading& reading) {
  if (nvml::Memory memory; nvml::ask(nvml::memory, gpu, &memory))
    reading.memory_used_mib = static_cast<double>(memory.used >> 20);
  unsigned figure = 0;
  if (nvml::ask(nvml::milliwatts, gpu, &figure)) reading.power_watts = figure / 1000.0;
  if (nvml::ask(nvml::milliwatt_limit, gpu, &figure)) reading.power_limit_watts = figure / 1000.0;
  if (nvml::Temperature die; nvml::ask(nvml::temperature, gpu, &die)) {
    reading.temperature_celsius = die.celsius;
  } else if (nvml::ask(nvml::old_temperature, gpu, nvml::die_sensor, &figure)) {
    reading.temperature_celsius = figure;
  }
}

// Over the first `scopes` of each field. Nothing if the GPU has none of them.
telemetry::Figure sum_of_fields(nvml::Device gpu, std::span<const unsigned> ids, unsigned scopes) {
  std::vector<nvml::Field> fields;
  for (unsigned scope = 0; scope < scopes; ++scope) {
    for (const unsigned id : ids) fields.push_back({.id = id, .scope = scope});
  }
  telemetry::Figure sum;
  if (!nvml::ask(nvml::fields, gpu, static_cast<int>(fields.size()), fields.data())) return sum;
  for (const nvml::Field& field : fields) {
    const bool wide = field.type == nvml::wide_value || field.type == nvml::wide_long_value;
    if (field.result == nvml::success)
      sum = sum.value_or(0) + field.value + (wide ? field.rest * 0x1p32 : 0);
  }
  return sum;
}

}  // namespace

std::vector<GpuProcess> list_processes(nvml::Device gpu) {
  std::vector<GpuProcess> all;
  for (const nvml::ProcessesOf function :
       {nvml::compute_processes, nvml::graphics_processes, nvml::mps_processes}) {
    for (const nvml::Process& listed : read_list(function, gpu)) {
      GpuProcess process{static_cast<pid_t>(listed.pid), std::nullopt, listed.gpu_instance};
      if (listed.memory != nvml::unknown_amount)
        process.memory = Mib{static_cast<std::int64_t>(listed.memory >> 20)};
      // Each list gives all of a process's memory.
      const auto same = std::ranges::find_if(all, [&](const GpuProcess& other) {
        return other.pid == process.pid && other.instance == process.instance;
      });
      if (same == all.end()) {
        all.push_back(process);
      } else {
        same->memory = std::max(same->memory, process.memory);
      }
    }
  }
  return all;
}

// By index, because a search by UUID touches the other GPUs, of which one may be stalled.
nvml::Device Sensor::device() {
  if (device_ != nullptr) return device_;
  nvml::Device found = nvml::handle_at(index_);
  if (nvml::text(nvml::uuid, found) != uuid_)
    throw std::runtime_error("another GPU has taken its index; restart the server");
  return device_ = found;
}

Sample Sensor::sample(bool with_slices) {
  Sample sample;
  try {
    read_xids(sample);
    sample.processes = list_processes(device());
    read_load(sample);
    read_health(device(), sample);
    read_vitals(device(), sample.reading);
    read_links(sample.reading);
    sample.mig_mode = in_mig_mode(device());
    if (sample.mig_mode && (with_slices || !sample.xids.empty()))
      sample.slices = list_slices(device());
  } catch (const std::runtime_error& error) {
    const auto* from_driver = dynamic_cast<const nvml::Error*>(&error);
    sample.error = error.what();
    sample.lost = from_driver != nullptr && from_driver->lost();
    // A GPU that comes back may have a new handle.
    device_ = nullptr;
    registered_ = registered_ && !sample.lost;
  }
  return sample;
}

void Sensor::read_xids(Sample& sample) {
  if (events_ == nullptr && !nvml::ask(nvml::make_event_set, &events_)) return;
  registered_ = registered_ || nvml::ask(nvml::register_events, device(), nvml::xid_event, events_);
  sample.hears_xids = registered_;
  for (std::size_t count = 0; registered_ && count < most_xids_a_sample; ++count) {
    nvml::Event event;
    if (!nvml::ask(nvml::next_event, events_, &event, 0U)) return;
    if (event.type == nvml::xid_event)
      sample.xids.push_back({static_cast<int>(event.data), event.gpu_instance});
  }
}

void Sensor::read_load(Sample& sample) {
  if (nvml::Load load; nvml::ask(nvml::load, device(), &load)) sample.reading.load = load.gpu;
  unsigned count = 0;
  nvml::call(nvml::process_loads, device(), nullptr, &count, load_seen_);
  if (count == 0) return;
  std::vector<nvml::ProcessLoad> loads(count += 64);
  if (!nvml::ask(nvml::process_loads, device(), loads.data(), &count, load_seen_)) return;
  loads.resize(std::min<std::size_t>(count, loads.size()));
  std::erase_if(loads, is_nonsense);
  // A process is listed for each period in which it worked.
  std::map<pid_t, double> periods;
  for (const nvml::ProcessLoad& load : loads) {
    load_seen_ = std::max(load_seen_, load.time);
    const auto pid = static_cast<pid_t>(load.pid);
    if (load.compute + load.memory + load.encoder + load.decoder > 0 &&
        std::ranges::count(sample.working, pid) == 0)
      sample.working.push_back(pid);
    double& mean = sample.process_loads[pid];
    mean += (load.compute - mean) / ++periods[pid];
  }
}

void Sensor::read_links(telemetry::Reading& reading) {
  if (unsigned replays = 0; nvml::ask(nvml::pcie_replays, device(), &replays))
    reading.pcie_errors = replays;
  if (samples_++ % samples_between_link_counts == 0) {
    nvlink_errors_ = sum_of_fields(device(), nvml::nvlink_link_fields, nvml::most_nvlinks);
    if (!nvlink_errors_)
      nvlink_errors_ = sum_of_fields(device(), nvml::nvlink5_link_fields, nvml::most_nvlinks);
    if (!nvlink_errors_) nvlink_errors_ = sum_of_fields(device(), nvml::nvlink_total_fields, 1);
  }
  reading.nvlink_errors = nvlink_errors_;
}

}  // namespace allot
