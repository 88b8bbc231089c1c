#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "kube/base/quantity.hpp"
#include "kube/base/taints.hpp"
#include "kube/dra/cel/selector.hpp"

namespace allot::kube {
namespace dra {

using Selectors = std::vector<std::shared_ptr<const cel::Selector>>;
using Amounts = std::map<std::string, Quantity>;

// The API's limit on the devices of one allocation.
inline constexpr std::size_t most_devices = 32;

// One way to meet a request: its `exactly`, or one of its `firstAvailable`.
struct Option {
  std::string name;  // "request", or "request/subrequest"
  std::string device_class;
  Selectors selectors;
  bool all = false;
  std::size_t count = 1;
  bool admin = false;
  std::vector<Toleration> tolerations;
  std::string tolerations_json;
  Amounts capacity;

  // For a constraint or a configuration. An empty list names every request.
  bool named_in(const std::vector<std::string>& names) const;
};

struct Request {
  std::string name;
  std::vector<Option> options;  // the preferred first
};

struct Constraint {
  bool distinct = false;
  std::string domain;
  std::string attribute;
  std::vector<std::string> requests;

  // `matchAttribute gpu.nvidia.com/parentUUID`
  std::string words() const;
};

struct Config {
  std::vector<std::string> requests;
  std::string opaque_json;
};

Selectors read_selectors(Field list);
std::vector<Config> read_configs(Field list);
// What is no quantity reads as zero.
Quantity read_quantity(Field quantity);

}  // namespace dra

struct ClaimSpec {
  std::uint64_t serial = 0;  // no other has had it
  std::string signature;
  std::vector<dra::Request> requests;
  std::vector<dra::Constraint> constraints;
  std::vector<dra::Config> configs;
  std::string fault;  // something in it that allot does not know
};

}  // namespace allot::kube
