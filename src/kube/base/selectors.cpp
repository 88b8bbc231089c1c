#include "kube/base/selectors.hpp"

#include <algorithm>
#include <optional>

#include "spec/text.hpp"

namespace allot::kube {
namespace {

std::optional<std::int64_t> whole_number(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  return parse_integer(text);
}

bool all_accept(const std::vector<Requirement>& requirements, const Labels& labels) {
  return std::ranges::all_of(requirements, [&](const Requirement& requirement) {
    const auto found = labels.find(requirement.key);
    return requirement.accepts(found == labels.end() ? nullptr : &found->second);
  });
}

std::vector<Requirement> read_requirements(Field list) {
  std::vector<Requirement> requirements;
  for (const Field item : list.items())
    requirements.push_back({item["key"].text(), item["operator"].text(), item["values"].texts()});
  return requirements;
}

void add_words(const std::vector<Requirement>& requirements, std::string& words) {
  for (const Requirement& requirement : requirements)
    words += (words.empty() ? "" : ",") + requirement.words();
}

}  // namespace

bool Requirement::accepts(const std::string* value) const {
  if (op == "Exists") return value != nullptr;
  if (op == "DoesNotExist") return value == nullptr;
  const bool listed = value != nullptr && std::ranges::count(values, *value) > 0;
  if (op == "In") return listed;
  if (op == "NotIn") return !listed;
  if (value == nullptr || values.size() != 1) return false;
  const std::optional<std::int64_t> has = whole_number(*value);
  const std::optional<std::int64_t> bound = whole_number(values[0]);
  return has && bound && (op == "Gt" ? *has > *bound : op == "Lt" && *has < *bound);
}

std::string Requirement::words() const {
  if (op == "Exists") return key;
  if (op == "DoesNotExist") return "!" + key;
  const std::string list = join(values, ",");
  if (op == "Gt") return key + ">" + list;
  if (op == "Lt") return key + "<" + list;
  if (values.size() == 1) return key + (op == "In" ? "=" : "!=") + list;
  return key + (op == "In" ? " in (" : " notin (") + list + ")";
}

bool LabelSelector::matches(const Labels& labels) const {
  return !absent && all_accept(requirements, labels);
}

std::string LabelSelector::words() const {
  if (absent) return "no pod";
  std::string words;
  add_words(requirements, words);
  return words.empty() ? "any pod" : words;
}

bool NodeSelector::Term::matches(const std::string& name, const Labels& node_labels) const {
  // An empty term matches no node.
  return (!labels.empty() || !names.empty()) && all_accept(labels, node_labels) &&
         std::ranges::all_of(names, [&](const Requirement& test) { return test.accepts(&name); });
}

bool NodeSelector::matches(const std::string& name, const Labels& labels) const {
  return terms.empty() ||
         std::ranges::any_of(terms, [&](const Term& term) { return term.matches(name, labels); });
}

std::string NodeSelector::words() const {
  std::string all;
  for (const Term& term : terms) {
    std::string words;
    add_words(term.labels, words);
    add_words(term.names, words);
    all += (all.empty() ? "" : " or ") + (words.empty() ? "(empty)" : words);
  }
  return all;
}

NodeSelector only_node(const std::string& name) {
  return {{{.names = {{"metadata.name", "In", {name}}}}}};
}

LabelSelector read_label_selector(Field selector) {
  LabelSelector read{read_requirements(selector["matchExpressions"]), !selector.present()};
  for (const auto& [key, value] : selector["matchLabels"].labels())
    read.requirements.push_back({key, "In", {value}});
  return read;
}

NodeSelector::Term read_node_term(Field term) {
  return {read_requirements(term["matchExpressions"]), read_requirements(term["matchFields"])};
}

NodeSelector read_node_selector(Field selector) {
  NodeSelector read;
  for (const Field term : selector["nodeSelectorTerms"].items())
    read.terms.push_back(read_node_term(term));
  return read;
}

}  // namespace allot::kube
