#include "spec/table.hpp"

#include <csv.h>
#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <utility>

#include "spec/limits.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

using Row = Table::Row;

constexpr std::size_t header_search_rows = 30;
constexpr std::size_t most_columns = 1000;
constexpr std::size_t most_cells = 40'000'000;
// With a title, and with headers that are repeated.
constexpr std::size_t most_rows = limits::replay_jobs + 10'000;

// Splits text into rows with libcsv. Rows with nothing in them are dropped.
class Splitter {
 public:
  explicit Splitter(char delimiter) {
    csv_init(&parser_, 0);
    csv_set_delim(&parser_, static_cast<unsigned char>(delimiter));
    csv_set_blk_size(&parser_, 1 << 16);
  }
  Splitter(const Splitter&) = delete;
  Splitter& operator=(const Splitter&) = delete;
  ~Splitter() { csv_free(&parser_); }

  // Stops once it has more than `most` rows, or too many cells.
  std::vector<Row> split(std::string_view text, std::size_t most) {
    // Line by line, so that each row knows where it starts.
    for (int line = 1; !text.empty() && rows_.size() <= most && cells_ <= most_cells; ++line) {
      std::size_t length = std::min(text.find_first_of("\r\n"), text.size() - 1) + 1;
      if (text.substr(length - 1, 2) == "\r\n") ++length;
      if (!in_row_) row_.line = line;
      in_row_ = in_row_ || !trim(text.substr(0, length)).empty();
      if (!feed(text.substr(0, length))) {
        bad_quote_line_ = row_.line;
        return std::move(rows_);
      }
      text.remove_prefix(length);
    }
    csv_set_opts(&parser_, CSV_STRICT | CSV_STRICT_FINI);
    if (csv_fini(&parser_, on_cell, on_row, this) != 0) bad_quote_line_ = row_.line;
    return std::move(rows_);
  }

  int bad_quote_line() const { return bad_quote_line_; }
  std::size_t cells() const { return cells_; }

 private:
  // Strict inside a quoted cell, where a slip would swallow the rows below. Elsewhere a quote is
  // just a character, as in: echo "hi"
  bool feed(std::string_view text) {
    while (!text.empty()) {
      const std::size_t length = std::clamp<std::size_t>(text.find('"'), 1, text.size());
      csv_set_opts(&parser_, parser_.quoted != 0 ? CSV_STRICT : 0);
      if (csv_parse(&parser_, text.data(), length, on_cell, on_row, this) != length) return false;
      text.remove_prefix(length);
    }
    return true;
  }

  static void on_cell(void* bytes, std::size_t size, void* context) {
    std::vector<std::string>& cells = static_cast<Splitter*>(context)->row_.cells;
    const std::string_view cell = trim({static_cast<char*>(bytes), size});
    // Past the limit only a cell with content is kept, and one is enough to refuse the row.
    if (cells.size() < most_columns || (cells.size() == most_columns && !cell.empty()))
      cells.emplace_back(cell);
  }

  static void on_row(int /*terminator*/, void* context) {
    auto& self = *static_cast<Splitter*>(context);
    std::vector<std::string>& cells = self.row_.cells;
    self.row_.has_separator = cells.size() > 1;
    while (!cells.empty() && cells.back().empty()) cells.pop_back();
    // The row gets only the room that it needs, and the next is read into the same.
    if (!cells.empty()) {
      self.rows_.push_back(
          {self.row_.line,
           {std::make_move_iterator(cells.begin()), std::make_move_iterator(cells.end())},
           self.row_.has_separator});
    }
    self.cells_ += cells.size();
    cells.clear();
    self.in_row_ = false;
  }

  csv_parser parser_{};
  std::vector<Row> rows_;
  Row row_;
  std::size_t cells_ = 0;
  bool in_row_ = false;
  int bad_quote_line_ = 0;
};

std::string column_name(std::string_view cell) {
  return join(split(lower(cell.substr(0, limits::name_bytes)), " -_\r\n"), "_");
}

[[noreturn]] void refuse_size(const Origin& origin, std::size_t most, const char* what) {
  throw InputError(fmt::format("{}more than the limit of {} {}", origin.prefix(), most, what));
}

bool is_number(std::string_view cell) {
  return !cell.empty() && cell.find_first_not_of("-+0123456789.,") == std::string_view::npos;
}

struct Layout {
  char delimiter = ',';
  int header_line = 0;
  std::ptrdiff_t known = -1;
};

Layout find_layout(std::string_view text, const ColumnKinds& kinds) {
  Layout best;
  for (const char delimiter : {',', ';', '\t'}) {
    int above = 0;
    bool numbers_seen = false;
    for (const Row& row : Splitter(delimiter).split(text, header_search_rows)) {
      const auto known = std::ranges::count_if(row.cells, [&](const std::string& cell) {
        return kinds(column_name(cell)) != Column::unknown;
      });
      // With no known name to go by, a misspelt header is the last row above the numbers.
      numbers_seen = numbers_seen || std::ranges::any_of(row.cells, is_number);
      if (numbers_seen && best.known == 0 && above > 0 && delimiter == best.delimiter)
        best.header_line = above;
      if (!numbers_seen) above = row.line;
      if (known > best.known) best = {delimiter, row.line, known};
    }
  }
  return best;
}

// Whether a number shows that `mark` is the decimal one, as "0,5" does and "3,600" does not.
bool proves_decimal(const std::string& number, char mark) {
  const std::size_t at = number.find(mark);
  return at != std::string::npos && (at == 0 || !may_mark_thousands(number, at));
}

}  // namespace

Table::Table(const std::string& text, const std::string& file, const ColumnKinds& kinds)
    : header_{.kind = Value::Kind::map,
              .origin = {std::make_shared<std::string>(printable(file))}} {
  const Layout layout = find_layout(text, kinds);
  delimiter_ = layout.delimiter;
  Splitter splitter(delimiter_);
  rows_ = splitter.split(text, most_rows);
  const Origin whole = header_.origin;
  if (rows_.size() > most_rows) refuse_size(whole, limits::replay_jobs, "rows");
  if (splitter.cells() > most_cells) refuse_size(whole, most_cells, "cells");
  if (splitter.bad_quote_line() > 0) {
    throw InputError(Origin{header_.origin.file, splitter.bad_quote_line()}.prefix() +
                     "a cell starts with a quote but does not end with one; put quotes round the "
                     "whole cell, and double those inside it");
  }
  const auto header = std::ranges::find(rows_, layout.header_line, &Row::line);
  if (header == rows_.end()) throw InputError(header_.origin.prefix() + "the file is empty");
  const Row names = std::exchange(*header, {});
  read_header(names);
  // Files that were joined end to end repeat their header.
  std::erase_if(rows_,
                [&](const Row& row) { return row.cells.empty() || row.cells == names.cells; });
  for (const Row& row : rows_) check_row(row, kinds);
  std::erase_if(rows_, [&](const Row& row) { return row.line < names.line; });
  if (rows_.size() > limits::replay_jobs) refuse_size(whole, limits::replay_jobs, "rows");
  settle_decimal_marks(kinds);
}

void Table::read_header(const Row& row) {
  header_.origin.line = row.line;
  if (row.cells.size() > most_columns) refuse_size(header_.origin, most_columns, "columns");
  for (const std::string& cell : row.cells) {
    const std::string& name = columns_.emplace_back(column_name(cell));
    if (name.empty()) continue;
    if (header_.find(name)) {
      throw InputError(
          fmt::format("{}the column {} is given twice", header_.origin.prefix(), in_quotes(cell)));
    }
    header_.items.push_back({.key = name, .origin = header_.origin});
    titles_.push_back(cell);
  }
}

// Data must not be dropped as a title, nor a note or a sum be taken for data.
void Table::check_row(const Row& row, const ColumnKinds& kinds) const {
  const auto refuse = [&](const char* problem) {
    Value{
        .kind = Value::Kind::text, .text = row.cells[0], .origin = {header_.origin.file, row.line}}
        .fail(problem);
  };
  if (row.line > header_.origin.line) {
    if (!row.has_separator && columns_.size() > 1)
      refuse("stands alone on its line; remove it, or fill in the row");
    if (&row == &rows_.back() && lower(row.cells[0]) == "total")
      refuse("looks like a row of sums; remove it");
    return;
  }
  for (std::size_t column = 0; column < columns_.size() && row.cells.size() == columns_.size();
       ++column) {
    if (row.has_separator && kinds(columns_[column]) == Column::number &&
        is_number(row.cells[column])) {
      refuse("starts a row of data above the header");
    }
  }
}

// "3,600" alone is ambiguous. The file's other numbers may show what its commas mean.
void Table::settle_decimal_marks(const ColumnKinds& kinds) {
  const auto for_each_number = [&](const auto& visit) {
    for (std::size_t column = 0; column < columns_.size(); ++column) {
      if (kinds(columns_[column]) != Column::number) continue;
      for (Row& row : rows_) {
        // A cell with a unit is text to a spreadsheet, which leaves its point as it was typed.
        if (column < row.cells.size() && is_number(row.cells[column]))
          visit(row.cells[column], row.line, column);
      }
    }
  };
  bool commas = false;
  bool points = false;
  for_each_number([&](const std::string& cell, int /*line*/, std::size_t /*column*/) {
    commas = commas || proves_decimal(cell, ',');
    points = points || proves_decimal(cell, '.');
  });
  if (commas == points) return;
  for_each_number([&](std::string& cell, int line, std::size_t column) {
    if (points) {
      std::erase(cell, ',');
    } else if (cell.find('.') != std::string::npos) {
      Value{Value::Kind::text, columns_[column], cell, {}, {header_.origin.file, line}}.fail(
          "is ambiguous beside decimal commas: write it with no thousands separator, or with a "
          "comma");
    }
    std::ranges::replace(cell, ',', '.');
  });
}

Value Table::row(std::size_t index) const {
  const Row& row = rows_[index];
  Value map{.kind = Value::Kind::map, .origin = {header_.origin.file, row.line}};
  for (std::size_t column = 0; column < row.cells.size(); ++column) {
    if (row.cells[column].empty()) continue;
    Value cell{.kind = Value::Kind::text, .text = row.cells[column], .origin = map.origin};
    if (column >= columns_.size() || columns_[column].empty()) {
      cell.fail(fmt::format(
          "is in column {}, which has no header; put quotes round a cell that holds the separator",
          column + 1));
    }
    cell.key = columns_[column];
    map.items.push_back(std::move(cell));
  }
  return map;
}

}  // namespace allot
