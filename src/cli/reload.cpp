#include <nlohmann/json.hpp>

#include "cli/connect.hpp"
#include "cli/output.hpp"

namespace allot {
namespace {

int reload(const Arguments& arguments) {
  try {
    const Json server = connect(arguments).post("/v1/reload", Json::object());
    print_line(cell(server.at("config")) + " is now in force");
    for (const Json& warning : server.at("warnings")) note(warning);
  } catch (const ApiError& error) {
    if (error.status != 400) throw;
    note(error.what());
    throw InputError("nothing was changed");
  }
  return 0;
}

}  // namespace

Command reload_command() {
  return {.name = "reload",
          .help = "Have the server read its configuration again",
          .run = reload,
          .flags = {socket_flag()}};
}

}  // namespace allot
