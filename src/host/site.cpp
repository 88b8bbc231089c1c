#include "host/site.hpp"

#include <unistd.h>

#include "host/machine.hpp"

namespace allot {

Site::Site(const StateFolder& state, Inventory gpus, Settings given, std::string write_failure)
    : folder(&state),
      user(user_name(geteuid())),
      inventory(std::move(gpus)),
      settings(std::move(given)),
      confinement(settings.cgroup, state.path()),
      cluster(describe_machine(inventory, settings.labels, state.path())),
      logbook(state.journal(), inventory.pretend, std::move(write_failure)),
      provenance(take_in(logbook, state.path())),
      last_heard(logbook.store().last_event_time()),
      rules(rules_of(settings.config)),
      compiler(cluster, logbook.since_1970({})),
      scheduler(cluster, packing_policy(cluster), rules) {
  compiler.resize_by_restarting();
}

Rules Site::rules_of(Config config) const {
  config.origin = logbook.since_1970({});
  return compile_rules(config, cluster);
}

}  // namespace allot
