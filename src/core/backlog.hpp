#pragma once

#include <bitset>
#include <climits>
#include <map>
#include <set>
#include <vector>

#include "core/state.hpp"

namespace allot {

// All that the rules ask about a waiting job, but for its user, age and time limit.
struct Traits {
  int priority = 0;
  bool spent = false;
  bool preemptible = false;
  bool ripe = false;
  bool claiming = false;
  Restraint restraint = Restraint::none;
  FormId form = 0;
  std::optional<JobId> holder;  // a job that holds is like no other
  Millis stop_grace;            // of a preemptible one, which reservations go by
  Millis stay;                  // where nodes have hours: for how long one must stay open

  auto operator<=>(const Traits&) const = default;
};

// A waiting job's place in its queue. The lower, the sooner.
struct Ticket {
  int lack_of_priority = 0;
  bool spent = false;
  GpuUnits user_use;
  std::int64_t arrival = 0;
  JobId job = 0;

  auto operator<=>(const Ticket&) const = default;
};

Ticket ticket_of(const State& state, const Job& job);

// The jobs of a queue that have the same traits. If the first cannot act, none can.
struct Line {
  // What the last tries found, and so which changes are worth another.
  struct Memory {
    std::uint64_t round = 0;          // in which it last had nothing to do
    std::uint64_t holds_version = 0;  // at which it last could not hold
    bool fresh = true;                // it has not been tried
    bool barred = false;
    bool hindered = false;
    bool resting = false;  // it may not search for victims far and wide
    bool owed = false;     // it has gone without such a search
    bool granted = false;  // the next may be of any length
  };

  Traits traits;
  GpuUnits gpus;     // at its least size
  GpuUnits replica;  // the least that one needs, rounded down
  bool gang = false;
  Memory memory;
  using Entry = std::tuple<UserId, std::int64_t, JobId>;  // with its arrival
  std::set<Entry> jobs;
  std::vector<Entry> heads;                         // each user's oldest
  std::set<std::pair<Millis, JobId>> by_time_left;  // those that have a limit

  Ticket first(const State& state) const;
  // The first of those that would be gone within `window`.
  std::optional<Ticket> first_within(const State& state, Millis window) const;
};

// A set of forms that may have false members.
using FormMask = std::bitset<512>;
inline std::size_t bit_of(FormId form) { return form % FormMask().size(); }

// The lines of one queue.
struct Lane {
  std::vector<Line> lines;
  std::map<Traits, std::size_t> places;
  std::map<GpuUnits, int> sizes;              // of the lines, counted
  std::map<std::pair<int, bool>, int> ranks;  // their priorities and whether unspent, counted
  std::set<std::int64_t> arrivals;
  bool fresh = false;       // some line is
  std::uint64_t round = 0;  // in which it last had nothing to do

  // What its lines wait for, as of that round. Lines may have gone since, but none has come.
  struct Summary {
    FormMask open_forms;  // of lines that are not barred
    bool barred = false;
    bool hindered = false;
    bool holds = false;
    bool preemptible = false;
    // The least GPUs of a line that may search, and of a resting one that may look at changes.
    GpuUnits smallest_searching{unlimited};
    GpuUnits smallest_resting{unlimited};
    // Of the gangs that may search.
    GpuUnits gang_replica{unlimited};
    std::pair<int, bool> gang_rank{INT_MIN, false};
  };
  Summary summary;

  // Notes that it has nothing to do.
  void settle(std::uint64_t in_round);
};

// The jobs that are waiting or claiming.
class Backlog {
 public:
  // A job's traits must not change while it is here.
  void add(const State& state, const Job& job);
  void remove(const State& state, const Job& job);

  std::vector<Lane>& lanes() { return lanes_; }
  const std::vector<Lane>& lanes() const { return lanes_; }  // by queue; may be fewer
  Line* find(QueueId queue, const Traits& traits);
  // Makes the line be tried again, whatever has changed.
  void refresh(QueueId queue, Line& line);
  void set_barred(Line& line, bool barred);

  // How many lines a form has, and how many of them the queues barred when they were last tried.
  struct Count {
    int lines = 0;
    int barred = 0;
  };
  // The forms that some job waits with.
  const std::map<FormId, Count>& forms() const { return forms_; }
  // Changes when a form comes or goes, or comes to have or to lack barred lines.
  std::uint64_t forms_version() const { return forms_version_; }

 private:
  void remove_line(Lane& lane, std::size_t place);

  std::vector<Lane> lanes_;
  std::map<FormId, Count> forms_;
  std::uint64_t forms_version_ = 0;
};

}  // namespace allot
