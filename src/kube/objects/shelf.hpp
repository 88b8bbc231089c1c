#pragma once

#include <map>
#include <string>
#include <unordered_map>

namespace allot::kube {

// Objects by name. A watch reports a deletion by uid, perhaps after a namesake has taken its place.
template <class Object>
class Shelf {
 public:
  Object& put(const std::string& uid, const std::string& name, Object object) {
    Entry& entry = entries_[name];
    if (entry.uid != uid) names_.erase(entry.uid);
    names_[uid] = name;
    entry = {uid, std::move(object)};
    return entry.object;
  }
  // Returns whether it was there.
  bool drop(const std::string& uid) {
    const auto name = names_.extract(uid);
    return name && entries_.erase(name.mapped()) > 0;
  }

  Object* find(const std::string& name) {
    const auto found = entries_.find(name);
    return found == entries_.end() ? nullptr : &found->second.object;
  }
  const Object* find(const std::string& name) const {
    const auto found = entries_.find(name);
    return found == entries_.end() ? nullptr : &found->second.object;
  }
  Object* with_uid(const std::string& uid) {
    const auto name = names_.find(uid);
    return name == names_.end() ? nullptr : find(name->second);
  }
  // In the order of their names.
  template <class Visit>
  void for_each(Visit visit) const {
    for (const auto& [name, entry] : entries_) visit(entry.object);
  }

 private:
  struct Entry {
    std::string uid;
    Object object;
  };

  std::map<std::string, Entry> entries_;
  std::unordered_map<std::string, std::string> names_;
};

}  // namespace allot::kube
