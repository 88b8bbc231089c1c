#pragma once

#include <array>
#include <optional>
#include <vector>

#include "telemetry/average.hpp"
#include "telemetry/finding.hpp"
#include "telemetry/run.hpp"

namespace allot::telemetry {

inline constexpr std::array job_findings{FindingKind::starved_cpu, FindingKind::starved_storage,
                                         FindingKind::neighbour, FindingKind::throttled,
                                         FindingKind::slow_link};

// A finding `holds` above one level and is `clear` below a lower one. In between, and where figures
// are missing, it stays as it is.
enum class Verdict { holds, unsure, clear };

// The rules for a job's findings, with the means of one run that they go by.
class Watch {
 public:
  explicit Watch(const Monitoring& settings) : settings_(&settings) {}

  // `reading` is the run's.
  void observe(const Run& run, const Reading& reading, Time now);
  // Both are as of the last `observe`. REQUIRES, for `draft`: the verdict is `holds`.
  Verdict judge(FindingKind kind) const;
  Finding draft(FindingKind kind, const Run& run) const;

 private:
  void feed(Average& average, Figure figure) const;
  // Nothing unless most of the window has been measured.
  Figure mean(const Average& average) const;
  std::string lately(const Average& average) const;

  void observe_neighbours(const Run& run);
  void observe_links(const Run& run);
  Verdict judge_starvation(const Average& pressure) const;
  Verdict judge_neighbour() const;
  Verdict judge_links() const;
  void describe_starvation(const Run& run, Finding& finding) const;
  void describe_neighbour(Finding& finding) const;
  void describe_throttling(Finding& finding) const;
  void describe_links(const Run& run, Finding& finding) const;
  double entitled() const;

  const Monitoring* settings_;
  std::optional<Time> seen_at_;
  Time now_;
  Millis lasted_;  // since the look before

  Average load_;
  Average cpu_pressure_;
  Average io_pressure_;
  Average disk_read_;
  Average disk_write_;

  Average throttled_;  // percent of the time
  Stake last_throttled_;

  // On the GPU where others are busiest, in percent of its time.
  Average own_;
  Average others_;
  Average own_alone_;
  Figure baseline_;  // the last full mean of that
  Stake crowded_;

  Average spread_;  // percent of the time
  std::string last_spread_;
  Average link_errors_;                              // a minute
  std::vector<std::array<Figure, 2>> error_counts_;  // NVLink's and PCIe's, by stake
  Stake noisiest_;
  const char* noisy_link_ = "";
};

}  // namespace allot::telemetry
