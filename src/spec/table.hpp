#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "spec/value.hpp"

namespace allot {

enum class Column { unknown, text, number };
using ColumnKinds = std::function<Column(std::string_view name)>;

// A CSV file as people and spreadsheets save it: with commas, semicolons or tabs, a title above
// the header, empty rows and columns, headers in any case, and decimal commas.
class Table {
 public:
  // The header is the row near the top that names the most columns known to `kinds`.
  Table(const std::string& text, const std::string& file, const ColumnKinds& kinds);

  // A map with an empty value for each column, in the style of keys: "Time Limit" is `time_limit`.
  const Value& header() const { return header_; }
  // The names of the same columns, as they were written.
  const std::vector<std::string>& titles() const { return titles_; }
  char delimiter() const { return delimiter_; }
  std::size_t size() const { return rows_.size(); }
  // A map from column to cell, without the empty cells.
  Value row(std::size_t index) const;

  struct Row {
    int line = 0;
    std::vector<std::string> cells;
    bool has_separator = false;
  };

 private:
  void read_header(const Row& row);
  void check_row(const Row& row, const ColumnKinds& kinds) const;
  void settle_decimal_marks(const ColumnKinds& kinds);

  Value header_;
  std::vector<std::string> titles_;
  char delimiter_;
  std::vector<std::string> columns_;  // empty where the header's cell is
  std::vector<Row> rows_;
};

}  // namespace allot
