#include <nlohmann/json.hpp>

#include "cli/output.hpp"
#include "spec/job.hpp"

namespace allot {
namespace {

Json schema() {
  Json properties = Json::object();
  for (const JobKey& key : job_keys()) {
    Json types{"string", "number", "null"};
    if (key.form == JobKey::Form::list) types.insert(types.end(), {"array", "object"});
    if (key.form == JobKey::Form::boolean) types.push_back("boolean");
    if (const std::string_view name = key.name;
        name == "command" || name == "roles" || name == "array" || name == "params")
      types.push_back("array");
    properties[key.name] = {
        {"description", std::string(key.help) + ". Default: " + key.default_value},
        {"type", types}};
  }
  return {{"$schema", "https://json-schema.org/draft/2020-12/schema"},
          {"title", "An allot job"},
          {"type", "object"},
          {"properties", properties},
          {"additionalProperties", false}};
}

int keys(const Arguments& arguments) {
  Json list = Json::array();
  Rows rows{{"KEY", "TYPE", "DEFAULT", "MEANING"}};
  for (const JobKey& key : job_keys()) {
    list.push_back({{"key", key.name},
                    {"type", key.type},
                    {"default", key.default_value},
                    {"help", key.help},
                    {"simulator_only", key.simulator_only}});
    rows.push_back({key.name, key.type, key.default_value,
                    std::string(key.help) + (key.simulator_only ? " (allot sim only)" : "")});
  }
  if (arguments.has("schema") || arguments.has("json")) {
    print_json(arguments.has("schema") ? schema() : list);
  } else {
    print_table(rows);
  }
  return 0;
}

}  // namespace

Command keys_command() {
  return {.name = "keys",
          .help = "List the job keys, for files, flags and the API",
          .run = keys,
          .flags = {json_flag(), {"--schema", "", "Print a JSON Schema, for editors"}}};
}

}  // namespace allot
