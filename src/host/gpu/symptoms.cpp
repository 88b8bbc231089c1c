#include "host/gpu/symptoms.hpp"

#include <utility>

#include "spec/text.hpp"

namespace allot {

std::set<std::string> symptoms_in(const Sample& sample) {
  constexpr unsigned reboot = 2;
  std::set<std::string> symptoms;
  if (sample.uncorrected_errors > 0) {
    symptoms.insert(
        count_of(static_cast<long long>(sample.uncorrected_errors), "uncorrected ECC error"));
  }
  if (sample.remap_failed) symptoms.insert("a memory row could not be remapped");
  if (const unsigned action = sample.recovery_action.value_or(0); action != 0)
    symptoms.insert(action == reboot ? "the driver asks for a reboot"
                                     : "the driver asks for a reset");
  return symptoms;
}

std::vector<std::string> throttling_in(const Sample& sample) {
  std::vector<std::string> causes;
  for (const auto& [bit, cause] :
       {std::pair(nvml::power_cap, "power_cap"), std::pair(nvml::software_thermal, "thermal"),
        std::pair(nvml::hardware_thermal, "hardware_thermal"),
        std::pair(nvml::power_brake, "power_brake"),
        std::pair(nvml::hardware_slowdown, "hardware")}) {
    if ((sample.clock_reasons & bit) != 0) causes.emplace_back(cause);
  }
  return causes;
}

bool is_throttled(const Sample& sample) {
  return is_slowed_down(sample) || (sample.clock_reasons & nvml::software_thermal) != 0;
}

bool is_slowed_down(const Sample& sample) {
  constexpr nvml::Wide reasons =
      nvml::hardware_slowdown | nvml::hardware_thermal | nvml::power_brake;
  return (sample.clock_reasons & reasons) != 0;
}

}  // namespace allot
