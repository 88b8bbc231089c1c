#include "importers/notes.hpp"

#include <algorithm>

#include "spec/text.hpp"

namespace allot::importers {

Notes::Entry& Notes::entry(const std::string& text) {
  const auto [found, added] = indexes_.emplace(text, entries_.size());
  if (added) entries_.push_back({text});
  return entries_[found->second];
}

void Notes::add(const Manifest& about, const std::string& text) {
  std::vector<const Manifest*>& objects = entry(text).objects;
  if (objects.empty() || objects.back() != &about) objects.push_back(&about);
}

void Notes::drop(const Manifest& about, const std::string& path, const std::string& why) {
  add(about, path + " is not carried over: " + why);
}

void Notes::drop_others(const Manifest& about, const Value& map, const std::string& path,
                        const std::vector<std::string>& read) {
  for (const Value& entry : map.as_map()) {
    if (!is_set(entry) || std::ranges::count(read, entry.key) > 0) continue;
    drop(about, (path.empty() ? "" : path + ".") + entry.key, "allot has nothing like it");
  }
}

std::vector<std::string> Notes::lines() const {
  std::vector<std::string> lines;
  for (const auto& [text, objects] : entries_) {
    std::vector<std::string> names;
    const Manifest* last = nullptr;
    for (const Manifest* object : objects) {
      const bool alike = last != nullptr && last->kind == object->kind;
      names.push_back(object->label().substr(alike ? object->kind.size() + 1 : 0));
      last = object;
    }
    std::string line = objects.size() == 1 ? objects[0]->object.origin.prefix() : "";
    if (!names.empty()) line += join(names, ", ") + ": ";
    lines.push_back(line + text);
  }
  return lines;
}

}  // namespace allot::importers
