#pragma once

#include <string>

#include "core/scheduler.hpp"
#include "host/confine/confinement.hpp"
#include "host/gpu/inventory.hpp"
#include "host/logbook.hpp"
#include "host/restore.hpp"
#include "host/settings.hpp"
#include "host/state_folder.hpp"
#include "spec/compile.hpp"

namespace allot {

// What all parts of a server work on: the machine, its settings, its journal and its scheduler.
struct Site {
  Site(const StateFolder& state, Inventory gpus, Settings given, std::string write_failure);
  Site(const Site&) = delete;
  Site& operator=(const Site&) = delete;

  Time now() const { return logbook.clock(); }
  const Node& node() const { return cluster.nodes[0]; }
  // On this machine, and by this journal's clock.
  Rules rules_of(Config config) const;

  const StateFolder* folder;
  std::string user;  // who runs the server
  Inventory inventory;
  Settings settings;
  Confinement confinement;
  Cluster cluster;
  Logbook logbook;
  Provenance provenance;
  Time last_heard;  // the time of the last event that the server found in its journal
  Rules rules;
  JobCompiler compiler;
  Scheduler scheduler;
};

}  // namespace allot
