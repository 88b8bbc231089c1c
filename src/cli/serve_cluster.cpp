#include "cli/serve_cluster.hpp"

#include <unistd.h>

#include <filesystem>

#include "api/cluster_server.hpp"
#include "cli/connect.hpp"
#include "cli/listen.hpp"
#include "cli/output.hpp"
#include "host/state_folder.hpp"
#include "journal/format.hpp"
#include "os/process.hpp"

namespace allot {
namespace {

kube::Options cluster_options(const Arguments& arguments) {
  arguments.forbid({"pretend", "cgroup"}, "is for one server, not for --kubernetes");
  const auto path = [&](const char* key) { return arguments.filled_text(key, "is not a path"); };
  kube::Options options{
      .kubeconfig = path("kubeconfig"), .shadow = arguments.has("shadow"), .note = note};
  if (arguments.has("config")) options.settings = kube::read_settings(path("config"));
  if (const std::optional<Value> peers = arguments.value("labels_of"))
    options.peers.read_labels_of(*peers);
  if (const std::optional<Value> peers = arguments.value("replace")) options.peers.replace(*peers);
  if (const std::optional<Value> names = arguments.value("scheduler_names"))
    options.peers.answer_to(*names);
  const std::string state = arguments.has("state") ? path("state") : default_state_folder();
  options.journal =
      std::filesystem::absolute(state) / (options.shadow ? shadow_journal : cluster_journal);
  return options;
}

}  // namespace

int serve_cluster(const Arguments& arguments) {
  const kube::Options options = cluster_options(arguments);
  refuse_newer_journal(options.journal);
  const std::optional<TcpListener> tcp = open_tcp_listener(arguments);
  const Fd signals = signal_fd({SIGINT, SIGTERM});
  ClusterServer server(options);
  std::string socket;
  try {
    const std::string path = std::filesystem::absolute(own_socket(arguments));
    make_socket_folder(path, std::filesystem::path(options.journal).parent_path());
    server.listen(listen_at(path, 0600));
    socket = path;
    note("answering at " + socket);
  } catch (const std::runtime_error& error) {
    // A standby on the same machine, or a pod without a home, can do without one.
    if (arguments.has("socket")) throw;
    note(std::string("there is no local socket: ") + error.what());
  }
  if (tcp) {
    server.listen(tcp->socket, tcp->certificate ? &*tcp->certificate : nullptr);
    note("listening at " + tcp->url + ", for those who have a Kubernetes token");
  }
  server.serve_until(signals);
  if (!socket.empty()) unlink(socket.c_str());
  note("stopped; running pods go on");
  return 0;
}

}  // namespace allot
