#pragma once

#include <string>

#include "spec/value.hpp"

namespace allot {

// Reads a file of JSON, if its name ends in .json, or else of YAML.
Value read_document(const std::string& path);

// `file` is for error messages.
Value parse_yaml(const std::string& text, const std::string& file);

}  // namespace allot
