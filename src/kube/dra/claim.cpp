#include "kube/dra/claim.hpp"

#include <algorithm>

#include "kube/dra/claim_spec.hpp"
#include "kube/dra/interner.hpp"

namespace allot::kube {
namespace dra {
namespace {

Amounts read_amounts(Field map) {
  Amounts amounts;
  for (const auto& [name, amount] : map.entries()) amounts.emplace(name, read_quantity(amount));
  return amounts;
}

Option read_option(Field option, const std::string& name, std::string& fault) {
  const std::string& mode = option["allocationMode"].text();
  if (!mode.empty() && mode != "All" && mode != "ExactCount")
    fault = "request " + name + ": allocationMode " + mode + " is not supported";
  return {.name = name,
          .device_class = option["deviceClassName"].text(),
          .selectors = read_selectors(option["selectors"]),
          .all = mode == "All",
          .count = static_cast<std::size_t>(
              std::clamp<std::int64_t>(option["count"].integer(), 1, unlimited >> 16)),
          .admin = option["adminAccess"].flag(),
          .tolerations = read_tolerations(option["tolerations"]),
          .tolerations_json = option["tolerations"].dump(),
          .capacity = read_amounts(option["capacity"]["requests"])};
}

Request read_request(Field request, std::string& fault) {
  Request read{request["name"].text()};
  if (request["exactly"].present())
    read.options.push_back(read_option(request["exactly"], read.name, fault));
  for (const Field option : request["firstAvailable"].items())
    read.options.push_back(read_option(option, read.name + "/" + option["name"].text(), fault));
  if (read.options.empty())
    fault = "request " + read.name + ": only exactly and firstAvailable are supported";
  return read;
}

Constraint read_constraint(Field constraint, std::string& fault) {
  const bool distinct = constraint["distinctAttribute"].present();
  const std::string& name = constraint[distinct ? "distinctAttribute" : "matchAttribute"].text();
  if (name.empty())
    fault = "of constraints, only matchAttribute and distinctAttribute are supported";
  const std::size_t slash = name.find('/');
  return {distinct, name.substr(0, slash), name.substr(slash + 1), constraint["requests"].texts()};
}

std::shared_ptr<const ClaimSpec> read_spec(Field devices) {
  static Interner<ClaimSpec> specs;
  static std::uint64_t serials = 0;  // under the interner's lock
  const std::string signature = devices.dump();
  return specs.get(signature, [&] {
    ClaimSpec spec{.serial = ++serials, .signature = signature};
    for (const Field request : devices["requests"].items())
      spec.requests.push_back(read_request(request, spec.fault));
    for (const Field constraint : devices["constraints"].items())
      spec.constraints.push_back(read_constraint(constraint, spec.fault));
    spec.configs = read_configs(devices["config"]);
    return spec;
  });
}

Allocation read_allocation(Field allocation) {
  Allocation read{read_node_selector(allocation["nodeSelector"]), allocation.dump()};
  for (const Field result : allocation["devices"]["results"].items()) {
    read.results.push_back(
        {result["driver"].text() + "/" + result["pool"].text() + "/" + result["device"].text(),
         result["adminAccess"].flag(), result["shareID"].present(),
         read_amounts(result["consumedCapacity"])});
  }
  return read;
}

}  // namespace

bool Option::named_in(const std::vector<std::string>& names) const {
  const std::string_view request = std::string_view(name).substr(0, name.find('/'));
  return names.empty() || std::ranges::any_of(names, [&](const std::string& listed) {
           return listed == name || listed == request;
         });
}

std::string Constraint::words() const {
  return (distinct ? "distinctAttribute " : "matchAttribute ") + domain + "/" + attribute;
}

Selectors read_selectors(Field list) {
  Selectors selectors;
  for (const Field selector : list.items())
    selectors.push_back(cel::compile(selector["cel"]["expression"].text()));
  return selectors;
}

std::vector<Config> read_configs(Field list) {
  std::vector<Config> configs;
  for (const Field config : list.items()) {
    if (config["opaque"].present())
      configs.push_back({config["requests"].texts(), config["opaque"].dump()});
  }
  return configs;
}

Quantity read_quantity(Field quantity) {
  return parse_quantity(quantity.text()).value_or(Quantity::of(quantity.integer()));
}

}  // namespace dra

Claim read_claim(Field object) {
  const Field status = object["status"];
  Claim claim{.meta = read_meta(object),
              .spec = dra::read_spec(object["spec"]["devices"]),
              .finalizers = object["metadata"]["finalizers"].texts()};
  if (status["allocation"].present()) claim.allocation = dra::read_allocation(status["allocation"]);
  for (const Field consumer : status["reservedFor"].items()) {
    claim.reserved_for.push_back({consumer["resource"].text(), consumer["uid"].text()});
  }
  return claim;
}

const std::string& signature_of(const ClaimSpec& spec) { return spec.signature; }

}  // namespace allot::kube
