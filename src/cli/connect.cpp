#include "cli/connect.hpp"

#include <unistd.h>

#include <cstdlib>

#include "host/state_folder.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

constexpr const char* system_socket = "/run/allot/allot.sock";

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

std::string named_socket(const Arguments& arguments) {
  const std::optional<Value> flag = arguments.value("socket");
  if (flag && flag->text.empty()) flag->fail("is not a path");
  return flag ? flag->text : variable("ALLOT_SOCKET");
}

}  // namespace

Flag socket_flag() {
  return {"--socket", "PATH", "The server's socket (default: ALLOT_SOCKET, or your own server's)"};
}

std::string own_socket(const Arguments& arguments) {
  const std::string named = named_socket(arguments);
  return named.empty() ? default_state_folder() + "/allot.sock" : named;
}

Client connect(const Arguments& arguments) {
  if (!arguments.has("socket") && !variable("ALLOT_SERVER").empty()) {
    throw InputError(
        "ALLOT_SERVER is not supported by this version of allot; unset it to use a local server");
  }
  const std::string own = own_socket(arguments);
  const bool use_system = named_socket(arguments).empty() && access(own.c_str(), F_OK) != 0 &&
                          access(system_socket, F_OK) == 0;
  return Client(use_system ? system_socket : own);
}

std::string job_path(const std::string& id) {
  return "/v1/jobs/" +
         std::to_string(read_integer({Value::Kind::text, "job id", id}, 0, unlimited));
}

std::vector<std::string> existing_jobs(const Client& client, const Arguments& arguments) {
  std::vector<std::string> paths;
  paths.reserve(arguments.operands.size());
  for (const std::string& id : arguments.operands) paths.push_back(job_path(id));
  for (const std::string& path : paths) client.get_bytes(path);
  return paths;
}

}  // namespace allot
