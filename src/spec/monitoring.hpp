#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "spec/job.hpp"

namespace allot {

enum class FindingKind {
  starved_cpu,
  starved_storage,
  neighbour,
  throttled,
  slow_link,
  faulty_gpu
};
const char* to_string(FindingKind kind);
FindingKind read_finding_kind(const Value& value);

enum class XidResponse { record, job, fault };
using XidResponses = std::map<int, XidResponse>;
XidResponses read_xid_responses(const Value& xids);

// A configuration's `telemetry` and `findings`. docs/telemetry.md and docs/findings.md explain each
// key.
struct Monitoring {
  struct Dcgm {
    std::string url;    // with {node} or {ip}
    std::string space;  // of the exporters' pods; empty if they are not found by those
    Labels selector;
    Millis timeout{5000};
    Millis recheck{60'000};
    XidResponses xids;
  };
  // Who answers for some findings.
  struct Duty {
    std::vector<FindingKind> kinds;  // none: any
    Labels selector;                 // of nodes
    std::string party;
  };
  struct Webhook {
    std::string url;  // empty: there is none
    std::string token_file;
    std::string ca_file;
    int retries = 8;
    Millis pause{2000};
  };

  Millis interval{5000};
  Millis idle_after{60'000};
  Millis sustain{300'000};  // `policy.sustain`: how long a draw is measured for before it counts
  std::string sysfs = "/sys";
  std::optional<Dcgm> dcgm;

  Millis window{120'000};
  Millis clear_after{60'000};
  double pressure = 20;      // percent
  double starved_load = 20;  // percent
  double link_errors = 60;   // a minute
  std::vector<Duty> duties;
  Webhook webhook;

  // How old a reading may be. It lets two in a row go missing.
  Millis stale_after() const { return interval * 3 + Millis{1000}; }
};

Monitoring read_monitoring(const Value& document, Driver driver);

}  // namespace allot
