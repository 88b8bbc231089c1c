#include "host/settings.hpp"

#include <filesystem>

#include "host/caller.hpp"
#include "host/machine.hpp"
#include "os/users.hpp"
#include "spec/document.hpp"
#include "spec/text.hpp"

namespace allot {
namespace {

void warn_of_strangers(const People& people, const std::string& place, Settings& settings) {
  const auto warn = [&](const char* kind, const std::string& name) {
    settings.warnings.push_back(place + " lists the " + kind + " " + in_quotes(name) +
                                ", which this machine does not have");
  };
  for (const std::string& user : people.users) {
    if (!uid_named(user)) warn("user", user);
  }
  for (const std::string& group : people.groups) {
    if (!gid_named(group)) warn("group", group);
  }
}

}  // namespace

bool Settings::has_queue(const std::string& queue) const {
  return config.queues.empty() ? is_served(queue) : config.queues.find(queue) != nullptr;
}

bool Settings::has_children(const std::string& queue) const {
  const QueueConfig* found = config.queues.find(queue);
  return found != nullptr && found->has_children;
}

Settings read_settings(const std::string& path) {
  const Value document = read_document(path);
  Settings settings{std::filesystem::absolute(path), read_config(document, Driver::server),
                    read_machine_labels(document, machine_name()), read_gpu_settings(document),
                    read_confine_settings(document)};
  warn_of_strangers(settings.config.admins, "admins", settings);
  for (const QueueConfig& queue : settings.config.queues.all())
    warn_of_strangers(queue.people, "queue " + in_quotes(queue.name), settings);
  for (const auto& [node, terms] : settings.config.nodes) {
    if (terms.owner.empty() || uid_named(terms.owner) || gid_named(terms.owner)) continue;
    settings.warnings.push_back(
        "the owner " + in_quotes(terms.owner) +
        " is neither a user nor a group of this machine, so only administrators can withdraw it");
  }
  return settings;
}

void check_settings(const Settings& settings, const Inventory& inventory) {
  compile_rules(settings.config, describe_machine(inventory, settings.labels, "/"));
}

}  // namespace allot
