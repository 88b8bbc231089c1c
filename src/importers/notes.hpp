#pragma once

#include <map>
#include <string>
#include <vector>

#include "importers/manifests.hpp"

namespace allot::importers {

// What could not be carried over, or behaves otherwise. One note serves all objects that it fits.
class Notes {
 public:
  void add(const std::string& text) { entry(text); }
  void add(const Manifest& about, const std::string& text);
  // "spec.stopPolicy is not carried over: `why`"
  void drop(const Manifest& about, const std::string& path, const std::string& why);
  // The same for each field of the map at `path` that is none of those `read`.
  void drop_others(const Manifest& about, const Value& map, const std::string& path,
                   const std::vector<std::string>& read);

  std::vector<std::string> lines() const;

 private:
  struct Entry {
    std::string text;
    std::vector<const Manifest*> objects;
  };

  Entry& entry(const std::string& text);

  std::vector<Entry> entries_;
  std::map<std::string, std::size_t> indexes_;  // by text
};

}  // namespace allot::importers
