#pragma once

#include <functional>
#include <map>
#include <memory>

#include "kube/driver/device_rules.hpp"
#include "kube/driver/history.hpp"
#include "kube/driver/node_rules.hpp"

namespace allot::kube {

// A board, with all that is worked out against it.
struct Table {
  Table(World& world, const Roster& roster, const Legacy& legacy, Time now)
      : board(world, roster, legacy, now),
        census(board, world),
        nodes(board, census),
        devices(board, world.claims) {}

  Board board;
  Census census;
  NodeRules nodes;
  DeviceRules devices;
  std::map<std::string, JobId> unborne;  // the core's jobs for allocated claims that no pod bears
};

struct Options {
  std::string kubeconfig;
  Settings settings;
  std::string journal;  // a path
  bool shadow = false;
  PeerChoice peers;
  std::function<void(const std::string&)> note;  // tells the operator
};

// What the parts of a leading scheduler share. Times are since 1970.
struct Scene {
  Scene(EventLoop& loop, const Options& given);

  Time clock() const;
  Board& board() const { return table->board; }
  Scheduler& scheduler() const { return table->board.scheduler(); }
  void at(Time time, std::function<void()> act) { agenda.emplace(time, std::move(act)); }
  // Has the gang looked at again then.
  void revisit(JobId gang, Time time);
  // Has the core told anew what the gang has: at once, and again then.
  void reseat_until(Gang& gang, Time time);
  // A job has arrived or ended.
  void count_turnover();
  // Takes back a place that the cluster does not have the pod in.
  void unplace(Member& member);
  // Keeps the gang from the core for a time that doubles with each failure.
  void pause(Gang& gang, Hindrance why, Millis first);

  const Options* options;
  Millis clock_offset;
  Time now;
  History history;
  Roster roster;
  Client client;  // its calls are dropped with it, so none is sent once the lease is lost
  World world;
  std::unique_ptr<Table> table;
  bool stale = true;       // the table must be made anew before the next decision
  bool recovering = true;  // half-bound gangs are being finished, before all else
  Time began;
  std::int64_t turnover = 0;
  std::int64_t nodes_changed_in = -1;  // the turnover after that last happened
  std::uint64_t version = 0;           // changes when what is free or what waits does
  // A gang grows only into what no job of any queue can use. One that the core would grow sooner
  // yields: it applies again when the core has nothing else to do, and what is free then is spare.
  std::set<JobId> yielding;
  bool spare = false;
  std::set<std::string> kept_volumes;
  std::multimap<Time, std::function<void()>> agenda;
};

// Which namespaces someone may see.
using Sight = std::function<bool(const std::string& space)>;

// The job as others may know it: by name only if they may see its namespace.
std::string label_of(const Scene& scene, JobId job, const Sight& sight);

}  // namespace allot::kube
