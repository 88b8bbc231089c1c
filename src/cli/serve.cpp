#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "api/server.hpp"
#include "cli/connect.hpp"
#include "cli/listen.hpp"
#include "cli/output.hpp"
#include "cli/serve_cluster.hpp"
#include "os/systemd.hpp"
#include "spec/explain.hpp"

namespace allot {
namespace {

void prepare_process() {
  umask(077);  // the journal holds jobs' environments
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGCHLD, SIG_IGN);  // shepherds report through their folders, so none is waited for
  // Each running job and each waiting client takes a few descriptors.
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = std::max(files.rlim_cur, std::min<rlim_t>(files.rlim_max, 65536));
  setrlimit(RLIMIT_NOFILE, &files);
}

void announce(Host& host, const std::string& socket) {
  const Site& site = host.site();
  const Inventory& inventory = site.inventory;
  note(describe_hardware(site.cluster, LoneNode::machine) +
       (inventory.pretend ? ". The GPUs are pretend" : ""));
  for (std::size_t index = 0; index < inventory.gpus.size(); ++index) {
    const std::string& cause = inventory.gpus[index].unavailable;
    if (!cause.empty()) note("GPU " + std::to_string(index) + " is unavailable: " + cause);
  }
  for (const std::string& line : host.warnings()) note(line);
  const bool root = geteuid() == 0;
  const std::optional<std::string> closed = root ? closed_folder_above(socket) : std::nullopt;
  if (closed) {
    note("other users cannot reach the socket, because they may not enter " + *closed +
         "; to serve them, give --socket " + system_socket);
  }
  if (struct stat state{}; stat(site.folder->path().c_str(), &state) == 0 &&
                           (state.st_uid != geteuid() || (state.st_mode & S_IWOTH) != 0)) {
    note("others can change the state folder, and so run commands as " + site.user);
  }
  note("serving " + (root && !closed ? "every user" : site.user) + " at " + socket +
       ", with state in " + site.folder->path());
}

int serve(const Arguments& arguments) {
  if (arguments.has("kubernetes")) {
    prepare_process();
    return serve_cluster(arguments);
  }
  arguments.forbid({"kubeconfig", "shadow", "labels_of", "replace", "scheduler_names"},
                   "goes with --kubernetes");
  const std::optional<Value> file = arguments.value("config");
  Settings settings = file ? read_settings(file->text) : Settings{};
  if (const std::optional<Value> cgroup = arguments.value("cgroup")) {
    if (!cgroup->text.starts_with('/'))
      cgroup->fail("is not a path such as /system.slice/allot-jobs.service");
    settings.cgroup = cgroup->text;
  }
  const std::string state = arguments.filled_text("state", "is not a path");
  const std::string socket = std::filesystem::absolute(own_socket(arguments));
  const std::optional<Value> pretend = arguments.value("pretend");
  const std::string state_path = state.empty() ? default_state_folder() : state;
  const auto find_gpus = [&] { return pretend ? pretend_gpus(*pretend) : discover_gpus(); };

  const std::optional<TcpListener> tcp = open_tcp_listener(arguments);
  Inventory inventory = find_gpus();
  check_settings(settings, inventory);

  prepare_process();
  const Fd signals = signal_fd({SIGINT, SIGTERM});
  make_socket_folder(socket, state_path);
  const StateFolder folder(state_path);
  Server server(folder, find_gpus, note);
  server.listen(listen_at(socket, geteuid() == 0 ? 0666 : 0600));
  if (tcp) server.listen(tcp->socket, tcp->certificate ? &*tcp->certificate : nullptr);
  announce(server.take_over(std::move(inventory), std::move(settings)), socket);
  tell_systemd_ready();
  if (tcp) note("listening at " + tcp->url + ", for those who have a token");
  server.serve_until(signals);
  unlink(socket.c_str());
  note("stopped; running jobs go on, and the next server takes them over");
  return 0;
}

}  // namespace

Command serve_command() {
  return {.name = "serve",
          .help = "Schedule this machine's GPUs, or a Kubernetes cluster",
          .run = serve,
          .flags = {{"--config", "FILE", "A configuration; none is needed"},
                    {"--state", "FOLDER",
                     "Where the journal and logs are kept (default: ~/.local/state/allot)"},
                    {"--socket", "PATH",
                     "Where to listen (default: ALLOT_SOCKET, or ~/.local/state/allot/allot.sock)"},
                    {"--listen", "HOST:PORT", "Also serve TCP, to those who have a token"},
                    {"--tls-cert", "FILE", "Its certificate chain, as PEM; needed off loopback"},
                    {"--tls-key", "FILE", "The certificate's private key, as PEM"},
                    {"--cgroup", "PATH",
                     "A delegated cgroup for the jobs (default: beneath the server's own)"},
                    {"--pretend", "GPUS",
                     "Declare GPUs that are not there, such as 8xH100, to try allot out"},
                    {"--kubernetes", "", "Schedule a cluster's pods instead"},
                    {"--kubeconfig", "FILE",
                     "Its credentials (default: KUBECONFIG, the pod's own, or ~/.kube/config)"},
                    {"--labels-of", "SCHEDULERS",
                     "Honour the labels and PodGroups of kueue, kai, volcano or coscheduling"},
                    {"--replace", "SCHEDULERS",
                     "Also answer to their names, and start what waits for them"},
                    {"--scheduler-names", "NAMES", "Place the pods that name these schedulers too"},
                    {"--shadow", "",
                     "Change nothing in the cluster, and report what allot would have done"}}};
}

}  // namespace allot
