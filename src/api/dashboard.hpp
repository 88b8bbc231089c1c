#pragma once

#include <optional>

#include "api/http.hpp"

// The dashboard's files, which the build makes from web/ and puts in the program.
namespace allot {

// They hold no data, so anyone may have them. Nothing, if the request is for something else.
std::optional<Response> dashboard_file(const Request& request);

// One page that has them all, and shows this data.
std::string standalone_dashboard(const Json& data);

}  // namespace allot
