#pragma once

#include <map>
#include <string>
#include <vector>

namespace allot {

// A character device.
struct DeviceNumber {
  unsigned major = 0;
  unsigned minor = 0;

  bool operator==(const DeviceNumber&) const = default;
};

// The major numbers that the kernel has given to character devices, by their drivers' names.
std::multimap<std::string, unsigned> character_drivers();

// Of the devices with a `guarded` major number, only the `allowed` can be opened. All other devices
// are left alone.
struct DeviceRules {
  std::vector<unsigned> guarded;
  std::vector<DeviceNumber> allowed;
};

// Each takes a cgroup's folder, and throws std::system_error. The rules outlast this process.
void filter_devices_v1(const std::string& folder, const DeviceRules& rules);
void filter_devices_v2(const std::string& folder, const DeviceRules& rules);

// A fence denies these devices to a cgroup that is not allot's, and to all beneath it, and leaves
// its other rules as they are. It takes the place of the last one: version 2 knows that by `name`,
// of at most 15 characters, and version 1 must be told. With no devices, it is lifted.
void fence_devices_v1(const std::string& folder, const std::vector<DeviceNumber>& denied,
                      const std::vector<DeviceNumber>& denied_before);
void fence_devices_v2(const std::string& folder, const std::vector<DeviceNumber>& denied,
                      const std::string& name);

}  // namespace allot
