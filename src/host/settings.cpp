#include "host/settings.hpp"

#include <filesystem>

#include "host/machine.hpp"
#include "spec/document.hpp"

namespace allot {

bool Settings::has_queue(const std::string& queue, const std::string& user) const {
  return config.queues.empty() ? queue == user : config.queues.find(queue) != nullptr;
}

bool Settings::has_children(const std::string& queue) const {
  const QueueConfig* found = config.queues.find(queue);
  return found != nullptr && found->has_children;
}

Settings read_settings(const std::string& path) {
  const Value document = read_document(path);
  return {std::filesystem::absolute(path), read_config(document, Driver::server),
          read_machine_labels(document, machine_name())};
}

void check_settings(const Settings& settings, const Inventory& inventory) {
  compile_rules(settings.config, describe_machine(inventory, settings.labels, "/"));
}

}  // namespace allot
