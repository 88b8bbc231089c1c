#include "kube/dra/cel/lexer.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>

namespace allot::kube::cel {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool is_quote(char letter) { return letter == '"' || letter == '\''; }
bool is_word_letter(char letter) {
  return letter == '_' || std::isalnum(static_cast<unsigned char>(letter)) != 0;
}

void append_utf8(std::string& text, std::uint32_t point) {
  if (point < 0x80) {
    text += static_cast<char>(point);
    return;
  }
  unsigned more = 1;
  if (point >= 0x800) ++more;
  if (point >= 0x10000) ++more;
  text += static_cast<char>((0xFF80U >> more) | (point >> (6 * more)));
  while (more-- > 0) text += static_cast<char>(0x80U | ((point >> (6 * more)) & 0x3FU));
}

class Lexer {
 public:
  explicit Lexer(std::string_view text) : rest_(text) {}

  Token next() {
    skip_blanks();
    if (rest_.empty()) return {};
    if (is_digit(at(0)) || (at(0) == '.' && is_digit(at(1)))) return literal(number());
    if (is_quote(at(0))) return literal(string(false));
    return is_word_letter(at(0)) ? word() : symbol();
  }

 private:
  static Token literal(Value value) { return {Token::Kind::Literal, "", std::move(value)}; }

  char at(std::size_t offset) const { return offset < rest_.size() ? rest_[offset] : '\0'; }

  std::string_view take(std::size_t length) {
    const std::string_view taken = rest_.substr(0, length);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  void skip_blanks() {
    take(rest_.find_first_not_of(" \t\r\n\f"));
    while (rest_.starts_with("//")) {
      take(rest_.find('\n'));
      take(rest_.find_first_not_of(" \t\r\n\f"));
    }
  }

  Token word() {
    std::size_t length = 0;
    while (is_word_letter(at(length))) ++length;
    const std::string name(take(length));
    if (is_quote(at(0)) && (name == "r" || name == "R")) return literal(string(true));
    if (is_quote(at(0)) && name != "in") throw Unsupported("a bytes literal");
    if (name == "true" || name == "false") return literal(Value::of_bool(name == "true"));
    if (name == "null") return literal({});
    return {name == "in" ? Token::Kind::Symbol : Token::Kind::Name, name};
  }

  Token symbol() {
    for (const std::string_view pair : {"==", "!=", "<=", ">=", "&&", "||"}) {
      if (rest_.starts_with(pair)) return {Token::Kind::Symbol, std::string(take(2))};
    }
    if (at(0) == '{') throw Unsupported("a map literal");
    if (at(0) == '`') throw Unsupported("a name in backquotes");
    return {Token::Kind::Symbol, std::string(take(1))};
  }

  Value number() {
    const bool hexadecimal = rest_.starts_with("0x");
    if (hexadecimal) take(2);
    const std::size_t digits = std::min(rest_.find_first_not_of("0123456789"), rest_.size());
    const bool real = !hexadecimal && ((at(digits) == '.' && is_digit(at(digits + 1))) ||
                                       at(digits) == 'e' || at(digits) == 'E');
    Value value{.type = real ? Value::Type::Double : Value::Type::Int};
    const int base = hexadecimal ? 16 : 10;
    const auto [end, error] = real ? std::from_chars(rest_.begin(), rest_.end(), value.real)
                                   : std::from_chars(rest_.begin(), rest_.end(), value.whole, base);
    take(static_cast<std::size_t>(end - rest_.begin()));
    if (at(0) == 'u' || at(0) == 'U') throw Unsupported("an unsigned number");
    if (error != std::errc{}) throw Error("a number is out of range");
    return value;
  }

  Value string(bool raw) {
    const std::string quotes(at(1) == at(0) && at(2) == at(0) ? 3 : 1, at(0));
    take(quotes.size());
    std::string text;
    while (!rest_.starts_with(quotes)) {
      if (rest_.empty()) throw Error("a string has no end");
      const char letter = take(1)[0];
      if (letter == '\\' && !raw) {
        append_utf8(text, escaped());
      } else {
        text += letter;
      }
    }
    take(quotes.size());
    return Value::of_string(std::move(text));
  }

  std::uint32_t escaped() {
    if (is_digit(at(0))) return code_point(3, 8);
    const char letter = at(0);
    take(1);
    if (letter == 'x' || letter == 'X') return code_point(2, 16);
    if (letter == 'u') return code_point(4, 16);
    if (letter == 'U') return code_point(8, 16);
    const std::size_t index = std::string_view("abfnrtv\\?\"'`").find(letter);
    if (index == nowhere) throw Error("a string has an unknown escape");
    return static_cast<unsigned char>(std::string_view("\a\b\f\n\r\t\v\\?\"'`")[index]);
  }

  std::uint32_t code_point(std::size_t length, int base) {
    const std::string_view digits = take(length);
    std::uint32_t point = 0;
    const char* end = std::from_chars(digits.begin(), digits.end(), point, base).ptr;
    if (digits.size() != length || end != digits.end() || point > 0x10FFFF)
      throw Error("a string has a malformed escape");
    return point;
  }

  std::string_view rest_;
};

}  // namespace

std::vector<Token> tokens_of(std::string_view text) {
  Lexer lexer(text);
  std::vector<Token> tokens{lexer.next()};
  while (tokens.back().kind != Token::Kind::End) tokens.push_back(lexer.next());
  return tokens;
}

}  // namespace allot::kube::cel
