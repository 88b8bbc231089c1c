#include <nlohmann/json.hpp>

#include "cli/connect.hpp"
#include "cli/output.hpp"

namespace allot {
namespace {

int scenario(const Arguments& arguments) {
  const Client client = connect(arguments);
  if (!client.get("/v1/server?brief=1").contains("kubernetes"))
    throw InputError(
        "allot scenario is for a Kubernetes cluster, and this server runs one machine");
  print_json(client.get("/v1/scenario"));
  return 0;
}

}  // namespace

Command scenario_command() {
  return {.name = "scenario",
          .help = "Print a cluster's nodes, queues and jobs so far, for allot sim",
          .run = scenario,
          .flags = {socket_flag()}};
}

}  // namespace allot
