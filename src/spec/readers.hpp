#pragma once

#include <string>
#include <utility>
#include <vector>

#include "core/cluster.hpp"
#include "spec/value.hpp"

namespace allot {

// Readers for values that are not amounts. Jobs, nodes and queues share them.

// A list, or one text with its items joined by a separator.
std::vector<Value> items_of(const Value& value, std::string_view separators);
// "NAME=value"
std::pair<std::string, std::string> read_pair(const Value& item);

std::string read_name(const Value& value);
// One name or several, without repeats.
std::vector<std::string> read_names(const Value& value);
Labels read_labels(const Value& value);
bool read_boolean(const Value& value);
// The value itself or, since a flag or a CSV cell can hold only text, that text read as YAML.
Value read_nested(const Value& value);

// `did you mean "H100"?`. REQUIRES: there is a candidate.
std::string suggestion(std::string_view word, const std::vector<std::string>& candidates);

}  // namespace allot
