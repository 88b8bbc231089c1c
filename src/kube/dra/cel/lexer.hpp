#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "kube/dra/cel/value.hpp"

namespace allot::kube::cel {

struct Token {
  enum class Kind { Literal, Name, Symbol, End };

  Kind kind = Kind::End;
  std::string text;  // of a name or a symbol; `in` is a symbol
  Value value;       // of a literal
};

// The last is always the end. Throws Error.
std::vector<Token> tokens_of(std::string_view text);

}  // namespace allot::kube::cel
