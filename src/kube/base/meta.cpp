#include "kube/base/meta.hpp"

#include "kube/base/peer_keys.hpp"
#include "spec/text.hpp"

namespace allot::kube {

Meta read_meta(Field object) {
  const Field metadata = object["metadata"];
  Meta meta{.uid = metadata["uid"].text(),
            .space = metadata["namespace"].text(),
            .name = metadata["name"].text(),
            .version = metadata["resourceVersion"].text(),
            .labels = metadata["labels"].labels(),
            .created = metadata["creationTimestamp"].instant(),
            .deleting = metadata["deletionTimestamp"].present()};
  for (const auto& [key, value] : metadata["annotations"].entries()) {
    if (key.starts_with(key_prefix) || is_peer_key(key))
      meta.annotations.emplace(key, value.text());
  }
  for (const Field owner : metadata["ownerReferences"].items()) {
    if (!meta.owner.uid.empty() && !owner["controller"].flag()) continue;
    meta.owner = {owner["apiVersion"].text(), owner["kind"].text(), owner["name"].text(),
                  owner["uid"].text()};
  }
  return meta;
}

const std::string& uid_of(Field object) { return object["metadata"]["uid"].text(); }

std::optional<std::int64_t> revision_of(const std::string& version) {
  return parse_integer(version);
}

const std::string& value_of(const Labels& labels, const std::string& key) {
  static const std::string nothing;
  const auto found = labels.find(key);
  return found == labels.end() ? nothing : found->second;
}

}  // namespace allot::kube
