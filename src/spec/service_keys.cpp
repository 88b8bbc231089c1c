#include "spec/service_keys.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "spec/job.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot {

Port read_port(const Value& value) {
  const std::string text(trim(value.as_text()));
  const std::size_t colon = text.rfind(':');
  Value number = value;
  Port port;
  if (colon != std::string::npos) {
    number.text = text.substr(colon + 1);
    const bool bracketed = text.starts_with('[') && text[colon - 1] == ']';
    port.address = bracketed ? text.substr(1, colon - 2) : text.substr(0, colon);
    in6_addr parsed{};
    if (lower(port.address) == "localhost") {
      port.address.clear();
    } else if (inet_pton(bracketed ? AF_INET6 : AF_INET, port.address.c_str(), &parsed) != 1) {
      value.fail("is not a port, or a numeric address and a port, such as 0.0.0.0:8000");
    }
  }
  port.number = static_cast<int>(read_integer(number, 1, 65535));
  return port;
}

Json port_to_json(const Port& port) {
  if (port.address.empty()) return port.number;
  const bool six = port.address.find(':') != std::string::npos;
  return fmt::format("{}:{}", six ? "[" + port.address + "]" : port.address, port.number);
}

std::vector<ServiceRequest> read_requests(const Value& value) {
  const Value parsed = value.kind == Value::Kind::text ? read_nested(value) : Value{};
  const Value& list = value.kind == Value::Kind::text ? parsed : value;
  if (list.kind != Value::Kind::list)
    value.fail("is not a list, such as [{at: 1m, duration: 20s}]");
  static const std::vector<std::string> keys{"at", "duration"};
  std::vector<ServiceRequest> requests;
  for (const Value& entry : list.items) {
    entry.check_keys(keys);
    const Value* at = stated(entry, "at");
    const Value* duration = stated(entry, "duration");
    if (at == nullptr || duration == nullptr) entry.fail("has one that lacks `at` or `duration`");
    requests.push_back({read_duration(*at), read_duration(*duration)});
  }
  return requests;
}

Json requests_to_json(const std::vector<ServiceRequest>& requests) {
  Json list = Json::array();
  for (const auto& [at, duration] : requests)
    list.push_back({{"at", format_duration(at)}, {"duration", format_duration(duration)}});
  return list;
}

void check_service(const Value& given, const JobSpec& job, bool replayed) {
  const auto refuse = [&](bool wrong, const char* key, const char* problem) {
    if (wrong) given.fail_at(key, problem);
  };
  refuse(job.concurrency > 0 && !job.is_service(), "concurrency", "needs a port");
  if (!job.is_service()) return;
  refuse(!replayed && job.port.number == 0, "sleep_after", "needs a port, whose requests wake it");
  const char* alien = "is not for a service, which runs until it is cancelled";
  refuse(job.deadline.has_value(), "deadline", alien);
  refuse(job.estimate.has_value(), "estimate", alien);
  refuse(job.duration.has_value(), "duration", alien);
  refuse(!job.speeds.empty(), "speeds", alien);
  refuse(!job.roles.empty(), "roles", "is not for a service, whose replicas are all alike");
  refuse(std::ranges::any_of(job.requests,
                             [&](const ServiceRequest& one) { return one.at < job.submit; }),
         "requests", "has one that comes before the job is submitted");
}

}  // namespace allot
