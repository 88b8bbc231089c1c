#include "host/gpu/symptoms.hpp"

#include "spec/text.hpp"
#include "telemetry/clocks.hpp"

namespace allot {
namespace {

// Empty if the GPU needs nothing.
std::string request_in(unsigned recovery_action) {
  constexpr unsigned none = 0;
  constexpr unsigned reboot_node = 2;
  constexpr unsigned recover_imex_domain = 5;  // of memory that is shared with other machines
  constexpr unsigned reboot_system = 7;
  if (recovery_action == none || recovery_action == recover_imex_domain) return "";
  const bool reboot = recovery_action == reboot_node || recovery_action == reboot_system;
  return reboot ? "the driver asks for a reboot" : "the driver asks for a reset";
}

}  // namespace

std::set<std::string> symptoms_in(const Sample& sample) {
  std::set<std::string> symptoms;
  if (sample.uncorrected_errors > 0) {
    symptoms.insert(
        count_of(static_cast<long long>(sample.uncorrected_errors), "uncorrected ECC error"));
  }
  if (sample.remap_failed) symptoms.insert(failed_remap);
  if (const std::string request = request_in(sample.recovery_action.value_or(0)); !request.empty())
    symptoms.insert(request);
  return symptoms;
}

std::vector<std::string> throttling_in(const Sample& sample) {
  return telemetry::throttle_causes(sample.reading.clock_reasons.value_or(0));
}

bool is_slowed_down(const Sample& sample) {
  return (sample.reading.clock_reasons.value_or(0) & telemetry::clocks::slowed_down) != 0;
}

}  // namespace allot
