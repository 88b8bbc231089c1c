#pragma once

#include <string>

#include "spec/value.hpp"

namespace allot {

// Reads one YAML or JSON document. Anchors and `<<` work; a key given twice is an error.
Value parse_yaml(const std::string& text, const std::string& file);

inline Value read_yaml(const std::string& path) { return parse_yaml(read_input_file(path), path); }

}  // namespace allot
