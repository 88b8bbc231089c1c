#pragma once

#include <string>
#include <vector>

#include "core/amounts.hpp"
#include "spec/json.hpp"

namespace allot {

struct JobSpec;

// Where allot listens for a service.
struct Port {
  std::string address;  // numeric, without brackets; empty for loopback
  int number = 0;       // zero if the job is no service
};

// One request to a service in a replay.
struct ServiceRequest {
  Time at;
  Millis duration;
};

// "8000", "0.0.0.0:8000" or "[::]:8000".
Port read_port(const Value& value);
Json port_to_json(const Port& port);
// In the order given.
std::vector<ServiceRequest> read_requests(const Value& value);
Json requests_to_json(const std::vector<ServiceRequest>& requests);

// Throws if a whole job, with its defaults, has keys that do not go with being a service or with
// being none. A replay needs no port.
void check_service(const Value& given, const JobSpec& job, bool replayed);

}  // namespace allot
