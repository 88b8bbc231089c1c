#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "spec/array.hpp"

namespace allot {

// The {name} marks that an array's tasks fill in: {index}, and one for each column of its `params`.
class Marks {
 public:
  static constexpr std::size_t of_index = SIZE_MAX;

  // `params` may be null, and must outlive this.
  explicit Marks(const Params* params);

  // Its column, or `of_index`.
  std::optional<std::size_t> find(std::string_view name) const;
  std::string variable(std::size_t mark) const;
  std::string value(std::size_t mark, std::int64_t index) const;
  // NAME=value, of one task.
  std::vector<std::string> variables(std::int64_t index) const;

 private:
  const Params* params_;
  std::map<std::string, std::size_t> columns_;
};

// A text, split at its marks. Both arguments must outlive it.
class Pattern {
 public:
  struct Piece {
    std::string_view before;
    std::size_t mark = 0;
    std::size_t place = 0;  // of the mark in the whole text
  };

  Pattern(std::string_view text, const Marks& marks);

  const std::vector<Piece>& pieces() const { return pieces_; }
  bool has_columns() const;
  // Other than {array}, which the server fills in.
  bool has_unknown_marks() const;
  // A shell is given what it could misread only as a variable.
  std::string filled(std::int64_t index, bool for_shell = false) const;

 private:
  const Marks* marks_;
  std::vector<Piece> pieces_;
  std::string_view text_;
  std::string_view rest_;
};

// Throws InputError if a shell could be given a cell neither as it is nor as a variable.
void check_scripts(const Value& given, const JobSpec& job);

// At most how much the cells of `params` add to one task's command and output.
std::size_t filled_bytes(const JobSpec& job);

}  // namespace allot
