#pragma once

#include <optional>

#include "api/http.hpp"

namespace allot {

class Host;

// Answers one request, or returns nothing if it waits for a change. docs/api.md lists the routes.
std::optional<Response> route(Host& host, const Request& request);

}  // namespace allot
