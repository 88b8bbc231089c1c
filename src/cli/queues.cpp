#include <map>
#include <nlohmann/json.hpp>

#include "cli/connect.hpp"
#include "cli/output.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

// "8", or "8 (H100 6, L40S 2, 96 CPUs)". `gpus` is what is in force.
std::string allowance_cell(const Json& gpus, const Json& stated) {
  std::vector<std::string> parts;
  if (stated.value("gpus", gpus) != gpus) parts.push_back("of " + cell(stated["gpus"]));
  const Json models = stated.value("models", Json::object());
  for (const auto& [model, count] : models.items()) parts.push_back(model + " " + cell(count));
  if (stated.contains("cpus")) parts.push_back(cell(stated["cpus"]) + " CPUs");
  if (stated.contains("memory_mib")) parts.push_back(format_size({stated["memory_mib"]}));
  return cell(gpus) + (parts.empty() ? "" : " (" + join(parts, ", ") + ")");
}

int queues(const Arguments& arguments) {
  const Json list = connect(arguments).get("/v1/queues");
  if (arguments.has("json")) {
    print_json(list);
    return 0;
  }
  Rows rows{{"QUEUE", "QUOTA", "LIMIT", "WEIGHT", "SHARE", "USE", "BORROWED", "WAITING"}};
  std::map<std::string, std::string> indents;
  for (const Json& queue : list) {
    const Json& parent = queue.at("parent");
    const std::string& indent = indents[queue.at("name")] =
        parent.is_null() ? "" : indents[parent] + "  ";
    const Json& stated = queue.at("stated");
    const long long waiting = queue.at("waiting_jobs");
    rows.push_back(
        {indent + cell(queue["name"]), allowance_cell(queue.at("quota"), stated.at("quota")),
         allowance_cell(queue.at("limit"), stated.at("limit")), cell(queue.at("weight")),
         cell(queue.at("share")), cell(queue.at("use")), cell(queue.at("borrowed")),
         cell(queue.at("waiting")) + (waiting > 0 ? " (" + count_of(waiting, "job") + ")" : "")});
  }
  print_table(rows);
  if (!list.empty()) print_pretend_note(list[0]);
  return 0;
}

}  // namespace

Command queues_command() {
  return {.name = "queues",
          .help = "List the queues, with their quotas, shares and use in GPUs",
          .run = queues,
          .flags = {json_flag(), socket_flag()}};
}

}  // namespace allot
