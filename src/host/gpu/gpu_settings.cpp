#include "host/gpu/gpu_settings.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>

#include "spec/job.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

// The position of the value among `words`, which stand in the order of an enumeration.
template <class Choice>
Choice read_choice(const Value& value, const std::vector<std::string>& words) {
  const auto found = std::ranges::find(words, lower(value.as_text()));
  if (found == words.end()) value.fail("is not one of " + join(words, ", "));
  return static_cast<Choice>(found - words.begin());
}

std::vector<Value> items_in(const Value* list) {
  return list == nullptr ? std::vector<Value>{} : items_of(*list, ",");
}

std::vector<std::string> texts_of(const Value* list) {
  std::vector<std::string> texts;
  for (const Value& item : items_in(list)) texts.push_back(item.as_text());
  return texts;
}

void read_path(const Value* value, std::string& path) {
  if (value == nullptr) return;
  path = value->as_text();
  if (!path.starts_with('/')) value->fail("is not an absolute path");
  while (path.size() > 1 && path.ends_with('/')) path.pop_back();
}

void read_times(const Value& given, GpuSettings& settings) {
  for (const auto& [key, time] :
       {std::pair("poll", &settings.poll), std::pair("stall", &settings.stall),
        std::pair("outsider_grace", &settings.outsider_grace),
        std::pair("recheck", &settings.recheck)}) {
    const Value* value = stated(given, key);
    if (value == nullptr) continue;
    *time = read_duration(*value);
    if (*time < Millis{10}) value->fail("must be at least 0.01s");
  }
  if (const Value* slowdown = stated(given, "slowdown"))
    settings.slowdown = read_optional_duration(*slowdown);
}

void read_caps(const Value* caps, GpuSettings& settings) {
  if (caps == nullptr) return;
  enum class Cap { driver, mps };
  settings.cap_by_driver = settings.cap_by_mps = false;
  for (const Value& item : items_in(caps)) {
    const bool driver = read_choice<Cap>(item, {"driver", "mps"}) == Cap::driver;
    (driver ? settings.cap_by_driver : settings.cap_by_mps) = true;
  }
}

bool names(const Value& entry, const Inventory& inventory, std::size_t gpu) {
  return entry.text == std::to_string(gpu) || entry.text == inventory.gpus[gpu].uuid;
}

}  // namespace

bool GpuSettings::manages(const Inventory& inventory, std::size_t gpu) const {
  return std::ranges::none_of(unmanaged,
                              [&](const Value& entry) { return names(entry, inventory, gpu); });
}

bool GpuSettings::knows_pids() const {
  static const bool in_first_namespace = [] {
    constexpr ino_t first = 0xEFFFFFFC;  // fixed by the kernel
    struct stat own{};
    return stat("/proc/self/ns/pid", &own) == 0 && own.st_ino == first;
  }();
  return local_pids || in_first_namespace;
}

GpuSettings read_gpu_settings(const Value& document) {
  GpuSettings settings;
  const Value* policy = stated(document, "policy");
  if (const Value* outsiders = policy ? stated(*policy, "outsiders") : nullptr)
    settings.outsiders = read_choice<OutsiderPolicy>(*outsiders, {"report", "stop", "fence"});
  const Value* given = stated(document, "gpus");
  if (given == nullptr) return settings;
  given->check_keys({"unmanaged", "lock_folder", "poll", "stall", "local_pids", "caps",
                     "outsider_grace", "logins", "tolerate", "xids", "slowdown", "recheck",
                     "check"});
  settings.stated =
      std::ranges::any_of(given->items, [](const Value& item) { return item.key != "unmanaged"; });
  settings.unmanaged = items_in(stated(*given, "unmanaged"));
  for (const Value& entry : settings.unmanaged) {
    if (!entry.as_text().starts_with("GPU-") &&
        entry.text.find_first_not_of("0123456789") != std::string::npos)
      entry.fail("is neither a GPU's index nor its UUID");
  }
  read_path(stated(*given, "lock_folder"), settings.lock_folder);
  read_path(stated(*given, "logins"), settings.logins);
  read_times(*given, settings);
  read_caps(given->find("caps"), settings);
  if (const Value* xids = stated(*given, "xids")) settings.xids = read_xid_responses(*xids);
  if (const Value* local = stated(*given, "local_pids")) settings.local_pids = read_boolean(*local);
  if (const Value* check = stated(*given, "check")) settings.check = check->as_text();
  if (const Value* tolerate = stated(*given, "tolerate")) {
    tolerate->check_keys({"programs", "users"});
    settings.tolerated_programs = texts_of(stated(*tolerate, "programs"));
    settings.tolerated_users = texts_of(stated(*tolerate, "users"));
  }
  return settings;
}

void check_gpu_settings(const GpuSettings& settings, const Inventory& inventory) {
  // A GPU that does not answer may be the one that is meant.
  if (inventory.gpus.empty() || inventory.index_of("")) return;
  for (const Value& entry : settings.unmanaged) {
    bool found = false;
    for (std::size_t gpu = 0; gpu < inventory.gpus.size(); ++gpu)
      found = found || names(entry, inventory, gpu);
    if (found) continue;
    entry.fail(fmt::format("is not one of this machine's GPUs, which go by UUID or as 0 to {}",
                           inventory.gpus.size() - 1));
  }
}

}  // namespace allot
