// A draft as a configuration, and that as text.

#include <yaml-cpp/emitter.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "importers/draft.hpp"
#include "spec/config.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot::importers {
namespace {

// Where the models' amounts add up to all its GPUs, a quota need not say that again.
Json amounts_to_json(Amounts amounts, bool is_quota) {
  std::int64_t of_models = 0;
  for (const auto& [key, amount] : amounts) of_models += is_model(key) ? amount : 0;
  if (is_quota && amount_in(amounts, "gpus") <= of_models) amounts.erase("gpus");
  if (is_quota) std::erase_if(amounts, [](const auto& amount) { return amount.second == 0; });
  if (amounts.size() == 1 && amounts.contains("gpus")) return thousandths_to_json(amounts["gpus"]);
  Json json;
  if (const auto gpus = amounts.extract("gpus")) json["gpus"] = thousandths_to_json(gpus.mapped());
  for (const auto& [key, amount] : amounts)
    json[key] =
        key == "memory" && amount > 0 ? Json(format_size({amount})) : thousandths_to_json(amount);
  return json;
}

Json queue_to_json(const DraftQueue& queue, const Wishes& wishes) {
  Json json{{"name", queue.name}};
  const auto add = [&](const char* key, const Json& value) {
    if (!value.empty()) json[key] = value;
  };
  add("parent", text_or_null(queue.parent));
  add("quota", amounts_to_json(queue.quota, true));
  add("limit", amounts_to_json(queue.limit, false));
  add("lend", amounts_to_json(queue.lend, false));
  if (queue.weight != 1000) json["weight"] = thousandths_to_json(queue.weight);
  if (!wishes.for_server) add("namespaces", Json(queue.namespaces));
  if (queue.preemptible) json["defaults"]["preemptible"] = true;
  if (!queue.models.empty()) json["defaults"]["models"] = queue.models;
  if (queue.models.size() > 1) json["defaults"]["prefer_models"] = queue.models;
  if (!queue.selector.empty() && !wishes.for_server) json["defaults"]["selector"] = queue.selector;
  return json;
}

// Helm reads the file too, and would take some bare words for numbers or truth values.
void emit_text(YAML::Emitter& out, const std::string& text) {
  static const std::vector<std::string> words = split("y n yes no on off true false null", " ");
  const bool is_word = !text.empty() && std::isalpha(text[0] & 0xff) != 0 &&
                       std::ranges::count(words, lower(text)) == 0;
  const bool is_size = text.ends_with('i');
  if (!is_word && !is_size) out << YAML::DoubleQuoted;
  out << text;
}

// A queue has a line for each key.
void emit(YAML::Emitter& out, const Json& json, int depth) {
  constexpr int first_on_one_line = 3;
  if (json.is_string()) {
    emit_text(out, json.get<std::string>());
    return;
  }
  if (!json.is_structured()) {
    out << json.dump();
    return;
  }
  if (depth >= first_on_one_line) out << YAML::Flow;
  out << (json.is_object() ? YAML::BeginMap : YAML::BeginSeq);
  for (const auto& [key, item] : json.items()) {
    if (json.is_object()) emit_text(out, key);
    emit(out, item, depth + 1);
  }
  out << (json.is_object() ? YAML::EndMap : YAML::EndSeq);
}

}  // namespace

Json configuration_of(const Draft& draft, const Wishes& wishes) {
  Json json = Json::object();
  if (std::ranges::count(draft.queues, draft.default_queue, &DraftQueue::name) > 0 &&
      std::ranges::count(draft.queues, draft.default_queue, &DraftQueue::parent) == 0)
    json["defaults"]["queue"] = draft.default_queue;
  for (const DraftQueue& queue : draft.queues)
    json["queues"].push_back(queue_to_json(queue, wishes));
  try {
    compile_rules(read_config(to_value(json), Driver::kubernetes), Cluster{});
  } catch (const InputError& error) {
    throw InputError(std::string("these queues make no valid configuration: ") + error.what());
  }
  return json;
}

std::string yaml_of(const Json& configuration) {
  YAML::Emitter out;
  emit(out, configuration, 0);
  return "# For allot serve --config, or the chart's `config`. It is no object for kubectl.\n" +
         std::string(out.c_str()) + "\n";
}

}  // namespace allot::importers
