#include "accounts/sheet.hpp"

#include <nlohmann/json.hpp>

namespace allot {

void add(Figures& sum, const Figures& more) {
  for (const auto& [name, amount] : more) sum[name] += amount;
}

double figure(const Figures& figures, const std::string& name) {
  const auto found = figures.find(name);
  return found == figures.end() ? 0 : found->second;
}

Sheet growth(const Sheet& before, Sheet after) {
  for (auto& [key, figures] : after) {
    if (const auto earlier = before.find(key); earlier != before.end()) {
      for (const auto& [name, amount] : earlier->second) figures[name] -= amount;
    }
    std::erase_if(figures, [](const auto& entry) { return entry.second <= 0; });
  }
  std::erase_if(after, [](const auto& entry) { return entry.second.empty(); });
  return after;
}

Json sheet_to_json(const Sheet& sheet) {
  Json rows = Json::array();
  for (const auto& [key, figures] : sheet) rows.push_back(Json::array({key, figures}));
  return rows;
}

Sheet sheet_from_json(const Json& json) {
  Sheet sheet;
  for (const Json& row : json)
    sheet.emplace_hint(sheet.end(), row.at(0).get<std::vector<std::string>>(),
                       row.at(1).get<Figures>());
  return sheet;
}

}  // namespace allot
