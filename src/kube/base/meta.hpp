#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "kube/base/field.hpp"

namespace allot::kube {

inline constexpr std::string_view key_prefix = "allot.dev/";

// What points to an object.
struct Reference {
  std::string api_version;
  std::string kind;
  std::string name;
  std::string uid;  // empty if it points to nothing

  bool operator==(const Reference&) const = default;
};

// What allot needs of any object's `metadata`.
struct Meta {
  std::string uid;
  std::string space;  // its namespace
  std::string name;
  std::string version;  // its resourceVersion
  Labels labels;
  Labels annotations;  // only those of schedulers
  Reference owner;     // its controller, or else its first owner
  Millis created;      // since 1970
  bool deleting = false;

  // "namespace/name", or the name alone if it has no namespace.
  std::string full_name() const { return space.empty() ? name : space + "/" + name; }
};

Meta read_meta(Field object);
const std::string& uid_of(Field object);
// Versions are opaque in principle, and etcd's revisions in practice. Nothing if this one is not.
std::optional<std::int64_t> revision_of(const std::string& version);

// Empty if there is no such key.
const std::string& value_of(const Labels& labels, const std::string& key);

}  // namespace allot::kube
