#include "host/confine/consumption.hpp"

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "os/files.hpp"
#include "os/process.hpp"
#include "spec/text.hpp"

namespace allot {
namespace {

using telemetry::Figure;

Figure number_after(const std::string& text, std::string_view mark) {
  const std::size_t at = text.find(mark);
  if (at == std::string::npos) return std::nullopt;
  return std::strtod(&text[at + mark.size()], nullptr);
}

void add(Figure& sum, Figure more) {
  if (more) sum = sum.value_or(0) + *more;
}

// What goes to a RAID or a logical volume is counted again for the disks under it.
bool is_stacked(const std::string& device) {
  std::error_code absent;
  return !std::filesystem::is_empty("/sys/dev/block/" + device + "/slaves", absent) && !absent;
}

// "8:0 rbytes=1459200 wbytes=314773504 ...", for each device that it has used.
void count_by_device(const std::string& stat, Consumption& counted) {
  counted.bytes_read = counted.bytes_written = 0;
  for (const std::string& line : split(stat, "\n")) {
    if (is_stacked(line.substr(0, line.find(' ')))) continue;
    add(counted.bytes_read, number_after(line, " rbytes="));
    add(counted.bytes_written, number_after(line, " wbytes="));
  }
}

// A process's counts include those of the children that it has waited for.
void count_by_process(const Cgroup& cgroup, Consumption& counted) {
  for (const pid_t process : cgroup.processes()) {
    const std::string io = try_read_file("/proc/" + std::to_string(process) + "/io").value_or("");
    add(counted.bytes_read, number_after(io, "\nread_bytes:"));
    add(counted.bytes_written, number_after(io, "\nwrite_bytes:"));
  }
}

}  // namespace

Consumption consumption_of(const Cgroup& cgroup) {
  Consumption counted{{uptime_ms()}};
  std::optional<std::string> stat;
  if (const std::string folder = cgroup.folder(Cgroup::unified); !folder.empty()) {
    // The first line is that of "some".
    const auto stalled = [&](const char* file) {
      return number_after(try_read_file(folder + file).value_or(""), " total=");
    };
    counted.cpu_stall_us = stalled("/cpu.pressure");
    counted.io_stall_us = stalled("/io.pressure");
    stat = try_read_file(folder + "/io.stat");
  }
  if (stat) {
    count_by_device(*stat, counted);
  } else {
    count_by_process(cgroup, counted);
  }
  return counted;
}

telemetry::Reading rates_between(const Consumption& before, const Consumption& after) {
  const double seconds = (after.at - before.at).real() / 1000;
  // A count falls when a process leaves with its part of it.
  const auto rate = [&](Figure from, Figure to) -> Figure {
    if (!from || !to || *to < *from || seconds <= 0) return std::nullopt;
    return (*to - *from) / seconds;
  };
  const auto percent = [](Figure us_a_second) {
    return us_a_second ? Figure(std::min(*us_a_second / 10'000, 100.0)) : std::nullopt;
  };
  return {.disk_read_bytes_per_second = rate(before.bytes_read, after.bytes_read),
          .disk_write_bytes_per_second = rate(before.bytes_written, after.bytes_written),
          .cpu_pressure = percent(rate(before.cpu_stall_us, after.cpu_stall_us)),
          .io_pressure = percent(rate(before.io_stall_us, after.io_stall_us))};
}

}  // namespace allot
