#include "kube/client/access.hpp"

#include <filesystem>

#include "kube/client/kubeconfig.hpp"
#include "os/files.hpp"
#include "os/process.hpp"
#include "spec/text.hpp"
#include "spec/value.hpp"

namespace allot::kube {
namespace {

std::string account_file(const char* name) {
  return std::string("/var/run/secrets/kubernetes.io/serviceaccount/") + name;
}

bool is_absent(const std::string& path) {
  std::error_code error;
  return !std::filesystem::exists(path, error) && !error;
}

bool in_pod() {
  return !variable("KUBERNETES_SERVICE_HOST").empty() && !is_absent(account_file("token"));
}

Access pod_access() {
  std::string host = variable("KUBERNETES_SERVICE_HOST");
  if (host.find(':') != std::string::npos) host = "[" + host + "]";
  const std::string port = variable("KUBERNETES_SERVICE_PORT");
  return {.address = {.server = "https://" + host + (port.empty() ? "" : ":" + port),
                      .authorities = read_input_file(account_file("ca.crt"))},
          .login = {.token_file = account_file("token")}};
}

Access first_access(const std::string& kubeconfig) {
  if (!kubeconfig.empty()) return read_kubeconfig({kubeconfig});
  if (const std::string listed = variable("KUBECONFIG"); !listed.empty()) {
    std::vector<std::string> paths = split(listed, ":");
    std::erase_if(paths, is_absent);
    if (paths.empty()) throw InputError("KUBECONFIG names no file that exists: " + listed);
    return read_kubeconfig(paths);
  }
  if (in_pod()) return pod_access();
  const std::string usual = variable("HOME") + "/.kube/config";
  if (is_absent(usual)) {
    throw InputError("found no Kubernetes cluster: this is not a pod, and there is no " + usual +
                     "; give --kubeconfig, or set KUBECONFIG");
  }
  return read_kubeconfig({usual});
}

}  // namespace

Access find_access(const std::string& kubeconfig) {
  Access access = first_access(kubeconfig);
  if (in_pod()) {
    const std::string own(trim(try_read_file(account_file("namespace")).value_or("")));
    if (!own.empty()) access.home = own;
  }
  if (access.home.empty()) access.home = "default";
  return access;
}

}  // namespace allot::kube
