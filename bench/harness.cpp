#include "harness.hpp"

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <utility>

#include "spec/table.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot {

std::string data_folder(const std::string& needed) {
  const char* named = std::getenv("ALLOT_DATA");
  std::string data = named ? named : "../shared/data";
  if (!std::filesystem::exists(data + "/" + needed)) {
    throw InputError("no " + needed + " folder in " + data +
                     ": set ALLOT_DATA, as docs/performance.md describes");
  }
  return data;
}

std::vector<Value> rows_of(const std::string& path) {
  const Table table(read_input_file(path), path, [](std::string_view) { return Column::text; });
  std::vector<Value> rows;
  rows.reserve(table.size());
  for (std::size_t index = 0; index < table.size(); ++index) rows.push_back(table.row(index));
  return rows;
}

const Value& cell_of(const Value& row, const char* column) {
  const Value* cell = row.find(column);
  if (cell == nullptr) row.fail(std::string("lacks ") + column);
  return *cell;
}

double number_in(const Value& row, const char* column) { return read_number(cell_of(row, column)); }

std::int64_t number_at(const Words& words, std::size_t index, const char* name, std::int64_t least,
                       std::int64_t most) {
  return read_integer({Value::Kind::text, name, words.at(index)}, least, most);
}

Words chosen_at(const Words& words, std::size_t index, const Words& known) {
  if (index >= words.size()) return known;
  if (std::ranges::count(known, words[index]) == 0)
    throw InputError(in_quotes(words[index]) + " is none of " + join(known, ", "));
  return {words[index]};
}

double percentile(std::vector<double> values, int percent) {
  if (values.empty()) return 0;
  const auto at = values.begin() + (std::ssize(values) * percent - 1) / 100;
  std::ranges::nth_element(values, at);
  return *at;
}

double Stopwatch::lap() {
  const auto now = std::chrono::steady_clock::now();
  return std::chrono::duration<double>(now - std::exchange(last_, now)).count();
}

int run_benchmark(int argc, char** argv, void (*run)(const Words&)) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  try {
    run({argv + 1, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s: %s\n", argv[0], error.what());
    return 2;
  }
}

}  // namespace allot
