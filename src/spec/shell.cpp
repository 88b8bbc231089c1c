#include "spec/shell.hpp"

#include <algorithm>
#include <utility>

#include "spec/text.hpp"

namespace allot {
namespace {

bool names_a_shell(const std::string& word) {
  static const std::vector<std::string> shells = split("sh bash dash ksh zsh", " ");
  return std::ranges::count(shells, word.substr(word.rfind('/') + 1)) > 0;
}

bool is_one_of(char letter, std::string_view letters) {
  return letters.find(letter) != std::string_view::npos;
}

// Keeps track of what is open at each point of a script.
class ScriptReader {
 public:
  Quoting quoting() const {
    switch (open_.back()) {
      case Part::single:
        return Quoting::single;
      case Part::escaping:
        return Quoting::escaping;
      case Part::twice:
      case Part::arithmetic:
      case Part::document:
        return Quoting::expanding;
      case Part::verbatim:
        return Quoting::verbatim;
      case Part::comment:
        return Quoting::comment;
      default:
        return Quoting::none;
    }
  }

  // Reads the next token of `rest`, which follows the byte `before`, and returns its length.
  std::size_t read(std::string_view rest, char before) {
    const Part part = open_.back();
    if (before == '\n' && (part == Part::document || part == Part::verbatim)) {
      if (const std::size_t length = read_last_line(rest); length > 0) return length;
    }
    if (part == Part::verbatim) return 1;
    if (rest[0] == '\\' && part != Part::single && part != Part::comment) return 2;
    if (rest[0] == closer_of(part)) {
      open_.pop_back();
      return part == Part::comment ? 0 : 1;
    }
    if (part == Part::single || part == Part::escaping || part == Part::comment) return 1;
    if (rest.starts_with("$(")) return 1 + open_bracket(rest.substr(1), false);
    if (rest[0] == '`') return open(Part::backticks, 1);
    if (part == Part::arithmetic) return rest[0] == '(' ? open_bracket(rest, true) : 1;
    return quoting() == Quoting::none ? read_in_command(rest, before) : 1;
  }

 private:
  enum class Part : std::uint8_t {
    script,
    brackets,
    backticks,
    arithmetic,
    single,
    escaping,
    twice,
    comment,
    document,
    verbatim
  };
  struct Document {
    std::string delimiter;
    bool indented = false;
    bool quoted = false;
  };

  static int closer_of(Part part) {
    switch (part) {
      case Part::brackets:
      case Part::arithmetic:
        return ')';
      case Part::backticks:
        return '`';
      case Part::single:
      case Part::escaping:
        return '\'';
      case Part::twice:
        return '"';
      case Part::comment:
        return '\n';
      default:
        return 256;  // no byte
    }
  }

  std::size_t open(Part part, std::size_t length) {
    open_.push_back(part);
    return length;
  }

  std::size_t open_bracket(std::string_view rest, bool in_arithmetic) {
    return open(in_arithmetic || rest.starts_with("((") ? Part::arithmetic : Part::brackets, 1);
  }

  std::size_t read_in_command(std::string_view rest, char before) {
    if (rest[0] == '(') return open_bracket(rest, false);
    if (rest.starts_with("$'")) return open(Part::escaping, 2);
    if (rest[0] == '\'') return open(Part::single, 1);
    if (rest[0] == '"') return open(Part::twice, 1);
    if (rest[0] == '#' && is_one_of(before, " \t\n;&|(")) return open(Part::comment, 1);
    if (rest.starts_with("<<<")) return 3;
    if (rest.starts_with("<<")) return read_delimiter(rest);
    // The bodies follow in the order of their delimiters.
    for (; rest[0] == '\n' && !announced_.empty(); announced_.pop_back()) {
      open_.push_back(announced_.back().quoted ? Part::verbatim : Part::document);
      documents_.push_back(std::move(announced_.back()));
    }
    return 1;
  }

  std::size_t read_delimiter(std::string_view rest) {
    Document& document = announced_.emplace_back();
    document.indented = rest.starts_with("<<-");
    std::size_t at = rest.find_first_not_of(" \t", document.indented ? 3 : 2);
    for (bool within_quotes = false; at < rest.size(); ++at) {
      if (!within_quotes && is_one_of(rest[at], " \t\n;&|<>()")) return at;
      if (is_one_of(rest[at], "'\"")) within_quotes = !within_quotes;
      if (is_one_of(rest[at], "'\"\\")) {
        document.quoted = true;
      } else {
        document.delimiter += rest[at];
      }
    }
    return rest.size();
  }

  // Zero if the line does not end the here-document.
  std::size_t read_last_line(std::string_view rest) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    const std::size_t tabs = documents_.back().indented ? line.find_first_not_of('\t') : 0;
    if (line.substr(std::min(tabs, line.size())) != documents_.back().delimiter) return 0;
    documents_.pop_back();
    open_.pop_back();
    return line.size() + 1;
  }

  std::vector<Part> open_{Part::script};
  std::vector<Document> announced_;  // on the line that is being read
  std::vector<Document> documents_;  // those among `open_`
};

}  // namespace

std::vector<bool> scripts_in(const std::vector<std::string>& command) {
  std::vector<bool> scripts(command.size());
  bool in_options = false;
  bool has_c = false;
  for (std::size_t at = 0; at < command.size(); ++at) {
    const std::string& word = command[at];
    if (!in_options || (!word.starts_with('-') && !word.starts_with('+'))) {
      scripts[at] = std::exchange(has_c, false);
      in_options = !scripts[at] && names_a_shell(word);
    } else if (word == "--rcfile" || word == "--init-file") {
      ++at;
    } else if (!word.starts_with("--")) {
      has_c |= word.find('c') != std::string::npos;
      if (word.find_first_of("oO") != std::string::npos) ++at;
    }
  }
  return scripts;
}

std::vector<Quoting> quoting_in(std::string_view script) {
  std::vector<Quoting> all;
  ScriptReader reader;
  while (all.size() < script.size()) {
    const std::size_t at = all.size();
    const Quoting quoting = reader.quoting();
    const std::size_t length = reader.read(script.substr(at), at == 0 ? '\n' : script[at - 1]);
    all.resize(std::min(at + length, script.size()), quoting);
  }
  return all;
}

std::string shell_reference(const std::string& variable, Quoting quoting) {
  std::string bare = "${" + variable + "}";
  if (quoting == Quoting::expanding) return bare;
  if (quoting == Quoting::single) return "'\"" + bare + "\"'";
  return quoting == Quoting::escaping ? "'\"" + bare + "\"$'" : "\"" + bare + "\"";
}

}  // namespace allot
