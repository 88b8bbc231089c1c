#include "cli/listen.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "host/state_folder.hpp"
#include "os/files.hpp"
#include "os/tcp_socket.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

namespace fs = std::filesystem;

bool is_within(const fs::path& path, const fs::path& folder) {
  const fs::path relative =
      fs::weakly_canonical(path).lexically_relative(fs::weakly_canonical(fs::absolute(folder)));
  return !relative.empty() && *relative.begin() != "..";
}

std::optional<Certificate> read_certificate(const Arguments& arguments) {
  const std::optional<Value> chain = arguments.value("tls_cert");
  const std::optional<Value> key = arguments.value("tls_key");
  if (!chain && !key) return std::nullopt;
  if (!chain || !key || !arguments.has("listen"))
    throw InputError("--tls-cert and --tls-key go together, and with --listen");
  std::string chain_pem = read_input_file(chain->text);
  std::string key_pem = read_input_file(key->text);
  try {
    return Certificate(std::move(chain_pem), std::move(key_pem));
  } catch (const std::runtime_error& error) {
    throw InputError("cannot use the certificate " + chain->text + " with the key " + key->text +
                     ": " + error.what());
  }
}

Endpoint read_endpoint(const Value& value) {
  const std::size_t colon = value.text.rfind(':');
  const std::string host = value.text.substr(0, colon);
  if (colon == std::string::npos || host.empty() ||
      (host.find(':') != std::string::npos && !host.ends_with(']'))) {
    value.fail("is not HOST:PORT, such as 127.0.0.1:7878, 0.0.0.0:7878 or [::]:7878");
  }
  const Value port{Value::Kind::text, "the port of --listen", value.text.substr(colon + 1)};
  return {host, static_cast<int>(read_integer(port, 0, 65535))};
}

}  // namespace

void make_socket_folder(const std::string& socket, const std::string& state_folder) {
  const fs::path folder = fs::path(socket).parent_path();
  if (geteuid() != 0 || is_within(folder, state_folder) ||
      is_within(folder, default_state_folder())) {
    make_private_folder(folder);
    return;
  }
  std::error_code error;
  const mode_t mask = umask(022);
  fs::create_directories(folder, error);
  umask(mask);
  if (error) throw std::system_error(error, "cannot make the folder " + folder.string());
}

std::optional<std::string> closed_folder_above(const std::string& socket) {
  fs::path folder;
  for (const fs::path& name : fs::canonical(fs::path(socket).parent_path())) {
    folder /= name;
    if ((fs::status(folder).permissions() & fs::perms::others_exec) == fs::perms::none)
      return folder;
  }
  return std::nullopt;
}

std::optional<TcpListener> open_tcp_listener(const Arguments& arguments) {
  std::optional<Certificate> certificate = read_certificate(arguments);
  const std::optional<Value> listen = arguments.value("listen");
  if (!listen) return std::nullopt;
  const Endpoint wanted = read_endpoint(*listen);
  const auto check = [&](const std::string& host) {
    if (certificate || is_loopback_host(host)) return;
    listen->fail(
        "is not loopback, so tokens would cross the network in clear; it needs TLS: give "
        "--tls-cert and --tls-key");
  };
  check(wanted.host);
  Fd socket = listen_on(wanted.host, wanted.port);
  const Endpoint got = own_endpoint(socket.get());
  check(got.host);  // what `localhost` means is up to the resolver
  std::string url =
      (certificate ? "https://" : "http://") + got.host + ":" + std::to_string(got.port);
  return TcpListener{std::move(socket), std::move(certificate), std::move(url)};
}

}  // namespace allot
