#include "host/gpu/mig_instances.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "host/gpu/nvml.hpp"
#include "host/gpu/sensor.hpp"

namespace allot {
namespace {

constexpr unsigned most_memory_slices = 8;  // that the core can count

struct Instance {
  nvml::GpuInstance handle = nullptr;
  std::string profile;
  unsigned multiprocessors = 0;
  nvml::InstanceInfo info;
};

template <class Profile>
unsigned multiprocessors_of(const Profile& profile) {
  return profile.engines[0];
}

// Of "MIG 2g.35gb", or "NVIDIA H200 MIG 2g.35gb".
std::string last_word(const std::string& name) { return name.substr(name.rfind(' ') + 1); }

std::string name_of(const nvml::InstanceProfile& profile) { return last_word(profile.name.data()); }

std::optional<nvml::InstanceProfile> profile_at(nvml::Device gpu, unsigned index) {
  nvml::InstanceProfile profile;
  if (!nvml::attempt({nvml::not_supported, nvml::bad_argument}, nvml::instance_profile, gpu, index,
                     &profile))
    return std::nullopt;
  return profile;
}

std::vector<nvml::Span> spans_of(nvml::Device gpu, const nvml::InstanceProfile& profile) {
  unsigned count = 0;
  nvml::require(nvml::instance_spans, gpu, profile.id, nullptr, &count);
  std::vector<nvml::Span> spans(count);
  if (count > 0) nvml::require(nvml::instance_spans, gpu, profile.id, spans.data(), &count);
  return spans;
}

std::vector<Instance> instances_of(nvml::Device gpu) {
  std::vector<Instance> found;
  for (unsigned index = 0; index < nvml::instance_profiles; ++index) {
    const std::optional<nvml::InstanceProfile> profile = profile_at(gpu, index);
    if (!profile) continue;
    std::vector<nvml::GpuInstance> handles(std::max(profile->most, most_memory_slices));
    unsigned count = 0;
    nvml::require(nvml::instances, gpu, profile->id, handles.data(), &count);
    for (unsigned at = 0; at < count; ++at) {
      Instance& instance = found.emplace_back(
          Instance{handles.at(at), name_of(*profile), multiprocessors_of(*profile)});
      nvml::require(nvml::instance_info, instance.handle, &instance.info);
    }
  }
  return found;
}

std::vector<nvml::ComputeProfile> compute_profiles_of(nvml::GpuInstance instance) {
  std::vector<nvml::ComputeProfile> profiles;
  for (unsigned index = 0; index < nvml::compute_profiles; ++index) {
    nvml::ComputeProfile profile;
    if (nvml::attempt({nvml::not_supported, nvml::bad_argument}, nvml::compute_profile, instance,
                      index, nvml::shared_engines, &profile))
      profiles.push_back(profile);
  }
  return profiles;
}

std::vector<nvml::ComputeInstance> compute_instances_of(nvml::GpuInstance instance,
                                                        const nvml::ComputeProfile& profile) {
  std::vector<nvml::ComputeInstance> handles(std::max(profile.most, most_memory_slices));
  unsigned count = 0;
  nvml::require(nvml::compute_instances, instance, profile.id, handles.data(), &count);
  handles.resize(count);
  return handles;
}

void destroy_compute_instances(nvml::GpuInstance instance) {
  for (const nvml::ComputeProfile& profile : compute_profiles_of(instance)) {
    for (nvml::ComputeInstance handle : compute_instances_of(instance, profile))
      nvml::require(nvml::destroy_compute_instance, handle);
  }
}

// The driver would refuse only at the busy compute instance, when its idle siblings are gone.
void require_unused(nvml::Device gpu, const Instance& instance) {
  for (const GpuProcess& process : list_processes(gpu)) {
    if (process.instance != instance.info.id) continue;
    throw std::runtime_error(fmt::format("process {} is using the MIG instance {} at {}",
                                         process.pid, instance.profile, instance.info.span.start));
  }
}

void destroy(nvml::Device gpu, const Instance& instance) {
  require_unused(gpu, instance);
  destroy_compute_instances(instance.handle);
  nvml::require(nvml::destroy_instance, instance.handle);
}

bool is(const Instance& instance, const SliceGrant& slice) {
  return instance.profile == slice.profile &&
         static_cast<int>(instance.info.span.start) == slice.start;
}

nvml::InstanceProfile profile_named(nvml::Device gpu, const std::string& name) {
  for (unsigned index = 0; index < nvml::instance_profiles; ++index) {
    const std::optional<nvml::InstanceProfile> profile = profile_at(gpu, index);
    if (profile && name_of(*profile) == name) return *profile;
  }
  throw std::runtime_error("the driver no longer offers the MIG profile " + name);
}

Instance provide_instance(nvml::Device gpu, const SliceGrant& wanted, bool alone) {
  const nvml::InstanceProfile profile = profile_named(gpu, wanted.profile);
  const nvml::Span span{static_cast<unsigned>(wanted.start), spans_of(gpu, profile).at(0).size};
  for (const Instance& other : instances_of(gpu)) {
    if (is(other, wanted)) {
      if (alone) require_unused(gpu, other);
      return other;
    }
    const nvml::Span& taken = other.info.span;
    if (taken.start < span.start + span.size && span.start < taken.start + taken.size)
      destroy(gpu, other);
  }
  Instance made{.profile = wanted.profile, .multiprocessors = multiprocessors_of(profile)};
  nvml::require(nvml::make_instance, gpu, profile.id, &span, &made.handle);
  nvml::require(nvml::instance_info, made.handle, &made.info);
  return made;
}

// A job gets all of its instance's compute, in one piece. From Hopper on there are two profiles of
// one slice, and only the larger fills an instance that has double memory.
void fill_with_compute(nvml::Device gpu, const Instance& instance) {
  const std::vector<nvml::ComputeProfile> profiles = compute_profiles_of(instance.handle);
  const auto all = std::ranges::max_element(profiles, {}, [&](const nvml::ComputeProfile& one) {
    const unsigned size = multiprocessors_of(one);
    return std::tuple(one.slices, size <= instance.multiprocessors, size);
  });
  if (all == profiles.end())
    throw std::runtime_error("the driver offers no compute profile in " + instance.profile);
  if (!compute_instances_of(instance.handle, *all).empty()) return;
  require_unused(gpu, instance);
  destroy_compute_instances(instance.handle);
  nvml::ComputeInstance made = nullptr;
  nvml::require(nvml::make_compute_instance, instance.handle, all->id, &made);
}

std::vector<MigSlice> list_mig_devices(nvml::Device gpu) {
  unsigned slots = 0;
  nvml::require(nvml::mig_slots, gpu, &slots);
  std::vector<MigSlice> slices;
  for (unsigned slot = 0; slot < slots; ++slot) {
    nvml::Device device = nullptr;
    if (!nvml::attempt({nvml::not_found}, nvml::mig_device_at, gpu, slot, &device)) continue;
    MigSlice slice{nvml::text(nvml::uuid, device), last_word(nvml::text(nvml::name, device))};
    nvml::require(nvml::gpu_instance_id, device, &slice.gpu_instance);
    nvml::require(nvml::compute_instance_id, device, &slice.compute_instance);
    slices.push_back(std::move(slice));
  }
  return slices;
}

}  // namespace

bool in_mig_mode(nvml::Device gpu) {
  unsigned mode = 0;
  unsigned pending = 0;
  return nvml::attempt({nvml::not_supported}, nvml::mig_mode, gpu, &mode, &pending) &&
         mode == nvml::mig_enabled;
}

std::vector<MigProfile> read_mig_profiles(nvml::Device gpu) {
  std::vector<MigProfile> profiles;
  for (unsigned index = 0; index <= nvml::double_memory_profile; ++index) {
    if (index > nvml::last_plain_profile && index != nvml::double_memory_profile) continue;
    const std::optional<nvml::InstanceProfile> read = profile_at(gpu, index);
    if (!read) continue;
    MigProfile profile{.name = name_of(*read),
                       .compute = static_cast<int>(read->slices),
                       .memory = {static_cast<std::int64_t>(read->mib)}};
    for (const nvml::Span& span : spans_of(gpu, *read)) {
      if (span.start + span.size > most_memory_slices) continue;
      profile.size = static_cast<int>(span.size);
      profile.starts.push_back(static_cast<int>(span.start));
    }
    std::ranges::sort(profile.starts);
    if (!profile.starts.empty()) profiles.push_back(std::move(profile));
  }
  std::ranges::sort(profiles, {},
                    [](const MigProfile& one) { return std::tuple(one.compute, one.size); });
  return profiles;
}

std::vector<MigSlice> list_slices(nvml::Device gpu) {
  std::vector<MigSlice> slices = list_mig_devices(gpu);
  try {
    for (const Instance& instance : instances_of(gpu)) {
      for (MigSlice& slice : slices) {
        if (slice.gpu_instance == instance.info.id)
          slice.start = static_cast<int>(instance.info.span.start);
      }
    }
  } catch (const nvml::Error& error) {
    if (error.result != nvml::no_permission) throw;
  }
  return slices;
}

MigSlice provide_slice(nvml::Device gpu, const SliceGrant& wanted, bool alone) {
  const Instance instance = provide_instance(gpu, wanted, alone);
  fill_with_compute(gpu, instance);
  for (const MigSlice& slice : list_mig_devices(gpu)) {
    if (slice.gpu_instance == instance.info.id) return slice;
  }
  throw std::runtime_error("the driver does not list the new MIG instance " + wanted.profile);
}

void destroy_slice(nvml::Device gpu, const SliceGrant& slice) {
  for (const Instance& instance : instances_of(gpu)) {
    if (is(instance, slice)) destroy(gpu, instance);
  }
}

}  // namespace allot
