#pragma once

#include <string>
#include <vector>

#include "kube/base/field.hpp"

namespace allot::kube {

// One test of a label.
struct Requirement {
  std::string key;
  std::string op;  // In, NotIn, Exists, DoesNotExist, Gt or Lt
  std::vector<std::string> values;

  auto operator<=>(const Requirement&) const = default;
  // `value` is null if the label is absent.
  bool accepts(const std::string* value) const;
  // As kubectl writes it: "zone in (a,b)".
  std::string words() const;
};

struct LabelSelector {
  std::vector<Requirement> requirements;
  bool absent = true;  // it then matches nothing, while an empty one matches everything

  auto operator<=>(const LabelSelector&) const = default;
  bool matches(const Labels& labels) const;
  std::string words() const;
};

// A node passes if it meets all of any one term. One without terms is no constraint.
struct NodeSelector {
  struct Term {
    std::vector<Requirement> labels;
    std::vector<Requirement> names;  // matchFields, which can test only the node's name

    auto operator<=>(const Term&) const = default;
    bool matches(const std::string& name, const Labels& node_labels) const;
  };

  std::vector<Term> terms;

  auto operator<=>(const NodeSelector&) const = default;
  bool matches(const std::string& name, const Labels& labels) const;
  std::string words() const;
};

// Only the node of this name.
NodeSelector only_node(const std::string& name);

LabelSelector read_label_selector(Field selector);
NodeSelector::Term read_node_term(Field term);
NodeSelector read_node_selector(Field selector);

}  // namespace allot::kube
