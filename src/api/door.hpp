#pragma once

#include <optional>

#include "api/http.hpp"
#include "os/crypto.hpp"

namespace allot {

class Host;

// Finds out who makes a request, or refuses it. `certificate` is that of the TCP socket, or null.
std::optional<Response> identify_caller(Host& host, const Certificate* certificate,
                                        Request& request);

}  // namespace allot
