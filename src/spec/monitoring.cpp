#include "spec/monitoring.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

constexpr std::array kind_names{"starved_cpu", "starved_storage", "neighbour",
                                "throttled",   "slow_link",       "faulty_gpu"};

// The position of the value among `words`, which stand in the order of an enumeration.
template <class Choice>
Choice read_choice(const Value& value, std::span<const char* const> words) {
  const auto found = std::ranges::find(words, lower(value.as_text()));
  if (found == words.end()) value.fail("is not one of " + join({words.begin(), words.end()}, ", "));
  return static_cast<Choice>(found - words.begin());
}

void read_time(const Value& map, const char* key, Millis& time) {
  constexpr Millis day{86'400'000};
  const Value* value = stated(map, key);
  if (value == nullptr) return;
  time = read_duration(*value);
  if (time < Millis{10} || time > day) value->fail("must be from 0.01s to 1d");
}

void read_level(const Value& map, const char* key, double& level, int most) {
  const Value* value = stated(map, key);
  if (value == nullptr) return;
  level = read_number(*value);
  if (level <= 0 || level > most)
    value->fail("must be above 0 and at most " + std::to_string(most));
}

void read_path(const Value& map, const char* key, std::string& path) {
  const Value* value = stated(map, key);
  if (value == nullptr) return;
  path = value->as_text();
  if (!path.starts_with('/')) value->fail("is not an absolute path");
}

void check_driver(const Value& map, const char* key, Driver meant, Driver driver) {
  if (map.find(key) == nullptr || driver == meant) return;
  map.fail_at(key, meant == Driver::server ? "has a meaning only on a server"
                                           : "has a meaning only on Kubernetes");
}

// The message leaves it out, because a webhook's URL is often its secret.
std::string read_url(const Value& map) {
  const Value* value = stated(map, "url");
  if (value == nullptr) map.fail_at(map.key, "needs a url");
  const std::string& url = value->as_text();
  const bool has_scheme = url.starts_with("http://") || url.starts_with("https://");
  if (!has_scheme || url.find_first_of("/?#", url.find("://") + 3) == url.find("://") + 3 ||
      url.ends_with("://") || printable(url) != url || url.find(' ') != std::string::npos)
    map.fail_at("url", "must be http://HOST... or https://HOST..., with no spaces");
  return url;
}

void check_placeholders(const Value& given, const Monitoring::Dcgm& dcgm) {
  const std::string rest = replace_all(replace_all(dcgm.url, "{node}", ""), "{ip}", "");
  if (rest.find_first_of("{}") != std::string::npos)
    given.fail_at("url", "can have no placeholder but {node} and {ip}");
  if (rest == dcgm.url)
    given.fail_at("url", "needs {node} or {ip}, because each node has its own exporter");
  if (dcgm.space.empty() && dcgm.url.find("{ip}") != std::string::npos)
    given.fail_at("url", "has {ip}, which needs the `namespace` and `selector` of the exporters");
}

Monitoring::Dcgm read_dcgm(const Value& given, Millis interval) {
  given.check_keys({"url", "namespace", "selector", "timeout", "recheck", "xids"});
  Monitoring::Dcgm dcgm;
  if (const Value* space = stated(given, "namespace")) dcgm.space = read_name(*space);
  if (const Value* selector = stated(given, "selector")) dcgm.selector = read_labels(*selector);
  // Without the namespace, anyone who can make a pod could pose as an exporter.
  if (dcgm.space.empty() != dcgm.selector.empty())
    given.fail_at("dcgm", "needs both the `namespace` and the `selector` of the exporters' pods");
  const bool usual = !dcgm.space.empty() && stated(given, "url") == nullptr;
  dcgm.url = usual ? "http://{ip}:9400/metrics" : read_url(given);
  check_placeholders(given, dcgm);
  // Pages are taken in together, so waiting longer for one would make the others stale.
  const Millis longest{interval.value / 2 + 500};
  dcgm.timeout = std::min(dcgm.timeout, longest);
  read_time(given, "timeout", dcgm.timeout);
  if (dcgm.timeout > longest) {
    given.fail_at("timeout", "must be at most " + format_duration(longest) +
                                 ", which is half of telemetry.interval and 0.5s");
  }
  read_time(given, "recheck", dcgm.recheck);
  if (const Value* xids = stated(given, "xids")) dcgm.xids = read_xid_responses(*xids);
  return dcgm;
}

void read_telemetry(const Value& given, Driver driver, Monitoring& monitoring) {
  given.check_keys({"interval", "idle_after", "sysfs", "dcgm"});
  check_driver(given, "sysfs", Driver::server, driver);
  check_driver(given, "dcgm", Driver::kubernetes, driver);
  read_time(given, "interval", monitoring.interval);
  read_time(given, "idle_after", monitoring.idle_after);
  read_path(given, "sysfs", monitoring.sysfs);
  if (const Value* dcgm = given.find("dcgm"))
    monitoring.dcgm = read_dcgm(*dcgm, monitoring.interval);
}

Monitoring::Duty read_duty(const Value& given) {
  given.check_keys({"party", "kinds", "selector"});
  const Value* party = stated(given, "party");
  if (party == nullptr || trim(party->as_text()).empty())
    given.fail_at("responsible", "each entry needs a party");
  Monitoring::Duty duty{.party = party->text};
  if (const Value* selector = stated(given, "selector")) duty.selector = read_labels(*selector);
  if (const Value* kinds = stated(given, "kinds")) {
    for (const Value& kind : items_of(*kinds, ",")) duty.kinds.push_back(read_finding_kind(kind));
  }
  return duty;
}

Monitoring::Webhook read_webhook(const Value& given) {
  given.check_keys({"url", "token_file", "ca_file", "retries", "pause"});
  Monitoring::Webhook webhook{read_url(given)};
  read_path(given, "token_file", webhook.token_file);
  read_path(given, "ca_file", webhook.ca_file);
  if (const Value* retries = stated(given, "retries"))
    webhook.retries = static_cast<int>(read_integer(*retries, 0, 100));
  read_time(given, "pause", webhook.pause);
  return webhook;
}

void read_findings(const Value& given, Driver driver, Monitoring& monitoring) {
  given.check_keys({"window", "clear_after", "pressure", "starved_load", "link_errors",
                    "responsible", "webhook"});
  for (const char* key : {"pressure", "starved_load"})
    check_driver(given, key, Driver::server, driver);
  read_time(given, "window", monitoring.window);
  if (monitoring.window < monitoring.interval * 2) {
    given.fail_at("window", "must be at least twice telemetry.interval, which is " +
                                format_duration(monitoring.interval));
  }
  read_time(given, "clear_after", monitoring.clear_after);
  read_level(given, "pressure", monitoring.pressure, 100);
  read_level(given, "starved_load", monitoring.starved_load, 60);
  read_level(given, "link_errors", monitoring.link_errors, 1'000'000'000);
  if (const Value* duties = stated(given, "responsible")) {
    for (const Value& duty : duties->as_list()) monitoring.duties.push_back(read_duty(duty));
  }
  if (const Value* webhook = stated(given, "webhook")) monitoring.webhook = read_webhook(*webhook);
}

}  // namespace

const char* to_string(FindingKind kind) { return kind_names.at(static_cast<std::size_t>(kind)); }

FindingKind read_finding_kind(const Value& value) {
  return read_choice<FindingKind>(value, kind_names);
}

XidResponses read_xid_responses(const Value& xids) {
  XidResponses responses;
  for (const Value& entry : xids.as_map()) {
    const Value number{Value::Kind::text, "xids", entry.key, {}, entry.origin};
    responses[static_cast<int>(read_integer(number, 1, 9999))] =
        read_choice<XidResponse>(entry, std::array{"record", "job", "fault"});
  }
  return responses;
}

Monitoring read_monitoring(const Value& document, Driver driver) {
  for (const char* key : {"telemetry", "findings"}) {
    if (document.find(key) != nullptr && driver == Driver::simulator)
      document.fail_at(key, "has no meaning in a replay, which measures nothing");
  }
  Monitoring monitoring;
  // dcgm-exporter collects that often, unless it is told otherwise.
  if (driver == Driver::kubernetes) monitoring.interval = {30'000};
  if (const Value* given = stated(document, "telemetry"))
    read_telemetry(*given, driver, monitoring);
  monitoring.window = std::max(monitoring.window, monitoring.interval * 4);
  if (const Value* given = stated(document, "findings")) read_findings(*given, driver, monitoring);
  return monitoring;
}

}  // namespace allot
