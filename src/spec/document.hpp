#pragma once

#include <string>

#include "spec/limits.hpp"
#include "spec/value.hpp"

namespace allot {

// Reads a file of JSON, if its name ends in .json, or else of YAML.
Value read_document(const std::string& path);

// `file` is for error messages. Aliases may expand to `alias_bytes` in all.
Value parse_yaml(const std::string& text, const std::string& file,
                 std::size_t alias_bytes = limits::alias_bytes);

}  // namespace allot
