#include "host/gpu/infiniband.hpp"

#include <charconv>
#include <filesystem>

#include "os/files.hpp"

namespace allot {
namespace {

// A counter that a port lacks reads "N/A (no PMA)".
std::optional<long long> number_at(const std::filesystem::path& file) {
  const std::string text = try_read_file(file).value_or("");
  long long number = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc())
    return std::nullopt;
  return number;
}

}  // namespace

InfinibandErrors read_infiniband_errors(const std::string& sysfs) {
  InfinibandErrors errors;
  for (const std::filesystem::path& adapter : entries_of(sysfs + "/class/infiniband")) {
    const auto numa = static_cast<int>(number_at(adapter / "device/numa_node").value_or(-1));
    for (const std::filesystem::path& port : entries_of(adapter / "ports")) {
      for (const char* counter :
           {"symbol_error", "link_error_recovery", "link_downed", "port_rcv_errors"}) {
        if (const auto count = number_at(port / "counters" / counter))
          errors[numa] += static_cast<double>(*count);
      }
    }
  }
  return errors;
}

telemetry::Figure errors_near(const InfinibandErrors& errors, int numa) {
  if (const auto near = errors.find(numa); near != errors.end()) return near->second;
  telemetry::Figure all;
  for (const auto& [node, count] : errors) all = all.value_or(0) + count;
  return all;
}

}  // namespace allot
