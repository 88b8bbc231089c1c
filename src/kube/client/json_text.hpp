#pragma once

#include <string_view>
#include <vector>

#include "kube/base/field.hpp"

// Cuts JSON up without parsing it. Parsed, a page of a list takes ten times its size in memory, and
// a third of most objects is `managedFields`, which nothing reads.
namespace allot::kube {

struct Page {
  std::string_view metadata;  // empty if the text is not a list
  std::vector<std::string_view> items;
};

Page split_page(std::string_view list);

// An object or a watch event, with its `managedFields` emptied.
Document parse_object(std::string_view text);

}  // namespace allot::kube
