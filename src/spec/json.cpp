#include "spec/json.hpp"

#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "spec/limits.hpp"
#include "spec/text.hpp"
#include "spec/tree_builder.hpp"

namespace allot {
namespace {

bool holds_bytes(const Json& json) {
  const auto is_byte = [](const Json& item) { return item.is_number_unsigned() && item <= 255; };
  return json.is_object() && json.size() == 1 && json.contains("bytes") &&
         json["bytes"].is_array() &&
         std::all_of(json["bytes"].begin(), json["bytes"].end(), is_byte);
}

struct Bounds {
  std::size_t values = SIZE_MAX;
  std::size_t map_keys = SIZE_MAX;  // finding a key takes a look at each
  std::size_t key_bytes = SIZE_MAX;
};

// Measures a text before anything is built from it.
class Gauge final : public Json::json_sax_t {
 public:
  explicit Gauge(Bounds bounds) : bounds_(bounds) {}

  bool null() override { return count(); }
  bool boolean(bool /*value*/) override { return count(); }
  bool number_integer(number_integer_t /*value*/) override { return count(); }
  bool number_unsigned(number_unsigned_t /*value*/) override { return count(); }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return count(); }
  bool string(string_t& /*value*/) override { return count(); }
  bool binary(binary_t& /*value*/) override { return count(); }
  bool start_object(std::size_t /*size*/) override { return enter(); }
  bool start_array(std::size_t /*size*/) override { return enter(); }
  bool end_object() override { return leave(); }
  bool end_array() override { return leave(); }

  bool key(string_t& name) override {
    return within(++keys_.back(), bounds_.map_keys, "keys in one object") &&
           within(name.size(), bounds_.key_bytes, "bytes in a key");
  }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const Json::exception& error) override {
    throw InputError(std::string("not valid JSON: ") + error.what());
  }

 private:
  static bool within(std::size_t amount, std::size_t most, const char* what) {
    if (amount <= most) return true;
    throw InputError("the JSON is above the limit of " + std::to_string(most) + " " + what);
  }

  bool count() {
    if (keys_.size() > limits::nesting)
      throw InputError("the JSON nests too deep, past the limit of " +
                       count_of(limits::nesting, "level"));
    return within(++values_, bounds_.values, "values");
  }

  bool enter() {
    count();
    keys_.push_back(0);
    return true;
  }

  bool leave() {
    keys_.pop_back();
    return true;
  }

  Bounds bounds_;
  std::size_t values_ = 0;
  std::vector<std::size_t> keys_;  // of each object or array that is open
};

Json parse_within(const std::string& text, Bounds bounds) {
  Gauge gauge(bounds);
  Json::sax_parse(text, &gauge);
  return Json::parse(text);
}

std::size_t values_in(const Json& json) {
  if (!json.is_structured() || holds_bytes(json)) return 1;
  std::size_t count = 1;
  for (const Json& item : json) count += values_in(item);
  return count;
}

Value value_of(const Json& json, const std::string& key) {
  Value value{.key = key};
  if (json.is_string() || holds_bytes(json)) {
    value.kind = Value::Kind::text;
    value.text = bytes_from_json(json);
  } else if (json.is_array()) {
    value.kind = Value::Kind::list;
    const std::string item_key = key.substr(0, item_key_bytes);
    for (const Json& item : json) value.items.push_back(value_of(item, item_key));
  } else if (json.is_object()) {
    value.kind = Value::Kind::map;
    for (const auto& [name, item] : json.items()) value.items.push_back(value_of(item, name));
  } else if (!json.is_null()) {
    value.kind = Value::Kind::text;
    value.text = json.dump();
  }
  return value;
}

}  // namespace

Json bytes_to_json(const std::string& bytes) {
  if (is_utf8(bytes)) return bytes;
  return {{"bytes", std::vector<unsigned char>(bytes.begin(), bytes.end())}};
}

Json bytes_to_json(const std::vector<std::string>& list) {
  Json json = Json::array();
  for (const std::string& bytes : list) json.push_back(bytes_to_json(bytes));
  return json;
}

std::string bytes_from_json(const Json& json) {
  if (!holds_bytes(json)) return json;
  const auto bytes = json["bytes"].get<std::vector<unsigned char>>();
  return {bytes.begin(), bytes.end()};
}

std::vector<std::string> byte_list_from_json(const Json& json) {
  std::vector<std::string> list;
  for (const Json& item : json) list.push_back(bytes_from_json(item));
  return list;
}

Json thousandths_to_json(std::int64_t amount) {
  if (amount % 1000 == 0) return amount / 1000;
  return static_cast<double>(amount) / 1000;
}

Json rounded(double amount) { return thousandths_to_json(std::llround(amount * 1000)); }

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json millis_to_json(std::optional<Millis> time) { return time ? Json(time->value) : Json(); }

std::optional<Millis> millis_from_json(const Json& json) {
  if (json.is_null()) return std::nullopt;
  return Millis{json.get<std::int64_t>()};
}

// An event may have a key for each node.
Json parse_json(const std::string& text) { return parse_within(text, {.map_keys = limits::nodes}); }

Json parse_request(const std::string& text) {
  return parse_within(text, {limits::request_values, limits::request_map_keys, limits::name_bytes});
}

std::string dump(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

Value to_value(const Json& json, const std::string& key) {
  if (values_in(json) > limits::document_values)
    throw InputError("the JSON is above the limit of " +
                     count_of(limits::document_values, "value"));
  return value_of(json, key);
}

Json to_json(const Value& value) {
  if (value.kind == Value::Kind::null) return nullptr;
  if (value.kind == Value::Kind::text) return bytes_to_json(value.text);
  Json json = value.kind == Value::Kind::list ? Json::array() : Json::object();
  std::set<std::string_view> keys;
  for (const Value& item : value.items) {
    if (json.is_array()) {
      json.push_back(to_json(item));
    } else if (keys.insert(item.key).second) {
      // The object's own insertion would look at every key that it has.
      json.get_ref<Json::object_t&>().emplace_back(item.key, to_json(item));
    } else {
      json[item.key] = to_json(item);
    }
  }
  return json;
}

}  // namespace allot
