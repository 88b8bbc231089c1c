#include "spec/people.hpp"

#include <algorithm>

#include "spec/readers.hpp"
#include "spec/text.hpp"

namespace allot {
namespace {

std::string some_of(const std::string& noun, const std::vector<std::string>& names) {
  return noun + (names.size() > 1 ? "s " : " ") + printable(join_at_most(names, 8));
}

std::vector<std::string> names_at(const Value& map, const char* key) {
  const Value* list = stated(map, key);
  return list ? read_names(*list) : std::vector<std::string>{};
}

}  // namespace

std::string Person::words() const {
  return (is_namespace ? "namespace " : "user ") + in_quotes(name);
}

bool People::include(const Person& person) const {
  const auto is_them = [&](const std::string& user) {
    return user == person.name || user == person.uid;
  };
  return std::ranges::any_of(users, is_them) || std::ranges::any_of(namespaces, is_them) ||
         std::ranges::any_of(groups, person.in_group);
}

std::string People::describe() const {
  std::vector<std::string> parts;
  if (!users.empty()) parts.push_back(some_of("user", users));
  if (!groups.empty()) parts.push_back(some_of("group", groups));
  if (!namespaces.empty()) parts.push_back(some_of("namespace", namespaces));
  return join(parts, " and ");
}

People read_people(const Value& map) {
  return {names_at(map, "users"), names_at(map, "groups"), names_at(map, "namespaces")};
}

}  // namespace allot
