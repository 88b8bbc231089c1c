#pragma once

#include "cli/command.hpp"
#include "core/amounts.hpp"

// --from and --to, for what looks back in the journal.
namespace allot {

Flag from_flag();
Flag to_flag();

// As times since that origin. Without one they are a replay's: durations from its start.
std::pair<std::optional<Time>, std::optional<Time>> read_span(const Arguments& arguments,
                                                              std::optional<Millis> origin);
// "from=...&to=...&", in UTC, since the server may be in another time zone.
std::string span_query(const Arguments& arguments);

}  // namespace allot
