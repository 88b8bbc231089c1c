// The table that `params` gives, or names.

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <sstream>

#include "spec/job.hpp"
#include "spec/limits.hpp"
#include "spec/table.hpp"
#include "spec/text.hpp"

namespace allot {
namespace {

constexpr std::size_t most_params = 100;
constexpr std::size_t most_values = 4'000'000;

bool is_variable_name(std::string_view name) {
  const auto fits = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
  return !name.empty() && (name[0] < '0' || name[0] > '9') && std::ranges::all_of(name, fits);
}

std::string variable_for(const std::string& title, const Origin& origin) {
  std::string name(trim(title));
  std::ranges::replace_if(name, [](char letter) { return letter == ' ' || letter == '-'; }, '_');
  const Value column{Value::Kind::text, "", title, {}, {origin.file, origin.line}};
  if (name.size() > limits::name_bytes)
    column.fail(fmt::format("is longer than the limit of {} bytes", limits::name_bytes));
  if (!is_variable_name(name)) {
    column.fail(
        "cannot name a column of params, which becomes a variable; begin with a header of names "
        "made of letters, digits and _");
  }
  if (std::ranges::count(given_variables, name) > 0)
    column.fail("cannot name a column of params: allot sets that variable");
  return name;
}

// "0,001" or "1,5E-04"
bool has_decimal_comma(const std::string& cell) {
  return std::ranges::count(cell, ',') == 1 &&
         cell.find_first_not_of("+-0123456789,eE") == std::string::npos;
}

// A spreadsheet separates by semicolons where its numbers have commas. A column with "1,2,3" in it
// holds lists.
void put_decimal_points(Params& params) {
  for (std::size_t column = 0; column < params.columns.size(); ++column) {
    const auto is_list = [&](const auto& row) { return std::ranges::count(row[column], ',') > 1; };
    if (std::ranges::any_of(params.rows, is_list)) continue;
    for (std::vector<std::string>& row : params.rows) {
      if (has_decimal_comma(row[column])) std::ranges::replace(row[column], ',', '.');
    }
  }
}

void check_size(const Value& value, std::size_t rows, std::size_t columns) {
  if (rows == 0) value.fail("has no rows");
  if (rows > limits::array_tasks || columns > most_params || rows * columns > most_values) {
    value.fail(fmt::format("is above the limits of {} rows, {} columns and {} cells",
                           limits::array_tasks, most_params, most_values));
  }
}

// A header that may be any words is told from a title only by having more of them. So in a file of
// one column, a cell with commas would pass for it.
void check_title(const std::string& text, const Table& table) {
  std::istringstream lines(text);
  std::string above;
  for (int line = 1; line < table.header().origin.line; ++line) std::getline(lines, above);
  const auto is_number = [](const Value& cell) {
    return cell.text.find_first_not_of("+-0123456789.,eE") == std::string::npos;
  };
  if (trim(above).empty() || above.find(table.delimiter()) != std::string::npos ||
      std::ranges::any_of(table.row(0).items, is_number))
    return;
  throw InputError(table.header().origin.prefix() +
                   "this could be the header, or a row of the column above it; put quotes round "
                   "cells that hold commas or semicolons, or an empty line below a title");
}

// A path in a job file goes from that file's folder.
Params from_file(const Value& value) {
  const std::filesystem::path named_in(value.origin.file ? *value.origin.file : "");
  const std::string path = named_in.parent_path() / value.text;
  const std::string content = read_input_file(path);
  const Table table(content, path, [](std::string_view name) {
    return is_variable_name(name) ? Column::text : Column::unknown;
  });
  const std::vector<Value>& header = table.header().items;
  check_size(value, table.size(), header.size());
  check_title(content, table);
  Params params;
  for (const std::string& title : table.titles())
    params.columns.push_back(variable_for(title, table.header().origin));
  for (std::size_t index = 0; index < table.size(); ++index) {
    const Value cells = table.row(index);
    std::vector<std::string>& row = params.rows.emplace_back();
    for (const Value& column : header) {
      const Value* cell = cells.find(column.key);
      row.push_back(cell ? cell->as_text() : "");
    }
  }
  if (table.delimiter() == ';') put_decimal_points(params);
  return params;
}

Params from_list(const Value& value) {
  std::vector<std::string> titles;
  Params params;
  for (const Value& row : value.as_list()) {
    for (const Value& cell : row.as_map()) {
      if (std::ranges::count(titles, cell.key) > 0) continue;
      titles.push_back(cell.key);
      const std::string name = variable_for(cell.key, cell.origin);
      if (std::ranges::count(params.columns, lower(name), lower) > 0)
        row.fail_at(cell.key, "is another column's name too");
      params.columns.push_back(name);
      check_size(value, 1, titles.size());
    }
  }
  check_size(value, value.items.size(), titles.size());
  for (const Value& cells : value.items) {
    std::vector<std::string>& row = params.rows.emplace_back();
    for (const std::string& title : titles) {
      const Value* cell = stated(cells, title);
      row.push_back(cell ? cell->as_text() : "");
    }
  }
  return params;
}

}  // namespace

std::size_t Params::bytes() const {
  std::size_t bytes = 0;
  for (const std::vector<std::string>& row : rows) {
    for (const std::string& cell : row) bytes += sizeof(std::string) + cell.size();
  }
  return bytes;
}

std::shared_ptr<const Params> read_params(const Value& value) {
  if (value.kind != Value::Kind::text) return std::make_shared<Params>(from_list(value));
  // A server must not read its own files for a caller.
  if (!value.origin.file && !value.origin.flag)
    value.fail("must be the rows themselves here: a list of maps from column to value");
  return std::make_shared<Params>(from_file(value));
}

Json params_to_json(const Params& params) {
  Json rows = Json::array();
  for (const std::vector<std::string>& row : params.rows) {
    Json& cells = rows.emplace_back(Json::object());
    for (std::size_t column = 0; column < row.size(); ++column)
      cells[params.columns[column]] = bytes_to_json(row[column]);
  }
  return rows;
}

}  // namespace allot
