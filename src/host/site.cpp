#include "host/site.hpp"

#include <unistd.h>

#include "host/machine.hpp"

namespace allot {

Site::Site(const StateFolder& state, Inventory gpus, Settings given)
    : folder(&state),
      user(user_name(getuid())),
      inventory(std::move(gpus)),
      settings(std::move(given)),
      cluster(describe_machine(inventory, settings.labels, state.path())),
      rules(compile_rules(settings.config, cluster)),
      logbook(state.journal(), inventory.pretend),
      compiler(cluster),
      scheduler(cluster, packing_policy(cluster), rules) {}

}  // namespace allot
