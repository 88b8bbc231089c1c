#pragma once

#include <optional>

#include "api/http.hpp"

// The files that are built into the program: the dashboard's, from web/, and openapi.yaml.
namespace allot {

// They hold no data, so anyone may have them. Nothing, if the request is for something else.
std::optional<Response> built_in_file(const Request& request);

// One page that has them all, and shows this data.
std::string standalone_dashboard(const Json& data);

}  // namespace allot
