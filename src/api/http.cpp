#include "api/http.hpp"

#include <nlohmann/json.hpp>

#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot {

Response json_response(const Json& json, unsigned status) { return {status, dump(json) + "\n"}; }

Value body_of(const Request& request) {
  const Json body = parse_request(request.body);
  if (!body.is_object()) throw InputError("the body must be a JSON object");
  return to_value(body);
}

std::optional<Value> value_in(const Request& request, const char* name) {
  const auto found = request.query.find(name);
  if (found == request.query.end()) return std::nullopt;
  return Value{Value::Kind::text, name, found->second};
}

std::int64_t number_in(const Request& request, const char* name) {
  const std::optional<Value> value = value_in(request, name);
  return value ? read_integer(*value, 0, unlimited) : 0;
}

std::string bearer_token(const Request& request) {
  constexpr std::string_view scheme = "bearer ";
  if (request.headers.count("authorization") != 1) return "";
  const std::string_view given = trim(request.headers.find("authorization")->second);
  return lower(given).starts_with(scheme) ? std::string(trim(given.substr(scheme.size()))) : "";
}

Response error_response(unsigned status, const std::string& message) {
  return {status, dump({{"error", message}}) + "\n"};
}

}  // namespace allot
