#pragma once

#include <map>
#include <string>
#include <vector>

#include "eval/observation.hpp"
#include "spec/json.hpp"

namespace allot::eval {

inline constexpr const char* not_run = "not run";

struct Cell {
  std::string verdict;  // supported, partly, not supported, or `not_run`
  // What was seen of each expectation, the unmet first, and what was said; or why it was not run.
  std::vector<std::string> observed;
  std::vector<std::string> story;
};

Cell cell_of(const Case& played, const Observation& observation);

// Requirements by systems, each in the order in which it was first added.
struct Matrix {
  struct Column {
    std::string name;
    std::string platform;  // "Kubernetes v1.34.3"
  };
  struct Row {
    std::string name;
    std::string level;
    std::string need;
    std::map<std::string, Cell> cells;  // by column
  };

  std::vector<Column> columns;
  std::vector<Row> rows;

  // A cell replaces an earlier one in its place, unless it was not run.
  void add(const Column& column, const Row& row, const Cell& cell);
  // Adds the cells of a file that `to_json` wrote. Throws InputError.
  void add_file(const std::string& path);
  Json to_json() const;
};

}  // namespace allot::eval
