#pragma once

#include <initializer_list>
#include <string>
#include <vector>

#include "spec/value.hpp"

namespace allot::importers {

// A Kubernetes object, from a file or a cluster.
struct Manifest {
  std::string group;  // of its API; empty for the core's
  std::string kind;
  std::string space;
  std::string name;
  Value object;

  // "LocalQueue team/main"
  std::string label() const;
  const Value& spec() const;
};

class Manifests {
 public:
  // YAML or JSON, with any number of documents and Lists. "-" is standard input.
  void add_file(const std::string& path);
  // Lists the first of each set of paths that the cluster serves. Returns a remark for each that
  // is not `needed` and cannot be listed.
  struct Listing {
    std::vector<std::string> paths;
    bool needed = true;
  };
  std::vector<std::string> add_cluster(const std::string& kubeconfig,
                                       const std::vector<Listing>& listings);

  // In the order given, each once. Throws if one has no name, or two of one name differ.
  std::vector<const Manifest*> all(std::string_view group, std::string_view kind) const;
  const std::vector<Manifest>& everything() const { return manifests_; }

 private:
  void add(Value object, const std::string& api_version, const std::string& kind);

  std::vector<Manifest> manifests_;
};

// The field at the end of these keys; a null value if any is absent. Throws where one is no map.
const Value& field(const Value& from, std::initializer_list<std::string_view> keys);
// Empty if it is absent.
std::string text_at(const Value& from, std::initializer_list<std::string_view> keys);
inline bool is_set(const Value& value) { return value.kind != Value::Kind::null; }

}  // namespace allot::importers
