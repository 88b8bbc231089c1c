// The stand-in's functions for load and health.

#include <algorithm>
#include <chrono>
#include <thread>

#include "calls.hpp"

struct allot::nvml::OpaqueEventSet {
  std::map<std::string, std::size_t> seen;  // how many Xids, by GPU
};

namespace stand_in {
namespace {

nvml::Wide number(const Gpu& gpu, const char* item) {
  return gpu.items.contains(item) ? std::stoull(gpu.items.at(item).at(0), nullptr, 0) : 0;
}

nvml::Result tell(const char* function, nvml::Device device, const char* item, unsigned scale,
                  unsigned* figure) {
  return answer(function, device, [&](const Found& found) {
    *figure = static_cast<unsigned>(number(found.gpu, item)) * scale;
    return found.gpu.items.contains(item) ? nvml::success : nvml::not_supported;
  });
}

// As an H100 counts them: for each link. All the errors are on the last.
void fill_nvlink_field(const Gpu& gpu, nvml::Field& field) {
  if (!gpu.items.contains("nvlink-errors")) return;
  const bool meant =
      field.scope == nvml::most_nvlinks - 1 && field.id == nvml::nvlink_link_fields[0];
  const nvml::Wide errors = meant ? number(gpu, "nvlink-errors") : 0;
  field.result = nvml::success;
  field.type = nvml::wide_value;
  field.value = static_cast<unsigned>(errors);
  field.rest = static_cast<unsigned>(errors >> 32);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): these are NVIDIA's names
extern "C" {

nvml::Result nvmlDeviceGetUtilizationRates(nvml::Device device, nvml::Load* load) {
  return answer(__func__, device, [&](const Found& found) {
    load->gpu = std::ranges::any_of(found.gpu.processes, &Process::busy) ? 100 : 0;
    if (found.gpu.items.contains("load"))
      load->gpu = static_cast<unsigned>(number(found.gpu, "load"));
    return found.gpu.mode == "on" ? nvml::not_supported : nvml::success;
  });
}

nvml::Result nvmlDeviceGetProcessUtilization(nvml::Device device, nvml::ProcessLoad* loads,
                                             unsigned* count, nvml::Wide seen) {
  return answer(__func__, device, [&](const Found& found) {
    if (found.gpu.mode == "on") return nvml::not_supported;
    const auto now = static_cast<nvml::Wide>(std::chrono::system_clock::now().time_since_epoch() /
                                             std::chrono::microseconds(1));
    std::vector<nvml::ProcessLoad> list;
    for (const Process& process : found.gpu.processes) {
      if (process.busy) list.push_back({static_cast<unsigned>(process.pid), now, 50});
    }
    if (const auto works = found.gpu.items.find("works"); works != found.gpu.items.end()) {
      for (std::size_t at = 0; at + 1 < works->second.size(); at += 2) {
        list.push_back({static_cast<unsigned>(std::stoul(works->second[at])), now,
                        static_cast<unsigned>(std::stoul(works->second[at + 1]))});
      }
    }
    if (seen >= now) list.clear();
    if (found.gpu.items.contains("rubbish")) list.push_back({1, now * 2, 32'767});
    return list.empty() ? nvml::not_found : copy_list(list, loads, count);
  });
}

nvml::Result nvmlDeviceGetPowerUsage(nvml::Device device, unsigned* milliwatts) {
  return tell(__func__, device, "watts", 1000, milliwatts);
}

nvml::Result nvmlDeviceGetEnforcedPowerLimit(nvml::Device device, unsigned* milliwatts) {
  return tell(__func__, device, "watt-limit", 1000, milliwatts);
}

nvml::Result nvmlDeviceGetTemperature(nvml::Device device, int sensor, unsigned* celsius) {
  if (sensor != nvml::die_sensor) return nvml::bad_argument;
  return tell(__func__, device, "celsius", 1, celsius);
}

nvml::Result nvmlDeviceGetTemperatureV(nvml::Device device, nvml::Temperature* temperature) {
  if (temperature->version != (1U << 24 | sizeof *temperature)) return wrong_version;
  unsigned celsius = 0;
  const nvml::Result result = tell(__func__, device, "celsius", 1, &celsius);
  temperature->celsius = static_cast<int>(celsius);
  return result;
}

nvml::Result nvmlDeviceGetPcieReplayCounter(nvml::Device device, unsigned* replays) {
  return tell(__func__, device, "pcie-replays", 1, replays);
}

nvml::Result nvmlEventSetCreate(nvml::EventSet* set) {
  *set = new nvml::OpaqueEventSet;
  return nvml::success;
}

nvml::Result nvmlDeviceRegisterEvents(nvml::Device device, nvml::Wide types, nvml::EventSet set) {
  return answer(__func__, device, [&](const Found& found) {
    if ((types & nvml::xid_event) != 0)
      set->seen.try_emplace(found.gpu.uuid, found.gpu.xids.size());
    return nvml::success;
  });
}

nvml::Result nvmlEventSetWait_v2(nvml::EventSet set, nvml::Event* event, unsigned patience_ms) {
  for (const Gpu& gpu : std::vector(Machine().gpus)) {
    const auto seen = set->seen.find(gpu.uuid);
    if (seen == set->seen.end() || seen->second >= gpu.xids.size()) continue;
    const auto [xid, instance] = gpu.xids[seen->second++];
    *event = {handle_for({gpu.uuid}), nvml::xid_event, xid, instance};
    return nvml::success;
  }
  std::this_thread::sleep_for(std::chrono::milliseconds(patience_ms));
  return nvml::timed_out;
}

nvml::Result nvmlDeviceGetTotalEccErrors(nvml::Device device, int kind, int counter,
                                         nvml::Wide* count) {
  return answer(__func__, device, [&](const Found& found) {
    // The other counts are never zero, so that asking for the wrong one shows.
    const bool meant = kind == nvml::uncorrected_errors && counter == nvml::since_reset;
    *count = meant ? number(found.gpu, "ecc") : 7;
    return found.gpu.mode == "none" ? nvml::not_supported : nvml::success;
  });
}

nvml::Result nvmlDeviceGetRemappedRows(nvml::Device device, unsigned* corrected,
                                       unsigned* uncorrected, unsigned* pending, unsigned* failed) {
  return answer(__func__, device, [&](const Found& found) {
    if (found.gpu.mode == "none" || !found.gpu.instances.empty()) return nvml::not_supported;
    *corrected = *uncorrected = *pending = 0;
    *failed = found.gpu.items.contains("remap-failed") ? 1 : 0;
    return nvml::success;
  });
}

nvml::Result nvmlDeviceGetFieldValues(nvml::Device device, int count, nvml::Field* fields) {
  return answer(__func__, device, [&](const Found& found) {
    for (nvml::Field& field : std::span(fields, static_cast<std::size_t>(count))) {
      const bool known =
          field.id == nvml::recovery_action_field && found.gpu.items.contains("recovery");
      field.result = known ? nvml::success : nvml::not_supported;
      field.value = static_cast<unsigned>(number(found.gpu, "recovery"));
      if (std::ranges::count(nvml::nvlink_link_fields, field.id) > 0)
        fill_nvlink_field(found.gpu, field);
    }
    return nvml::success;
  });
}

nvml::Result nvmlDeviceGetCurrentClocksEventReasons(nvml::Device device, nvml::Wide* reasons) {
  return answer(__func__, device, [&](const Found& found) {
    *reasons = number(found.gpu, "clocks");
    return nvml::success;
  });
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)

}  // namespace stand_in
