#include "host/gpu/devices.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <cstdlib>
#include <optional>

#include "os/files.hpp"

namespace allot {
namespace {

constexpr unsigned control_minor = 255;

// The driver takes a free number each time that it is loaded.
std::optional<unsigned> caps_major() {
  const std::multimap<std::string, unsigned> drivers = character_drivers();
  const auto caps = drivers.find("nvidia-caps");
  return caps == drivers.end() ? std::nullopt : std::optional(caps->second);
}

// From lines such as "gpu0/gi1/access 12".
unsigned listed_minor(const std::string& table, const std::string& capability, unsigned usual) {
  const std::size_t at = table.find("\n" + capability + " ");
  if (at == std::string::npos) return usual;
  return static_cast<unsigned>(std::strtoul(&table[at + capability.size() + 2], nullptr, 10));
}

// CUDA makes them only through nvidia-modprobe, which not every machine has.
void make_node(DeviceNumber device) {
  constexpr const char* folder = "/dev/nvidia-caps";
  const std::string path = fmt::format("{}/nvidia-cap{}", folder, device.minor);
  if (mkdir(folder, 0755) == 0) chmod(folder, 0755);
  if (mknod(path.c_str(), S_IFCHR | 0444, makedev(device.major, device.minor)) == 0)
    chmod(path.c_str(), 0444);
}

}  // namespace

DeviceRules no_gpu_devices() {
  DeviceRules rules{.guarded = {nvidia_major}};
  if (const std::optional<unsigned> caps = caps_major()) rules.guarded.push_back(*caps);
  return rules;
}

DeviceRules rules_for(const std::vector<unsigned>& minors) {
  DeviceRules rules = no_gpu_devices();
  rules.allowed.push_back({nvidia_major, control_minor});
  for (const unsigned number : minors) rules.allowed.push_back({nvidia_major, number});
  return rules;
}

std::vector<DeviceNumber> provide_slice_nodes(unsigned gpu_minor, const MigSlice& slice) {
  const std::optional<unsigned> caps = caps_major();
  if (!caps) return {};
  const std::string table =
      "\n" + try_read_file("/proc/driver/nvidia-caps/mig-minors").value_or("");
  const std::string instance = fmt::format("gpu{}/gi{}", gpu_minor, slice.gpu_instance);
  const unsigned usual = 3 + 135 * gpu_minor + 9 * slice.gpu_instance;
  std::vector<DeviceNumber> nodes{
      {*caps, listed_minor(table, instance + "/access", usual)},
      {*caps, listed_minor(table, fmt::format("{}/ci{}/access", instance, slice.compute_instance),
                           usual + 1 + slice.compute_instance)}};
  for (const DeviceNumber& node : nodes) make_node(node);
  return nodes;
}

}  // namespace allot
