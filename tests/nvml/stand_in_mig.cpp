// The stand-in's functions for MIG. They hold to the real geometry, and refuse as the driver does.

#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "calls.hpp"

namespace stand_in {
namespace {

constexpr unsigned slots = 7;
constexpr unsigned larger_slice = part_sizes.size() - 1;

template <class Handle>
Handle as(const nvml::OpaqueDevice& thing) {
  return reinterpret_cast<Handle>(handle_for(thing));
}

nvml::Result answer_root(const char* function, const void* handle,
                         const std::function<nvml::Result(const Found&)>& give) {
  return answer(function, handle, [&](const Found& found) {
    if (found.gpu.mode != "on") return nvml::not_supported;
    return geteuid() == 0 ? give(found) : nvml::no_permission;
  });
}

const Profile* profile_with(const Gpu& gpu, unsigned Profile::* field, unsigned value) {
  const auto found = std::ranges::find(gpu.profiles(), value, field);
  return found == gpu.profiles().end() ? nullptr : &*found;
}

// Zero if the instance has no such profile.
unsigned multiprocessors_in(const Found& found, unsigned part) {
  const Profile& whole = found.gpu.profile_of(*found.instance);
  const unsigned one_slice = found.gpu.profiles().front().multiprocessors;
  if (part_sizes.at(part) > whole.compute) return 0;
  if (part == larger_slice)
    return whole.compute == 1 && whole.multiprocessors > one_slice ? whole.multiprocessors : 0;
  return part != 0 && part_sizes.at(part) == whole.compute ? whole.multiprocessors
                                                           : part_sizes.at(part) * one_slice;
}

bool is_used(const Found& found) {
  return std::ranges::count(found.gpu.processes, found.instance->id, &Process::instance) > 0;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): these are NVIDIA's names
extern "C" {

nvml::Result nvmlDeviceGetMigMode(nvml::Device device, unsigned* current, unsigned* pending) {
  return answer(__func__, device, [&](const Found& found) {
    *current = *pending = found.gpu.mode == "on" ? 1 : 0;
    return found.gpu.mode == "none" ? nvml::not_supported : nvml::success;
  });
}

nvml::Result nvmlDeviceGetMaxMigDeviceCount(nvml::Device device, unsigned* count) {
  return answer(__func__, device, [&](const Found& found) {
    *count = found.gpu.mode == "on" ? slots : 0;
    return nvml::success;
  });
}

// The last slots are the ones in use, because real indexes have gaps.
nvml::Result nvmlDeviceGetMigDeviceHandleByIndex(nvml::Device device, unsigned slot,
                                                 nvml::Device* part) {
  return answer(__func__, device, [&](const Found& found) {
    std::vector<nvml::Device> all;
    for (const Instance& instance : found.gpu.instances) {
      for (const ComputeInstance& one : instance.parts)
        all.push_back(handle_for({found.gpu.uuid, instance.serial, one.uuid}));
    }
    if (slot >= slots) return nvml::bad_argument;
    if (slot + all.size() < slots) return nvml::not_found;
    *part = all[slot + all.size() - slots];
    return nvml::success;
  });
}

nvml::Result nvmlDeviceGetGpuInstanceId(nvml::Device device, unsigned* id) {
  return answer(__func__, device, [&](const Found& found) {
    if (found.part == nullptr) return nvml::not_supported;
    *id = found.instance->id;
    return nvml::success;
  });
}

nvml::Result nvmlDeviceGetComputeInstanceId(nvml::Device device, unsigned* id) {
  return answer(__func__, device, [&](const Found& found) {
    if (found.part == nullptr) return nvml::not_supported;
    *id = found.part->id;
    return nvml::success;
  });
}

nvml::Result nvmlDeviceGetGpuInstanceProfileInfoV(nvml::Device device, unsigned index,
                                                  nvml::InstanceProfile* info) {
  return answer(__func__, device, [&](const Found& found) {
    if (info->version != (2U << 24 | sizeof *info)) return wrong_version;
    if (index > 16) return nvml::bad_argument;
    const Profile* profile = profile_with(found.gpu, &Profile::index, index);
    if (found.gpu.mode != "on" || profile == nullptr) return nvml::not_supported;
    *info = {.id = profile->id,
             .slices = profile->compute,
             .most = profile->most,
             .engines = {profile->multiprocessors},
             .mib = profile->mib};
    std::snprintf(info->name.data(), info->name.size(), "MIG %s", profile->name);
    return nvml::success;
  });
}

nvml::Result nvmlDeviceGetGpuInstancePossiblePlacements_v2(nvml::Device device, unsigned id,
                                                           nvml::Span* spans, unsigned* count) {
  return answer_root(__func__, device, [&](const Found& found) {
    const Profile* profile = profile_with(found.gpu, &Profile::id, id);
    if (profile == nullptr) return nvml::bad_argument;
    *count = profile->last_start / profile->size + 1;
    for (unsigned at = 0; spans != nullptr && at < *count; ++at)
      spans[at] = {at * profile->size, profile->size};
    return nvml::success;
  });
}

nvml::Result nvmlDeviceGetGpuInstances(nvml::Device device, unsigned id, nvml::GpuInstance* list,
                                       unsigned* count) {
  return answer_root(__func__, device, [&](const Found& found) {
    if (profile_with(found.gpu, &Profile::id, id) == nullptr) return nvml::bad_argument;
    *count = 0;
    for (const Instance& instance : found.gpu.instances) {
      if (instance.profile == id)
        list[(*count)++] = as<nvml::GpuInstance>({found.gpu.uuid, instance.serial});
    }
    return nvml::success;
  });
}

nvml::Result nvmlDeviceCreateGpuInstanceWithPlacement(nvml::Device device, unsigned id,
                                                      const nvml::Span* span,
                                                      nvml::GpuInstance* made) {
  return answer_root(__func__, device, [&](const Found& found) {
    const Profile* profile = profile_with(found.gpu, &Profile::id, id);
    if (profile == nullptr || span->size != profile->size || span->start % profile->size != 0 ||
        span->start > profile->last_start)
      return nvml::bad_argument;
    if (!found.gpu.has_room(*profile, span->start)) return no_room;
    const Instance& instance = found.machine.add_instance(found.gpu, *profile, span->start);
    *made = as<nvml::GpuInstance>({found.gpu.uuid, instance.serial});
    found.machine.save();
    return nvml::success;
  });
}

nvml::Result nvmlGpuInstanceGetInfo(nvml::GpuInstance handle, nvml::InstanceInfo* info) {
  return answer_root(__func__, handle, [&](const Found& found) {
    const Instance& instance = *found.instance;
    *info = {handle_for({found.gpu.uuid}),
             instance.id,
             instance.profile,
             {instance.start, found.gpu.profile_of(instance).size}};
    return nvml::success;
  });
}

nvml::Result nvmlGpuInstanceDestroy(nvml::GpuInstance handle) {
  return answer_root(__func__, handle, [&](const Found& found) {
    if (!found.instance->parts.empty() || is_used(found)) return nvml::in_use;
    const unsigned serial = found.instance->serial;
    std::erase_if(found.gpu.instances, [&](const Instance& one) { return one.serial == serial; });
    found.machine.save();
    return nvml::success;
  });
}

nvml::Result nvmlGpuInstanceGetComputeInstanceProfileInfo(nvml::GpuInstance handle, unsigned index,
                                                          unsigned engines,
                                                          nvml::ComputeProfile* info) {
  return answer_root(__func__, handle, [&](const Found& found) {
    const unsigned all = found.gpu.profile_of(*found.instance).compute;
    if (index >= nvml::compute_profiles || engines != 0) return nvml::bad_argument;
    const unsigned multiprocessors = multiprocessors_in(found, index);
    if (multiprocessors == 0) return nvml::not_supported;
    *info = {index, part_sizes.at(index), all / part_sizes.at(index), {multiprocessors}};
    return nvml::success;
  });
}

nvml::Result nvmlGpuInstanceGetComputeInstances(nvml::GpuInstance handle, unsigned id,
                                                nvml::ComputeInstance* list, unsigned* count) {
  return answer_root(__func__, handle, [&](const Found& found) {
    if (id >= part_sizes.size()) return nvml::bad_argument;
    *count = 0;
    for (const ComputeInstance& part : found.instance->parts) {
      if (part.profile != id) continue;
      list[(*count)++] =
          as<nvml::ComputeInstance>({found.gpu.uuid, found.instance->serial, part.uuid});
    }
    return nvml::success;
  });
}

nvml::Result nvmlGpuInstanceCreateComputeInstance(nvml::GpuInstance handle, unsigned id,
                                                  nvml::ComputeInstance* made) {
  return answer_root(__func__, handle, [&](const Found& found) {
    if (id >= part_sizes.size()) return nvml::bad_argument;
    unsigned needed = part_sizes.at(id);
    for (const ComputeInstance& part : found.instance->parts) needed += part.compute;
    if (needed > found.gpu.profile_of(*found.instance).compute) return no_room;
    const ComputeInstance& part = found.machine.add_part(*found.instance, id);
    *made = as<nvml::ComputeInstance>({found.gpu.uuid, found.instance->serial, part.uuid});
    found.machine.save();
    return nvml::success;
  });
}

// Processes are taken to be on an instance's first part.
nvml::Result nvmlComputeInstanceDestroy(nvml::ComputeInstance handle) {
  return answer_root(__func__, handle, [&](const Found& found) {
    const unsigned id = found.part->id;
    if (id == 0 && is_used(found)) return nvml::in_use;
    std::erase_if(found.instance->parts, [&](const ComputeInstance& one) { return one.id == id; });
    found.machine.save();
    return nvml::success;
  });
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)

}  // namespace stand_in
