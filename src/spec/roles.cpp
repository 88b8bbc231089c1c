#include "spec/roles.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "spec/limits.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

Role read_role(const Value& entry) {
  static const auto keys =
      split("name replicas gpus gpu_memory mig cpus memory disk selector", " ");
  for (const Value& item : entry.as_map()) {
    if (find_job_key(item.key) && std::ranges::count(keys, item.key) == 0)
      item.fail("is for the whole job; a role has " + join(keys, ", "));
  }
  entry.check_keys(keys);
  const JobSpec read = read_job(entry, {}, Driver::server);
  if (read.name.empty()) entry.fail("gives a role no name");
  const auto own = [&](const char* key, auto amount) {
    return stated(entry, key) ? std::optional(amount) : std::nullopt;
  };
  return {read.name,    read.replicas,          own("gpus", read.gpus),     read.gpu_memory,
          read.mig,     own("cpus", read.cpus), own("memory", read.memory), own("disk", read.disk),
          read.selector};
}

}  // namespace

std::vector<Role> read_roles(const Value& value) {
  const Value list = read_nested(value);
  if (list.kind != Value::Kind::list)
    value.fail("is not a list of roles, such as [{name: worker, replicas: 4, gpus: 2}]");
  if (list.items.size() > limits::roles)
    value.fail(fmt::format("has more than the limit of {} roles", limits::roles));
  std::vector<Role> roles;
  std::int64_t replicas = 0;
  for (const Value& entry : list.items) {
    Role role = read_role(entry);
    if (std::ranges::count(roles, role.name, &Role::name) > 0)
      entry.find("name")->fail("is an earlier role's too");
    replicas += role.replicas;
    roles.push_back(std::move(role));
  }
  if (replicas > limits::replicas)
    value.fail(fmt::format("has more than the limit of {} replicas in all", limits::replicas));
  return roles;
}

Json roles_to_json(const std::vector<Role>& roles) {
  Json list = Json::array();
  for (const Role& role : roles) {
    Json& json = list.emplace_back(Json{{"name", role.name}, {"replicas", role.replicas}});
    if (role.gpus) json["gpus"] = thousandths_to_json(role.gpus->value);
    if (role.gpu_memory.any()) json["gpu_memory"] = format_size(role.gpu_memory);
    if (!role.mig.empty()) json["mig"] = role.mig;
    if (role.cpus) json["cpus"] = thousandths_to_json(role.cpus->value);
    if (role.memory) json["memory"] = format_size(*role.memory);
    if (role.disk) json["disk"] = format_size(*role.disk);
    if (!role.selector.empty()) json["selector"] = role.selector;
  }
  return list;
}

}  // namespace allot
