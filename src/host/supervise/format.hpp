#pragma once

#include <cstdint>

namespace allot {

// Of all that passes between a server and a shepherd, which outlives an upgrade. It rises with each
// change that an older allot would misread. An attempt's folder has it in this file, or is of the
// first format.
inline constexpr std::int64_t attempt_format = 1;
inline constexpr const char* attempt_format_file = "format";

}  // namespace allot
