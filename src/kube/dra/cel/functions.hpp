#pragma once

#include <span>
#include <string_view>

#include "kube/dra/cel/value.hpp"

namespace allot::kube::cel {

using Arguments = std::span<const Value>;

// An operator, or a function that needs all its arguments' values. A receiver is the first of them.
struct Function {
  std::string_view name;
  std::size_t arity;
  Value (*call)(Arguments);  // throws Error
};

// Null if there is none.
const Function* find_function(std::string_view name, std::size_t arity);

}  // namespace allot::kube::cel
