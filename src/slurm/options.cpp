#include "slurm/options.hpp"

#include <fmt/format.h>
#include <getopt.h>

#include <algorithm>

#include "os/spawning.hpp"
#include "spec/limits.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot::slurm {
namespace {

using Words = std::vector<std::string>;

constexpr int first_code = 256;

// Slurm reads its options with getopt_long, so the same abbreviations work here.
struct Grammar {
  explicit Grammar(const std::vector<Option>& known) {
    for (const Option& one : known) {
      const int takes = static_cast<int>(one.takes);  // as getopt numbers them
      names.push_back({one.name, takes, nullptr, first_code + static_cast<int>(names.size())});
      if (one.letter != 0)
        letters += one.letter + std::string(static_cast<std::size_t>(takes), ':');
    }
    names.emplace_back();
  }

  std::string letters = "+:";
  std::vector<option> names;
};

[[noreturn]] void refuse_word(const std::vector<Option>& known, const std::string& word,
                              bool lacks_value, const Origin& origin) {
  const bool is_long = word.starts_with("--");
  const std::string typed =
      is_long ? word.substr(0, word.find('=')) : std::string{'-', static_cast<char>(optopt)};
  const std::string start = origin.prefix() + printable(typed);
  if (lacks_value) throw InputError(start + " needs a value");
  if (!is_long) throw InputError(start + " is not an option that allot knows");
  if (optopt != 0) throw InputError(start + " takes no value");
  Words names;
  for (const Option& one : known) names.push_back(std::string("--") + one.name);
  throw InputError(fmt::format("{} is not an option that allot knows; did you mean {}?", start,
                               nearest(typed, names)));
}

}  // namespace

Words Options::read(const std::vector<Option>& known, Words words, const Origin& origin) {
  const Grammar grammar(known);
  words.insert(words.begin(), "slurm");
  const std::vector<char*> arguments = pointers_to(words);
  optind = 0;
  while (true) {
    const auto at = static_cast<std::size_t>(std::max(optind, 1));
    const int code = getopt_long(static_cast<int>(words.size()), arguments.data(),
                                 grammar.letters.c_str(), grammar.names.data(), nullptr);
    if (code < 0) return {words.begin() + optind, words.end()};
    if (code == '?' || code == ':') refuse_word(known, words.at(at), code == ':', origin);
    take(code >= first_code ? known.at(static_cast<std::size_t>(code - first_code))
                            : *std::ranges::find(known, code, &Option::letter),
         optarg, origin);
  }
}

Words Options::read_all(const std::vector<Option>& known, Words words) {
  Words operands;
  while (!(words = read(known, std::move(words))).empty()) {
    operands.push_back(words.front());
    words.erase(words.begin());
  }
  return operands;
}

void Options::take(const Option& option, const char* value, const Origin& origin) {
  const std::string flag = std::string("--") + option.name;
  if (option.fate == Option::Fate::refused)
    throw InputError(
        fmt::format("{}{} cannot be honoured: {}", origin.prefix(), flag, option.remark));
  if (option.fate == Option::Fate::noted) {
    ignored_[option.name] =
        fmt::format("{}{} has no effect: {}", origin.prefix(), flag, option.remark);
    return;
  }
  // Each of these replaces the others.
  if (flag == "--mem" || flag.starts_with("--mem-per-")) {
    for (const char* name : {"mem", "mem-per-cpu", "mem-per-gpu"}) given_.erase(name);
  }
  given_[option.name] = {Value::Kind::text, flag, value ? value : "", {}, origin};
}

const Value* Options::find(const std::string& name) const {
  const auto found = given_.find(name);
  return found == given_.end() ? nullptr : &found->second;
}

std::string Options::text(const std::string& name, const std::string& otherwise) const {
  return has(name) ? given_.at(name).text : otherwise;
}

std::int64_t Options::count(const std::string& name, std::int64_t otherwise,
                            std::int64_t least) const {
  return has(name) ? read_integer(given_.at(name), least, limits::count) : otherwise;
}

Words Options::notes() const {
  Words all;
  for (const auto& [name, sentence] : ignored_) all.push_back(sentence);
  return all;
}

}  // namespace allot::slurm
