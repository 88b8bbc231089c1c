#pragma once

#include <algorithm>
#include <stdexcept>
#include <string>

#include "kube/base/field.hpp"

namespace allot::kube {

// JSON that is easy to write in C++: ' stands for ", and ` for '.
inline Document object(std::string text) {
  std::ranges::replace(text, '\'', '"');
  std::ranges::replace(text, '`', '\'');
  Document document(text);
  if (!document.root().present()) throw std::invalid_argument("not JSON: " + text);
  return document;
}

// More members for an object, after those that it has.
inline std::string plus(const std::string& members) { return members.empty() ? "" : "," + members; }

}  // namespace allot::kube
