#include "host/gpu/symptoms.hpp"

#include "spec/text.hpp"
#include "telemetry/clocks.hpp"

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
  return telemetry::throttle_causes(sample.reading.clock_reasons.value_or(0));
}

bool is_slowed_down(const Sample& sample) {
  return (sample.reading.clock_reasons.value_or(0) & telemetry::clocks::slowed_down) != 0;
}

}  // namespace allot
