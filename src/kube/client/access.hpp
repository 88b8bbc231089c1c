#pragma once

#include <optional>
#include <string>
#include <vector>

namespace allot::kube {

// Where an API server is, and how to know it.
struct Address {
  std::string server;       // a URL without a final slash
  std::string authorities;  // PEM; empty: the system's
  std::string server_name;  // that its certificate must bear, if not the URL's
  std::string proxy;        // empty: the environment's
  bool insecure = false;
};

// What tells the server who calls.
struct Proof {
  std::string token;
  std::string certificate;  // PEM
  std::string key;

  bool operator==(const Proof&) const = default;
};

// A program that prints a proof.
struct Plugin {
  std::vector<std::string> command;
  std::vector<std::string> env;  // NAME=value, added to allot's own
  std::string api_version;
  std::string install_hint;
};

// Where a proof comes from. What is in a file may be rotated.
struct Login {
  Proof stated;
  std::string token_file;
  std::string certificate_file;
  std::string key_file;
  std::optional<Plugin> plugin;
};

struct Access {
  Address address;
  Login login;
  std::string home;  // a namespace
};

// From `kubeconfig`, which is a path. If that is empty: from the files that $KUBECONFIG lists, the
// pod's service account, or ~/.kube/config. Throws InputError.
Access find_access(const std::string& kubeconfig);

}  // namespace allot::kube
