#include "cli/connect.hpp"

#include <unistd.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "host/job_ref.hpp"
#include "host/state_folder.hpp"
#include "kube/client/call.hpp"
#include "os/http_client.hpp"
#include "os/process.hpp"
#include "spec/readers.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

std::string named_socket(const Arguments& arguments) {
  return arguments.has("socket") ? arguments.filled_text("socket", "is not a path")
                                 : variable("ALLOT_SOCKET");
}

std::string url_of(std::string server) {
  while (server.ends_with('/')) server.pop_back();
  const bool has_scheme = server.find("://") != std::string::npos;
  std::string url = has_scheme ? server : "http://" + server;
  const Value named{Value::Kind::text, "ALLOT_SERVER", server};
  if ((!url.starts_with("http://") && !url.starts_with("https://")) ||
      url.find_first_of("@?# ") != std::string::npos) {
    named.fail("is not HOST:PORT, or a URL such as https://gpus.example.org:7878");
  }
  try {
    if (is_loopback_url(url) || url.starts_with("https://")) return url;
  } catch (const std::runtime_error& error) {
    named.fail(std::string("cannot be used: ") + error.what());
  }
  if (has_scheme) named.fail("is not loopback, so the token would travel in clear; use https://");
  return "https://" + server;
}

Remote remote_server() {
  Remote remote{url_of(variable("ALLOT_SERVER")), std::string(trim(variable("ALLOT_TOKEN"))),
                variable("ALLOT_CA_FILE")};
  if (remote.token.empty()) {
    throw InputError(
        "ALLOT_SERVER needs ALLOT_TOKEN; make one on the server with: allot token create");
  }
  if (!std::ranges::all_of(remote.token, [](char byte) { return byte > ' ' && byte <= '~'; }))
    throw InputError("ALLOT_TOKEN is not a token: it has spaces, or characters that are not ASCII");
  return remote;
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
  if (!arguments.has("socket") && !variable("ALLOT_SERVER").empty()) return Client(remote_server());
  const std::string own = own_socket(arguments);
  // The system's server has no socket while it restarts, but it has a configuration.
  const bool use_system = named_socket(arguments).empty() && access(own.c_str(), F_OK) != 0 &&
                          (access(system_socket, F_OK) == 0 || access("/etc/allot", F_OK) == 0);
  return Client(use_system ? system_socket : own);
}

Operands job_ids(std::size_t most) {
  return {"ID", 1, most,
          "a job's id from allot ps, such as 12, or 12_3 for a task; on Kubernetes also "
          "NAMESPACE/NAME"};
}

std::string job_path(const std::string& id) {
  // On Kubernetes a job also goes by NAMESPACE/NAME.
  if (const std::size_t slash = id.find('/'); slash != std::string::npos)
    return "/v1/jobs/" + kube::url_encoded(id.substr(0, slash)) + ":" +
           kube::url_encoded(id.substr(slash + 1));
  if (const auto ref = JobRef::parse(id); ref && ref->index) return "/v1/jobs/" + ref->text();
  const Value typed{Value::Kind::text, "job id", id};
  if (id.find_first_not_of("+-0123456789 ") != std::string::npos) {
    typed.fail(
        "is not a whole number, a task such as 12_3 or, on Kubernetes, NAMESPACE/NAME; "
        "allot ps --all lists the ids");
  }
  return "/v1/jobs/" + std::to_string(read_integer(typed, 0, unlimited));
}

std::vector<std::string> existing_jobs(const Client& client, const Arguments& arguments) {
  std::vector<std::string> paths;
  paths.reserve(arguments.operands.size());
  for (const std::string& id : arguments.operands) paths.push_back(job_path(id));
  for (const std::string& path : paths) client.get_bytes(path);
  return paths;
}

std::set<std::string> queues_from(const Client& client, const Value& queue) {
  std::set<std::string> names{read_name(queue)};
  for (const Json& each : client.get("/v1/queues")) {
    if (each.at("parent").is_string() && names.contains(each["parent"]))
      names.insert(each.at("name"));
  }
  return names;
}

}  // namespace allot
