#include "host/ports.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "os/tcp_socket.hpp"
#include "spec/text.hpp"

namespace allot {
namespace {

void aim_at_replica(std::string& probe, const Port& port) {
  const ProbeKind kind = probe_kind(probe);
  if (kind == ProbeKind::command) return;
  const std::size_t host = kind == ProbeKind::url ? probe.find("//") + 2 : 0;
  const std::size_t end = std::min(probe.find_first_of("/?#", host), probe.size());
  const std::size_t colon = probe.rfind(':', end);
  if (colon < host || trim(probe.substr(colon + 1, end - colon - 1)) != std::to_string(port.number))
    return;
  probe.replace(colon + 1, end - colon - 1, "${ALLOT_PORT}");
}

}  // namespace

Fd listen_for(const Port& port, const Account& owner) {
  // Any other server has only its one user's rights, and the kernel judges those.
  if (const int first = first_unprivileged_port();
      geteuid() == 0 && owner.uid != 0 && port.number < first) {
    throw InputError(
        fmt::format("port: only root may listen on {}; give one from {} up", port.number, first));
  }
  const bool six = port.address.find(':') != std::string::npos;
  const std::string host = port.address.empty() ? "127.0.0.1" : port.address;
  try {
    Fd listener = listen_on(six ? "[" + host + "]" : host, port.number);
    tune_for_relaying(listener);
    return listener;
  } catch (const std::runtime_error& error) {
    throw InputError(std::string("port: ") + error.what());
  }
}

Stages replica_stages(Stages stages, const Port& port) {
  if (stages.ready.empty()) stages.ready = "tcp:${ALLOT_PORT}";
  aim_at_replica(stages.ready, port);
  aim_at_replica(stages.live, port);
  return stages;
}

}  // namespace allot
