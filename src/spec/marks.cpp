#include "spec/marks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "spec/job.hpp"
#include "spec/shell.hpp"
#include "spec/text.hpp"

namespace allot {
namespace {

constexpr const char* index_variable = "ALLOT_ARRAY_INDEX";

// {batch-size} and {Batch Size} are the same mark.
std::string mark_for(std::string_view name) {
  std::string mark = lower(name);
  std::ranges::replace_if(mark, [](char letter) { return letter == ' ' || letter == '-'; }, '_');
  return mark;
}

bool is_plain_word(const std::string& text) {
  return !text.empty() && std::ranges::all_of(text, [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_-+.,/:=@%").find(static_cast<char>(letter)) != std::string_view::npos;
  });
}

bool has_unknown_mark(std::string_view text) {
  const std::string lowered = lower(text);
  for (std::size_t at = 0; (at = lowered.find('{', at)) != std::string::npos; ++at) {
    if (lowered.compare(at, 7, "{array}") != 0 || (at > 0 && lowered[at - 1] == '$')) return true;
  }
  return false;
}

}  // namespace

Marks::Marks(const Params* params) : params_(params), columns_{{"index", of_index}} {
  for (std::size_t column = 0; params != nullptr && column < params->columns.size(); ++column)
    columns_[mark_for(params->columns[column])] = column;
}

std::optional<std::size_t> Marks::find(std::string_view name) const {
  const auto found = columns_.find(mark_for(name));
  return found == columns_.end() ? std::nullopt : std::optional(found->second);
}

std::string Marks::variable(std::size_t mark) const {
  return mark == of_index ? index_variable : params_->columns[mark];
}

std::string Marks::value(std::size_t mark, std::int64_t index) const {
  if (mark == of_index) return std::to_string(index);
  return params_->rows.at(static_cast<std::size_t>(index))[mark];
}

std::vector<std::string> Marks::variables(std::int64_t index) const {
  std::vector<std::string> all;
  for (const auto& [name, mark] : columns_) {
    if (variable(mark) != index_variable) all.push_back(variable(mark) + "=" + value(mark, index));
  }
  all.push_back(fmt::format("{}={}", index_variable, index));
  return all;
}

Pattern::Pattern(std::string_view text, const Marks& marks)
    : marks_(&marks), text_(text), rest_(text) {
  for (std::size_t from = 0, close = 0;
       (close = rest_.find('}', from)) != std::string_view::npos;) {
    const std::string_view part = rest_.substr(from, close - from);
    const std::size_t open = part.rfind('{');
    const bool is_mark = open != std::string_view::npos && (open == 0 || part[open - 1] != '$');
    if (const auto mark = is_mark ? marks.find(part.substr(open + 1)) : std::nullopt) {
      pieces_.push_back(
          {rest_.substr(0, from + open), *mark, text.size() - rest_.size() + from + open});
      rest_.remove_prefix(close + 1);
      from = 0;
    } else {
      from = close + 1;
    }
  }
}

bool Pattern::has_columns() const {
  return std::ranges::count(pieces_, Marks::of_index, &Piece::mark) < std::ssize(pieces_);
}

bool Pattern::has_unknown_marks() const {
  return has_unknown_mark(rest_) || std::ranges::any_of(pieces_, has_unknown_mark, &Piece::before);
}

std::string Pattern::filled(std::int64_t index, bool for_shell) const {
  std::string result;
  const std::vector<Quoting> quoting = quoting_in(for_shell && has_columns() ? text_ : "");
  for (const auto& [before, mark, place] : pieces_) {
    result += before;
    const std::string value = marks_->value(mark, index);
    result += for_shell && !is_plain_word(value)
                  ? shell_reference(marks_->variable(mark), quoting[place])
                  : value;
  }
  return result.append(rest_);
}

void check_scripts(const Value& given, const JobSpec& job) {
  const Marks marks(job.params.get());
  const std::vector<bool> scripts = scripts_in(job.command);
  std::set<std::size_t> columns;  // that stand where no variable can
  for (std::size_t word = 0; word < scripts.size(); ++word) {
    if (!scripts[word]) continue;
    const std::vector<Quoting> quoting = quoting_in(job.command[word]);
    const Pattern pattern(job.command[word], marks);
    for (const Pattern::Piece& piece : pattern.pieces()) {
      if (quoting[piece.place] == Quoting::verbatim) columns.insert(piece.mark);
    }
  }
  columns.erase(Marks::of_index);
  for (const std::size_t column : columns) {
    for (const std::vector<std::string>& row : job.params->rows) {
      if (is_plain_word(row[column])) continue;
      given.fail_at("command",
                    fmt::format("has {{{0}}} in a here-document with a quoted delimiter, where the "
                                "cell {1} cannot be filled in safely; read the variable {0} there, "
                                "or take the quotes off the delimiter",
                                marks.variable(column), in_quotes(row[column])));
    }
  }
}

std::size_t filled_bytes(const JobSpec& job) {
  if (!job.params) return 0;
  // A shell may be given the column's name in place of the cell.
  std::vector<std::size_t> longest(job.params->columns.size());
  std::ranges::transform(job.params->columns, longest.begin(), &std::string::size);
  for (const std::vector<std::string>& row : job.params->rows) {
    for (std::size_t column = 0; column < row.size(); ++column)
      longest[column] = std::max(longest[column], row[column].size());
  }
  const Marks marks(job.params.get());
  std::size_t bytes = 0;
  const auto add = [&](const std::string& text) {
    const Pattern pattern(text, marks);
    for (const Pattern::Piece& piece : pattern.pieces())
      bytes += piece.mark == Marks::of_index ? 0 : longest[piece.mark];
  };
  std::ranges::for_each(job.command, add);
  add(job.output);
  return bytes;
}

}  // namespace allot
