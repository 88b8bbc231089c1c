#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>

#include "core/amounts.hpp"
#include "spec/value.hpp"

namespace allot {

// Fields keep the order in which they were written, so that output is stable and readable.
using Json = nlohmann::ordered_json;

// Arguments, variables and paths are bytes, and JSON strings must be UTF-8. Any other bytes travel
// as `{"bytes": [255, 254]}`.
Json bytes_to_json(const std::string& bytes);
Json bytes_to_json(const std::vector<std::string>& list);
std::string bytes_from_json(const Json& json);
std::vector<std::string> byte_list_from_json(const Json& json);

// `amount` divided by a thousand: 2 rather than 2.0, or 0.25.
Json thousandths_to_json(std::int64_t amount);
// To three decimals.
Json rounded(double amount);

Json text_or_null(const std::string& text);

// Milliseconds, or null.
Json millis_to_json(std::optional<Millis> time);
std::optional<Millis> millis_from_json(const Json& json);

// Throws InputError if the text is not JSON, or nests too deep.
Json parse_json(const std::string& text);
// The same, for text from anyone: it also refuses what would take long to read, or much memory.
Json parse_request(const std::string& text);
// Never throws: stray bytes in messages become U+FFFD.
std::string dump(const Json& json, int indent = -1);

Value to_value(const Json& json, const std::string& key = "");
Json to_json(const Value& value);

}  // namespace allot
