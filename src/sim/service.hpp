#pragma once

#include <list>
#include <map>
#include <set>

#include "sim/recorder.hpp"
#include "spec/compile.hpp"

namespace allot {

// One service in a replay: its requests, and the replicas that it asks for and gives back. Each
// time that it asks, that is a job of its own to the scheduler.
class Service {
 public:
  // What the services of a replay share.
  struct Setting {
    Scheduler* scheduler;
    JobCompiler* compiler;
    Recorder* recorder;
    std::map<JobId, std::size_t> owners;  // the service that each of those jobs belongs to
    JobId next_id = 0;
  };

  Service(Setting& setting, const JobSpec& spec, std::size_t job);

  // When `tend` is next due, if nothing is done to it before.
  Time next_change() const;
  // Does all that is due now.
  void tend();
  bool is_past_its_limit() const;
  // The job that it waits with, if it does.
  std::optional<JobId> asking() const;

  // Each of these is followed by `tend`.
  void start(JobId id, const Placement& placement);
  void evict(JobId id, Json cause, Time by = end_of_time);
  void fail(JobId id, const std::string& target);
  // Gives back all that it has, with no event.
  void close();

 private:
  struct Server {
    Replica place;
    std::set<std::pair<Time, std::size_t>> requests;  // each with its end
    Time idle_since;
    Use use = Use::starting;
  };
  // Replicas that were asked for together.
  struct Group {
    JobId id = 0;
    int count = 0;
    std::vector<Server> servers;  // none while it waits
    Time ready;
    std::optional<Time> leaves;  // once it has been evicted
    Json cause;

    bool serves() const { return !servers.empty() && !leaves; }
  };

  Time now() const { return setting_->recorder->now(); }
  Outcome& outcome() const { return setting_->recorder->result.outcomes[job_]; }
  Group& group(JobId id);
  Placement placement() const;
  int serving() const;
  std::optional<Time> sleeps_at(const Group& group) const;

  void take_back_requests(Group& group);
  void leave(Group& group, Time at, const Json& cause);
  void vacate(Group& group);
  void forget(JobId id);
  void record_size(const Json& cause);
  void stop_leavers();
  void hand_out_requests();
  Server* free_server();
  void give_back_idle();
  void ask();
  void account_for(Server& server, bool starts);
  void update_state();

  Setting* setting_;
  const JobSpec* spec_;
  std::size_t job_;
  std::vector<std::pair<Time, std::size_t>> arrivals_;  // the next last
  std::set<std::pair<Time, std::size_t>> waiting_;
  std::list<Group> groups_;
  bool evicted_ = false;  // the journal has it as told to stop
  Millis ran_;
  std::optional<Time> awake_since_;
};

}  // namespace allot
