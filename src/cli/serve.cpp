#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "api/http_server.hpp"
#include "api/routes.hpp"
#include "cli/connect.hpp"
#include "cli/output.hpp"
#include "host/host.hpp"
#include "os/files.hpp"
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
  note(describe_hardware(site.cluster) + (inventory.pretend ? ". The GPUs are pretend" : ""));
  for (std::size_t index = 0; index < inventory.gpus.size(); ++index) {
    const std::string& cause = inventory.gpus[index].unavailable;
    if (!cause.empty()) note("GPU " + std::to_string(index) + " is unavailable: " + cause);
  }
  for (const std::string& line : host.stray_queues()) note(line);
  note("serving " + site.user + " at " + socket + ", with state in " + site.folder->path());
}

void serve_until_signalled(EventLoop& loop, Host& host, HttpServer& http, const Fd& signals) {
  bool serving = true;
  const EventLoop::Watch watch(loop, signals.get(), EPOLLIN, [&] { serving = false; });
  const auto handler = [&](const Request& request) { return route(host, request); };
  while (true) {
    http.answer_new(handler);
    if (host.settle()) http.answer_open(handler);
    http.send();
    if (!serving) return;
    const auto host_ms = host.idle_ms();
    const auto http_ms = http.idle_ms();
    // An empty optional is the lesser, but means no limit.
    loop.wait(host_ms && http_ms ? std::min(host_ms, http_ms) : std::max(host_ms, http_ms));
  }
}

int serve(const Arguments& arguments) {
  const std::optional<Value> file = arguments.value("config");
  Settings settings = file ? read_settings(file->text) : Settings{};
  const std::optional<Value> state = arguments.value("state");
  if (state && state->text.empty()) state->fail("is not a path");
  const std::string socket = std::filesystem::absolute(own_socket(arguments));
  const std::optional<Value> pretend = arguments.value("pretend");

  Inventory inventory = pretend ? pretend_gpus(*pretend) : discover_gpus();
  check_settings(settings, inventory);

  prepare_process();
  const Fd signals = signal_fd({SIGINT, SIGTERM});
  const StateFolder folder(state ? state->text : default_state_folder());
  make_private_folder(std::filesystem::path(socket).parent_path());
  EventLoop loop;
  HttpServer http(loop, listen_at(socket));
  Host host(loop, folder, std::move(inventory), std::move(settings));
  announce(host, socket);
  try {
    serve_until_signalled(loop, host, http, signals);
  } catch (const std::exception& error) {
    // Memory may now be ahead of the journal. Jobs run on, and the next server starts from the
    // journal.
    http.fail_all(error_response(503, std::string("the server is stopping: ") + error.what()));
    throw;
  }
  unlink(socket.c_str());
  note("stopped; running jobs go on, and the next server takes them over");
  return 0;
}

}  // namespace

Command serve_command() {
  return {.name = "serve",
          .help = "Schedule this machine's GPUs",
          .run = serve,
          .flags = {{"--config", "FILE", "A configuration; none is needed"},
                    {"--state", "FOLDER",
                     "Where the journal and logs are kept (default: ~/.local/state/allot)"},
                    {"--socket", "PATH",
                     "Where to listen (default: ALLOT_SOCKET, or ~/.local/state/allot/allot.sock)"},
                    {"--pretend", "GPUS",
                     "Declare GPUs that are not there, such as 8xH100, to try allot out"}},
          .planned_flags = {"--listen", "--kubernetes", "--kubeconfig", "--shadow"}};
}

}  // namespace allot
