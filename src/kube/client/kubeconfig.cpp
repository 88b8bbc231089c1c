#include "kube/client/kubeconfig.hpp"

#include <absl/strings/escaping.h>

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "os/http_client.hpp"
#include "spec/document.hpp"
#include "spec/json.hpp"
#include "spec/readers.hpp"
#include "spec/text.hpp"

namespace allot::kube {
namespace {

namespace fs = std::filesystem;

// kubectl writes what is unset as null, or as an empty text.
const Value* setting(const Value& map, std::string_view key) {
  const Value* value = map.find(key);
  return value && (!value->text.empty() || !value->items.empty()) ? value : nullptr;
}

std::string text_of(const Value& map, std::string_view key) {
  const Value* value = setting(map, key);
  return value ? value->as_text() : "";
}

bool flag_of(const Value& map, std::string_view key) {
  const Value* value = setting(map, key);
  return value != nullptr && read_boolean(*value);
}

const std::vector<Value>& list_of(const Value& map, std::string_view key) {
  static const std::vector<Value> nothing;
  const Value* value = setting(map, key);
  return value ? value->as_list() : nothing;
}

// Unlike Value's own checks, it shows no value: that may be a secret.
void refuse_others(const Value& map, std::string_view known) {
  const std::vector<std::string> keys = split(known, " ");
  for (const Value& entry : map.as_map()) {
    if (std::ranges::count(keys, entry.key) == 0 && setting(map, entry.key))
      entry.fail_unsupported();
  }
}

// A path is relative to the file in which it stands.
std::string path_of(const Value& map, std::string_view key) {
  const Value* value = setting(map, key);
  if (value == nullptr) return "";
  return fs::absolute(*value->origin.file).parent_path() / value->as_text();
}

std::string data_of(const Value& map, const std::string& key) {
  std::string bytes;
  if (!absl::Base64Unescape(text_of(map, key), &bytes))
    throw InputError(map.find(key)->origin.prefix() + key + " is not base64");
  return bytes;
}

// The `kind` ("cluster") that `name` refers to.
const Value& find_named(const std::vector<Value>& files, const std::string& kind,
                        const Value& name) {
  static const Value empty;
  for (const Value& file : files) {
    for (const Value& entry : list_of(file, kind + "s")) {
      if (text_of(entry, "name") != name.as_text()) continue;
      const Value* found = entry.find(kind);
      return found ? *found : empty;
    }
  }
  name.fail("is not among the " + kind + "s");
}

std::string read_server(const Value& value) {
  std::string url = value.as_text();
  while (url.ends_with('/')) url.pop_back();
  if (url.find("://") == std::string::npos) url = "https://" + url;
  bool loopback = false;
  try {
    loopback = is_loopback_url(url);
  } catch (const std::runtime_error& error) {
    value.fail(std::string("cannot be used: ") + error.what());
  }
  if (!url.starts_with("https://") && !(loopback && url.starts_with("http://")))
    value.fail("is neither https:// nor loopback, so credentials would travel in clear");
  return url;
}

Address read_address(const Value& cluster, const Value& name) {
  refuse_others(cluster,
                "server certificate-authority certificate-authority-data tls-server-name "
                "insecure-skip-tls-verify proxy-url disable-compression extensions");
  const Value* server = setting(cluster, "server");
  if (server == nullptr) name.fail("has no server");
  Address address{.server = read_server(*server),
                  .authorities = data_of(cluster, "certificate-authority-data"),
                  .server_name = text_of(cluster, "tls-server-name"),
                  .proxy = text_of(cluster, "proxy-url"),
                  .insecure = flag_of(cluster, "insecure-skip-tls-verify")};
  if (const std::string path = path_of(cluster, "certificate-authority");
      !path.empty() && address.authorities.empty())
    address.authorities = read_input_file(path);
  if (address.insecure && !address.authorities.empty())
    name.fail("has both a certificate-authority and insecure-skip-tls-verify; keep one");
  return address;
}

// For a plugin that has `provideClusterInfo`.
Json cluster_info(const Value& cluster, const Address& address) {
  Json info{{"server", address.server}};
  const auto add = [&](const char* key, const std::string& text) {
    if (!text.empty()) info[key] = text;
  };
  add("certificate-authority-data", absl::Base64Escape(address.authorities));
  add("tls-server-name", address.server_name);
  add("proxy-url", address.proxy);
  if (address.insecure) info["insecure-skip-tls-verify"] = true;
  for (const Value& entry : list_of(cluster, "extensions")) {
    const Value* config = setting(entry, "extension");
    if (config != nullptr && text_of(entry, "name") == "client.authentication.k8s.io/exec")
      info["config"] = to_json(*config);
  }
  return info;
}

Plugin read_plugin(const Value& exec, const Value& cluster, const Address& address) {
  refuse_others(exec, "apiVersion command args env installHint provideClusterInfo interactiveMode");
  Plugin plugin{.command = {text_of(exec, "command")},
                .api_version = text_of(exec, "apiVersion"),
                .install_hint = text_of(exec, "installHint")};
  if (plugin.command[0].empty()) exec.fail("has no command");
  if (plugin.api_version != "client.authentication.k8s.io/v1" &&
      plugin.api_version != "client.authentication.k8s.io/v1beta1")
    exec.fail("needs the apiVersion client.authentication.k8s.io/v1, or v1beta1");
  if (text_of(exec, "interactiveMode") == "Always")
    exec.find("interactiveMode")->fail("is not supported: allot gives a plugin no terminal");
  if (plugin.command[0].find('/') != std::string::npos)
    plugin.command[0] = path_of(exec, "command");
  for (const Value& word : list_of(exec, "args")) plugin.command.push_back(word.as_text());
  for (const Value& entry : list_of(exec, "env"))
    plugin.env.push_back(text_of(entry, "name") + "=" + text_of(entry, "value"));
  Json request{{"kind", "ExecCredential"}, {"apiVersion", plugin.api_version}};
  request["spec"]["interactive"] = false;
  if (flag_of(exec, "provideClusterInfo"))
    request["spec"]["cluster"] = cluster_info(cluster, address);
  plugin.env.push_back("KUBERNETES_EXEC_INFO=" + dump(request));
  return plugin;
}

Login read_login(const Value& user, const Value& name) {
  refuse_others(user,
                "token tokenFile client-certificate client-certificate-data client-key "
                "client-key-data exec extensions");
  Login login{.stated = {text_of(user, "token"), data_of(user, "client-certificate-data"),
                         data_of(user, "client-key-data")},
              .token_file = path_of(user, "tokenFile")};
  if (login.stated.certificate.empty())
    login.certificate_file = path_of(user, "client-certificate");
  if (login.stated.key.empty()) login.key_file = path_of(user, "client-key");
  if ((login.stated.certificate + login.certificate_file).empty() !=
      (login.stated.key + login.key_file).empty())
    name.fail("needs both a client-certificate and a client-key, or neither");
  return login;
}

const Value& current_context(const std::vector<Value>& files,
                             const std::vector<std::string>& paths) {
  for (const Value& file : files) {
    if (const Value* name = setting(file, "current-context")) return *name;
  }
  throw InputError(join(paths, ", ") +
                   ": there is no current-context; choose one with kubectl config use-context");
}

}  // namespace

Access read_kubeconfig(const std::vector<std::string>& paths) {
  std::vector<Value> files(paths.size());
  std::ranges::transform(paths, files.begin(), read_document);
  const Value& current = current_context(files, paths);
  const Value& context = find_named(files, "context", current);
  refuse_others(context, "cluster user namespace extensions");
  const Value* cluster_name = setting(context, "cluster");
  if (cluster_name == nullptr) current.fail("has no cluster");
  const Value& cluster = find_named(files, "cluster", *cluster_name);

  Access access{.address = read_address(cluster, *cluster_name),
                .home = text_of(context, "namespace")};
  if (const Value* user_name = setting(context, "user")) {
    const Value& user = find_named(files, "user", *user_name);
    access.login = read_login(user, *user_name);
    if (const Value* exec = setting(user, "exec"))
      access.login.plugin = read_plugin(*exec, cluster, access.address);
  }
  return access;
}

}  // namespace allot::kube
