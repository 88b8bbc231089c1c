#include "kube/base/field.hpp"

#include <fmt/chrono.h>

#include <algorithm>
#include <ctime>
#include <nlohmann/json.hpp>

namespace allot::kube {
namespace {

std::string date_and_time(Millis instant) {
  return fmt::format("{:%FT%T}", fmt::gmtime(static_cast<std::time_t>(instant.value / 1000)));
}

}  // namespace

Field Field::operator[](std::string_view key) const {
  if (json_ == nullptr || !json_->is_object()) return {};
  for (const auto& [name, value] : json_->get_ref<const Json::object_t&>()) {
    if (name == key) return Field(value);
  }
  return {};
}

bool Field::present() const {
  return json_ != nullptr && !json_->is_null() && !json_->is_discarded();
}

const std::string& Field::text() const {
  static const std::string nothing;
  return json_ != nullptr && json_->is_string() ? json_->get_ref<const std::string&>() : nothing;
}

std::int64_t Field::integer(std::int64_t otherwise) const {
  return json_ != nullptr && json_->is_number_integer() ? json_->get<std::int64_t>() : otherwise;
}

bool Field::flag(bool otherwise) const {
  return json_ != nullptr && json_->is_boolean() ? json_->get<bool>() : otherwise;
}

Millis Field::instant() const {
  std::tm parts{};
  const char* rest = strptime(text().c_str(), "%Y-%m-%dT%H:%M:%S", &parts);
  if (rest == nullptr) return {};
  const double fraction = *rest == '.' ? std::min(std::strtod(rest, nullptr), 1.0) : 0;
  return {timegm(&parts) * 1000 + static_cast<std::int64_t>(fraction * 1000)};
}

std::vector<Field> Field::items() const {
  std::vector<Field> items;
  if (json_ == nullptr || !json_->is_array()) return items;
  for (const Json& item : *json_) items.emplace_back(item);
  return items;
}

std::vector<std::pair<std::string, Field>> Field::entries() const {
  std::vector<std::pair<std::string, Field>> entries;
  if (json_ == nullptr || !json_->is_object()) return entries;
  for (const auto& [name, value] : json_->get_ref<const Json::object_t&>())
    entries.emplace_back(name, Field(value));
  return entries;
}

std::vector<std::string> Field::texts() const {
  std::vector<std::string> texts;
  for (const Field item : items()) texts.push_back(item.text());
  return texts;
}

Labels Field::labels() const {
  Labels labels;
  for (const auto& [name, value] : entries()) labels.emplace(name, value.text());
  return labels;
}

Json Field::json() const { return present() ? *json_ : Json(); }

std::string Field::dump() const { return present() ? allot::dump(*json_) : ""; }

Document::Document(std::string_view text)
    : json_(std::make_shared<Json>(Json::parse(text, nullptr, false))) {}

std::string stamp(Millis instant) { return date_and_time(instant) + "Z"; }

std::string micro_stamp(Millis instant) {
  return fmt::format("{}.{:03}000Z", date_and_time(instant), instant.value % 1000);
}

}  // namespace allot::kube
