#pragma once

#include <memory>
#include <string>
#include <vector>

#include "kube/dra/cel/value.hpp"

namespace allot::kube::cel {

// One attribute or capacity of a device.
struct Fact {
  Table table = Table::Attributes;
  std::string domain;
  std::string name;
  Value value;
};

// What `device` is in an expression.
struct Subject {
  std::string driver;
  bool shareable = false;  // allowMultipleAllocations
  std::vector<std::shared_ptr<const Fact>> facts;

  // Null if it has none.
  const Value* find(Table table, std::string_view domain, std::string_view name) const;
};

struct Node;

// A compiled device selector.
struct Selector {
  std::uint64_t serial = 0;          // no other has had it
  std::shared_ptr<const Node> root;  // null if it is at fault
  std::string fault;                 // why it cannot be evaluated on any device
  bool unsupported = false;          // the fault is only that it goes beyond the subset

  // Throws Error. Its work is bounded.
  bool matches(const Subject& device) const;
};

// Equal expressions share a selector.
std::shared_ptr<const Selector> compile(const std::string& expression);

}  // namespace allot::kube::cel
