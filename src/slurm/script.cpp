#include "slurm/script.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <utility>

#include "spec/text.hpp"

namespace allot::slurm {
namespace {

constexpr std::string_view directive_mark = "#SBATCH";
// A script travels as one variable, and Linux takes none of more than 128 KiB.
constexpr std::size_t most_bytes = std::size_t{127} << 10;

// Quotes and backslashes hold words together, and # begins a comment. Nothing is expanded.
std::vector<std::string> words_in(std::string_view line, const Origin& origin) {
  std::vector<std::string> words;
  bool in_word = false;
  char quote = 0;
  for (std::size_t at = 0; at < line.size() && (quote != 0 || line[at] != '#'); ++at) {
    const char letter = line[at];
    if (quote == 0 && (letter == ' ' || letter == '\t')) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    if (letter == '\\' && at + 1 < line.size()) {
      words.back() += line[++at];
    } else if (quote == 0 && (letter == '"' || letter == '\'')) {
      quote = letter;
    } else if (letter == quote) {
      quote = 0;
    } else {
      words.back() += letter;
    }
  }
  if (quote != 0) throw InputError(origin.prefix() + "a quote is not closed");
  return words;
}

std::string replaced(std::string_view text, const RE2& from, const char* to) {
  std::string result(text);
  RE2::GlobalReplace(&result, from, to);
  return result;
}

void read_directive(std::string_view line, const Origin& origin, Options& options) {
  // A line that was copied from a page may have no-break spaces.
  const std::vector<std::string> rest =
      options.read(sbatch_options(), words_in(replaced(line, "\u00a0", " "), origin), origin);
  if (rest.empty()) return;
  if (rest[0] == "hetjob" || rest[0] == "packjob")
    throw InputError(origin.prefix() + "hetjob cannot be honoured: a job has one component");
  throw InputError(
      fmt::format("{}{} is not an option; a comment begins with #, and a value with "
                  "spaces needs quotes",
                  origin.prefix(), in_quotes(rest[0])));
}

}  // namespace

bool is_script(std::string_view text) {
  return text.starts_with(directive_mark) ||
         text.find(fmt::format("\n{}", directive_mark)) != std::string_view::npos ||
         text.find(fmt::format("\r{}", directive_mark)) != std::string_view::npos;
}

Script read_script(std::string_view text, const std::string& file) {
  Origin origin{std::make_shared<std::string>(printable(file))};
  if (trim(text).empty()) throw InputError(origin.prefix() + "the script is empty");
  if (text.size() > most_bytes) {
    throw InputError(fmt::format("{}the script is above the limit of {} KiB", origin.prefix(),
                                 most_bytes >> 10));
  }
  Script script{replaced(text, "\r\n", "\n")};
  if (script.text.find('\n') == std::string::npos) std::ranges::replace(script.text, '\r', '\n');
  bool in_head = true;
  for (std::string_view rest = script.text; !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    ++origin.line;
    const std::string_view content = trim(line);
    if (in_head && line.starts_with(directive_mark)) {
      read_directive(line.substr(directive_mark.size()), origin, script.options);
    } else if (content.starts_with(directive_mark) && script.notes.empty()) {
      script.notes.push_back(fmt::format("{}this directive is ignored, as by Slurm: it {}",
                                         origin.prefix(),
                                         in_head ? "is indented" : "comes after a command"));
    }
    in_head = in_head && (content.empty() || content.starts_with('#'));
  }
  return script;
}

}  // namespace allot::slurm
