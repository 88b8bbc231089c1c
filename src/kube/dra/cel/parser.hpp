#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "kube/dra/cel/functions.hpp"

namespace re2 {
class RE2;
}

namespace allot::kube::cel {

struct Node {
  enum class Op {
    Literal,
    Variable,
    List,
    Member,  // a.b and a[b] alike
    Maybe,   // a.?b, a[?b]
    Has,     // of a and b, as for a member
    OrValue,
    Matches,
    And,  // of two or more
    Or,
    Choice,  // condition, then, else
    Bind,    // value, body
    All,     // these five: list, body
    Exists,
    ExistsOne,
    Filter,
    Map,
    Call,
  };

  Op op = Op::Literal;
  std::vector<Node> operands;
  Value value;           // Literal
  std::size_t slot = 0;  // Variable: 0 is `device`, and each binding around it adds one
  const Function* function = nullptr;       // Call
  std::shared_ptr<const re2::RE2> pattern;  // Matches, if the pattern is a literal
  int height = 1;
};

// Throws Error, which names whatever is outside the subset.
Node parse(std::string_view expression);
// Throws Error.
std::shared_ptr<const re2::RE2> compile_pattern(const std::string& pattern);

}  // namespace allot::kube::cel
