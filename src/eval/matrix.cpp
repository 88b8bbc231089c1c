#include "eval/matrix.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "spec/text.hpp"

namespace allot::eval {
namespace {

const char* verdict_of(const std::vector<Check>& checks) {
  if (std::ranges::all_of(checks, &Check::met)) return "supported";
  const auto counts = [](const Check& check) { return check.met && !check.control; };
  const auto spoils = [](const Check& check) { return !check.met && check.control; };
  const bool some = std::ranges::any_of(checks, counts) && std::ranges::none_of(checks, spoils);
  return some ? "partly" : "not supported";
}

Cell read_cell(const Json& json) {
  Cell cell{json.at("verdict"), json.at("observed"), json.at("story")};
  if (std::ranges::count(split("supported,partly,not supported,not run", ","), cell.verdict) == 0)
    throw InputError(in_quotes(cell.verdict) + " is not a verdict");
  return cell;
}

}  // namespace

Cell cell_of(const Case& played, const Observation& observation) {
  const std::vector<Check> checks = judge(played, observation);
  Cell cell{verdict_of(checks), {}, observation.story};
  for (const bool met : {false, true}) {
    for (const Check& check : checks) {
      if (check.met == met) cell.observed.push_back(check.observed);
    }
  }
  for (const auto& [job, text] : observation.told)
    cell.observed.push_back("said of " + in_quotes(played.scenario.jobs[job].name) + ": " + text);
  return cell;
}

void Matrix::add(const Column& column, const Row& row, const Cell& cell) {
  if (std::ranges::count(columns, column.name, &Column::name) == 0) columns.push_back(column);
  if (std::ranges::count(rows, row.name, &Row::name) == 0) rows.push_back(row);
  const auto [place, is_new] =
      std::ranges::find(rows, row.name, &Row::name)->cells.emplace(column.name, cell);
  if (!is_new && cell.verdict != not_run) place->second = cell;
}

void Matrix::add_file(const std::string& path) {
  const std::string text = read_input_file(path);
  try {
    const Json saved = parse_json(text);
    for (const Json& system : saved.at("systems")) {
      const Column column{system.at("name"), system.at("platform")};
      for (const Json& row : saved.at("requirements")) {
        if (!row.at("cells").contains(column.name)) continue;
        add(column, {row.at("name"), row.at("level"), row.at("need")},
            read_cell(row.at("cells").at(column.name)));
      }
    }
  } catch (const std::exception& error) {
    throw InputError(path + ": it is not what `allot eval --json` prints: " + error.what());
  }
}

Json Matrix::to_json() const {
  Json json{{"systems", Json::array()}, {"requirements", Json::array()}};
  for (const Column& column : columns)
    json["systems"].push_back({{"name", column.name}, {"platform", column.platform}});
  for (const Row& row : rows) {
    Json cells = Json::object();
    for (const auto& [name, cell] : row.cells)
      cells[name] = {{"verdict", cell.verdict}, {"observed", cell.observed}, {"story", cell.story}};
    json["requirements"].push_back(
        {{"name", row.name}, {"level", row.level}, {"need", row.need}, {"cells", cells}});
  }
  return json;
}

}  // namespace allot::eval
