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

// Splits text into rows with libcsv. Rows with nothing in them are dropped.
class Splitter {
 public:
  explicit Splitter(char delimiter) {
    csv_init(&parser_, 0);
    csv_set_delim(&parser_, static_cast<unsigned char>(delimiter));
  }
  Splitter(const Splitter&) = delete;
  Splitter& operator=(const Splitter&) = delete;
  ~Splitter() { csv_free(&parser_); }

  // Stops once it has more than `most` rows.
  std::vector<Row> split(std::string_view text, std::size_t most) {
    // Line by line, so that each row knows where it starts.
    for (int line = 1; !text.empty() && rows_.size() <= most; ++line) {
      std::size_t length = std::min(text.find_first_of("\r\n"), text.size() - 1) + 1;
      if (text.substr(length - 1, 2) == "\r\n") ++length;
      if (!in_row_) row_.line = line;
      in_row_ = in_row_ || !trim(text.substr(0, length)).empty();
      csv_parse(&parser_, text.data(), length, on_cell, on_row, this);
      text.remove_prefix(length);
    }
    csv_set_opts(&parser_, CSV_STRICT | CSV_STRICT_FINI);
    if (csv_fini(&parser_, on_cell, on_row, this) != 0) open_quote_line_ = row_.line;
    return std::move(rows_);
  }

  int open_quote_line() const { return open_quote_line_; }

 private:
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
    while (!cells.empty() && cells.back().empty()) cells.pop_back();
    if (!cells.empty()) self.rows_.push_back(std::exchange(self.row_, {}));
    self.in_row_ = false;
  }

  csv_parser parser_{};
  std::vector<Row> rows_;
  Row row_;
  bool in_row_ = false;
  int open_quote_line_ = 0;
};

std::string column_name(std::string_view cell) { return join(split(lower(cell), " -_\r\n"), "_"); }

struct Layout {
  char delimiter = ',';
  int header_line = 0;
  std::ptrdiff_t known = -1;
};

Layout find_layout(std::string_view text, const ColumnKinds& kinds) {
  Layout best;
  for (const char delimiter : {',', ';', '\t'}) {
    for (const Row& row : Splitter(delimiter).split(text, header_search_rows)) {
      const auto known = std::ranges::count_if(row.cells, [&](const std::string& cell) {
        return kinds(column_name(cell)) != Column::unknown;
      });
      if (known > best.known) best = {delimiter, row.line, known};
    }
  }
  return best;
}

// Where `mark` stands between two digits, from `from` on.
std::size_t find_mark(const std::string& cell, char mark, std::size_t from = 1) {
  const auto digit = [&](std::size_t at) {
    return std::isdigit(static_cast<unsigned char>(cell[at])) != 0;
  };
  for (std::size_t at = from; at + 1 < cell.size(); ++at) {
    if (cell[at] == mark && digit(at - 1) && digit(at + 1)) return at;
  }
  return std::string::npos;
}

// Whether the cell shows that `mark` is the decimal one: "0,5", "1.234,567", but not "3,600".
bool proves_decimal(const std::string& cell, char mark, char other) {
  const std::size_t at = find_mark(cell, mark);
  return at != std::string::npos &&
         (!may_mark_thousands(cell, at) || find_mark(cell, other) < at) &&
         find_mark(cell, mark, at + 1) == std::string::npos;
}

}  // namespace

Table::Table(const std::string& text, const std::string& file, const ColumnKinds& kinds)
    : header_{.kind = Value::Kind::map,
              .origin = {std::make_shared<std::string>(printable(file))}} {
  const Layout layout = find_layout(text, kinds);
  Splitter splitter(layout.delimiter);
  rows_ = splitter.split(text, limits::replay_jobs + header_search_rows);
  if (splitter.open_quote_line() > 0 && rows_.size() <= limits::replay_jobs) {
    throw InputError(Origin{header_.origin.file, splitter.open_quote_line()}.prefix() +
                     "a quote is never closed");
  }
  const auto header = std::ranges::find(rows_, layout.header_line, &Row::line);
  if (header == rows_.end()) throw InputError(header_.origin.prefix() + "the file is empty");
  const Row names = std::exchange(*header, {});
  read_header(names);
  // Files that were joined end to end repeat their header.
  std::erase_if(rows_,
                [&](const Row& row) { return row.line <= names.line || row.cells == names.cells; });
  if (rows_.size() > limits::replay_jobs) {
    throw InputError(fmt::format("{}: more than the limit of {} rows", file, limits::replay_jobs));
  }
  settle_decimal_marks(kinds);
}

void Table::read_header(const Row& row) {
  header_.origin.line = row.line;
  for (const std::string& cell : row.cells) {
    const std::string& name = columns_.emplace_back(column_name(cell));
    if (name.empty()) continue;
    if (header_.find(name)) {
      throw InputError(
          fmt::format("{}the column {} is given twice", header_.origin.prefix(), in_quotes(cell)));
    }
    header_.items.push_back({.key = name, .origin = header_.origin});
  }
}

// "3,600" alone is ambiguous, and so is "3.600" beside decimal commas. Where the file's other
// numbers show which mark is the decimal one, all are rewritten with a point.
void Table::settle_decimal_marks(const ColumnKinds& kinds) {
  std::vector<std::string*> numbers;
  for (std::size_t column = 0; column < columns_.size(); ++column) {
    if (kinds(columns_[column]) != Column::number) continue;
    for (Row& row : rows_) {
      if (column < row.cells.size()) numbers.push_back(&row.cells[column]);
    }
  }
  const auto proven = [&](char mark, char other) {
    return std::ranges::any_of(numbers,
                               [&](auto* cell) { return proves_decimal(*cell, mark, other); });
  };
  const bool comma = proven(',', '.');
  if (comma == proven('.', ',')) return;
  const char thousands = comma ? '.' : ',';
  for (std::string* cell : numbers) {
    const std::size_t first = find_mark(*cell, thousands);
    if (first != std::string::npos && may_mark_thousands(*cell, first))
      std::erase(*cell, thousands);
    if (comma) std::ranges::replace(*cell, ',', '.');
  }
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
