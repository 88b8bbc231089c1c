#include "host/confine/confine_settings.hpp"

#include "spec/job.hpp"
#include "spec/units.hpp"

namespace allot {

ConfineSettings read_confine_settings(const Value& document) {
  ConfineSettings settings;
  const Value* given = stated(document, "confinement");
  if (given == nullptr) return settings;
  given->check_keys({"scratch", "processes", "log", "logs_per_user"});
  if (const Value* scratch = stated(*given, "scratch")) {
    settings.scratch = scratch->as_text();
    if (!settings.scratch.starts_with('/')) scratch->fail("is not an absolute path");
  }
  if (const Value* processes = stated(*given, "processes"))
    settings.processes = read_integer(*processes, 1, 4'000'000);
  for (const auto& [key, size] :
       {std::pair("log", &settings.log), std::pair("logs_per_user", &settings.logs_per_user)}) {
    const Value* value = stated(*given, key);
    if (value) *size = read_size(*value);
    if (value && !size->any()) value->fail("must be above zero");
  }
  return settings;
}

}  // namespace allot
