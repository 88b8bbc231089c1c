#pragma once

#include <optional>
#include <string>
#include <vector>

#include "host/gpu/inventory.hpp"
#include "spec/monitoring.hpp"

namespace allot {

enum class OutsiderPolicy { report, stop, fence };

// A configuration's `gpus` and `policy.outsiders`. docs/gpus.md explains each key.
struct GpuSettings {
  bool stated = false;           // whether there is any `gpus` key but `unmanaged`
  std::vector<Value> unmanaged;  // indexes and UUIDs
  std::string lock_folder;       // empty: the machine's usual ones
  Millis poll{1000};
  Millis stall{30'000};
  bool local_pids = false;

  bool cap_by_driver = true;
  bool cap_by_mps = true;

  OutsiderPolicy outsiders = OutsiderPolicy::report;
  Millis outsider_grace{60'000};
  std::string logins = "/user.slice";
  std::vector<std::string> tolerated_programs;
  std::vector<std::string> tolerated_users;

  XidResponses xids;
  std::optional<Millis> slowdown = Millis{300'000};
  Millis recheck{60'000};
  std::string check;

  bool manages(const Inventory& inventory, std::size_t gpu) const;
  // Whether the pids that the driver gives are those that this process sees.
  bool knows_pids() const;
  static constexpr const char* foreign_pids =
      "the server is not in the machine's own PID namespace, and gpus.local_pids is not set";
};

// These throw InputError. The second judges what depends on the hardware.
GpuSettings read_gpu_settings(const Value& document);
void check_gpu_settings(const GpuSettings& settings, const Inventory& inventory);

}  // namespace allot
