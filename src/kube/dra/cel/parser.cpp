#include "kube/dra/cel/parser.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <utility>

#include "kube/dra/cel/lexer.hpp"

namespace allot::kube::cel {
namespace {

using Op = Node::Op;

constexpr std::size_t longest_text = 10'240;  // as in Kubernetes
// Parsing and evaluation both recurse.
constexpr int deepest = 100;

// Binary operators that are functions, the loosest first.
constexpr std::array<std::array<std::string_view, 7>, 3> levels{{
    {"==", "!=", "<", "<=", ">", ">=", "in"},
    {"+", "-"},
    {"*", "/", "%"},
}};

constexpr std::array<std::pair<std::string_view, Op>, 5> loops{{{"all", Op::All},
                                                                {"exists", Op::Exists},
                                                                {"exists_one", Op::ExistsOne},
                                                                {"filter", Op::Filter},
                                                                {"map", Op::Map}}};

void check_depth(int depth) {
  if (depth > deepest) throw Unsupported("nesting deeper than " + std::to_string(deepest));
}

Node join(Op op, std::vector<Node> operands) {
  Node node{op, std::move(operands)};
  for (const Node& operand : node.operands) node.height = std::max(node.height, operand.height + 1);
  check_depth(node.height);
  return node;
}

template <class... Nodes>
std::vector<Node> list_of(Nodes... nodes) {
  std::vector<Node> list;
  (list.push_back(std::move(nodes)), ...);
  return list;
}

Node call(const std::string& name, std::vector<Node> arguments) {
  const std::size_t arity = arguments.size();
  if (name == "has" && arity == 1 && arguments[0].op == Op::Member)
    return join(Op::Has, std::move(arguments[0].operands));
  if (name == "orValue" && arity == 2) return join(Op::OrValue, std::move(arguments));
  if (name == "matches" && arity == 2) {
    Node node = join(Op::Matches, std::move(arguments));
    const Node& pattern = node.operands[1];
    if (pattern.op == Op::Literal)
      node.pattern = compile_pattern(pattern.value.as(Value::Type::String).text);
    return node;
  }
  Node node = join(Op::Call, std::move(arguments));
  node.function = find_function(name, arity);
  if (node.function != nullptr) return node;
  const bool known = find_function(name, 1) != nullptr || find_function(name, 2) != nullptr;
  throw Unsupported(name + (known ? "() with these arguments" : "()"));
}

class Parser {
 public:
  explicit Parser(std::string_view text) : tokens_(tokens_of(text)) {}

  Node whole() {
    Node node = expression();
    if (next().kind != Token::Kind::End) throw surprise();
    return node;
  }

 private:
  const Token& next() const { return tokens_[at_]; }

  Error surprise() const {
    if (next().kind == Token::Kind::End) return Error{"the expression ends too soon"};
    return Error{"unexpected " + (next().text.empty() ? "literal" : '"' + next().text + '"')};
  }

  bool accept(std::string_view symbol) {
    if (next().kind != Token::Kind::Symbol || next().text != symbol) return false;
    ++at_;
    return true;
  }

  void expect(std::string_view symbol) {
    if (!accept(symbol)) throw surprise();
  }

  std::string name() {
    if (next().kind != Token::Kind::Name) throw surprise();
    return tokens_[at_++].text;
  }

  Node expression() {
    check_depth(++depth_);
    Node node = series(Op::Or);
    if (accept("?")) {
      Node then = series(Op::Or);
      expect(":");
      node = join(Op::Choice, list_of(std::move(node), std::move(then), expression()));
    }
    --depth_;
    return node;
  }

  // One node however long it is, so that a generated list of alternatives is not deep.
  Node series(Op op) {
    std::vector<Node> operands;
    do {
      operands.push_back(op == Op::Or ? series(Op::And) : binary(0));
    } while (accept(op == Op::Or ? "||" : "&&"));
    return operands.size() == 1 ? std::move(operands[0]) : join(op, std::move(operands));
  }

  Node binary(std::size_t level) {
    if (level == levels.size()) return unary();
    Node node = binary(level + 1);
    while (next().kind == Token::Kind::Symbol &&
           std::ranges::count(levels.at(level), next().text) > 0) {
      const std::string symbol = tokens_[at_++].text;
      node = call(symbol, list_of(std::move(node), binary(level + 1)));
    }
    return node;
  }

  Node unary() {
    std::vector<std::string> signs;
    while (accept("!") || accept("-")) signs.push_back(tokens_[at_ - 1].text);
    Node node = members();
    for (; !signs.empty(); signs.pop_back()) node = call(signs.back(), list_of(std::move(node)));
    return node;
  }

  Node members() {
    Node node = primary();
    while (true) {
      const bool indexed = accept("[");
      if (!indexed && !accept(".")) return node;
      const Op op = accept("?") ? Op::Maybe : Op::Member;
      Node key = indexed ? expression() : Node{.value = Value::of_string(name())};
      if (indexed) expect("]");
      if (!indexed && accept("(")) {
        node = method(key.value.text, std::move(node));
      } else {
        node = join(op, list_of(std::move(node), std::move(key)));
      }
    }
  }

  Node method(const std::string& called, Node receiver) {
    for (const auto& [macro, op] : loops) {
      if (called != macro) continue;
      const std::string variable = name();
      expect(",");
      // The forms with two variables, and `map` with a filter.
      const bool second_variable = next().kind == Token::Kind::Name && tokens_[at_ + 1].text == ",";
      Node body = second_variable ? Node{} : within(variable);
      if (second_variable || accept(",")) throw Unsupported(called + "() with three arguments");
      expect(")");
      return join(op, list_of(std::move(receiver), std::move(body)));
    }
    return call(called, until(")", list_of(std::move(receiver))));
  }

  Node primary() {
    if (next().kind == Token::Kind::Literal) return {.value = tokens_[at_++].value};
    if (accept("[")) return join(Op::List, until("]", {}));
    if (accept("(")) {
      Node node = expression();
      expect(")");
      return node;
    }
    const std::string word = name();
    if (accept("(")) return call(word, until(")", {}));
    for (std::size_t slot = scope_.size(); slot-- > 0;) {
      if (scope_[slot] == word) return {.op = Op::Variable, .slot = slot};
    }
    const std::string qualified = accept(".") ? word + "." + name() : word;
    if (qualified != "cel.bind") throw Unsupported(qualified);
    return binding();
  }

  Node binding() {
    expect("(");
    const std::string variable = name();
    expect(",");
    Node value = expression();
    expect(",");
    Node body = within(variable);
    expect(")");
    return join(Op::Bind, list_of(std::move(value), std::move(body)));
  }

  Node within(const std::string& variable) {
    scope_.push_back(variable);
    Node body = expression();
    scope_.pop_back();
    return body;
  }

  std::vector<Node> until(std::string_view closer, std::vector<Node> items) {
    while (!accept(closer)) {
      items.push_back(expression());
      if (accept(",")) continue;
      expect(closer);
      break;
    }
    return items;
  }

  std::vector<Token> tokens_;
  std::size_t at_ = 0;
  int depth_ = 0;
  std::vector<std::string> scope_{"device"};
};

}  // namespace

Node parse(std::string_view expression) {
  if (expression.size() > longest_text) throw Unsupported("an expression of over 10 KiB");
  return Parser(expression).whole();
}

std::shared_ptr<const re2::RE2> compile_pattern(const std::string& pattern) {
  RE2::Options options;
  options.set_log_errors(false);
  options.set_max_mem(std::int64_t{256} * 1024);
  auto compiled = std::make_shared<const RE2>(pattern, options);
  if (!compiled->ok()) throw Error("bad pattern: " + compiled->error());
  return compiled;
}

}  // namespace allot::kube::cel
