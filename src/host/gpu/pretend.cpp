#include <fmt/format.h>

#include "host/gpu/inventory.hpp"
#include "spec/job.hpp"
#include "spec/limits.hpp"
#include "spec/mig.hpp"
#include "spec/models.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot {

Inventory pretend_gpus(const Value& description) {
  constexpr const char* form = "is not a count and a model, such as 8xH100 or 2xA100,1xL40S";
  Inventory inventory{.pretend = true};
  for (const std::string& group : split(description.as_text(), ",+")) {
    const std::size_t times = group.find_first_not_of("0123456789 ");
    if (times == 0 || times >= group.size() - 1 || lower(group)[times] != 'x')
      description.fail(form);
    const std::string model = read_name(Value::of_flag(description.key, group.substr(times + 1)));
    const auto count =
        read_integer(Value::of_flag(description.key, group.substr(0, times)), 1, limits::node_gpus);
    GpuDevice gpu{.model = model, .memory = known_memory(model)};
    if (model_matches("MIG", model)) {
      gpu.mig = known_mig_profiles({model, gpu.memory});
      if (gpu.mig.empty())
        description.fail("asks for MIG, which allot knows only for " + models_with_mig());
    }
    for (std::int64_t copy = 0; copy < count; ++copy) {
      gpu.uuid = fmt::format("GPU-fa4efa4e-0000-4000-8000-{:012x}", inventory.gpus.size());
      inventory.gpus.push_back(gpu);
    }
    if (std::ssize(inventory.gpus) > limits::node_gpus) {
      description.fail(fmt::format("is above the limit of {} GPUs", limits::node_gpus));
    }
  }
  if (inventory.gpus.empty()) description.fail(form);
  return inventory;
}

}  // namespace allot
