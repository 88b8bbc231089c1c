#pragma once

#include "core/backlog.hpp"
#include "core/evictor.hpp"
#include "core/gate.hpp"

namespace allot {

// What has changed since every waiting job last had nothing to do, and so which are worth trying
// again. This is what makes a decision cost what changed, not what exists.
class Round {
 public:
  // What a line is worth trying.
  struct Due {
    enum class Look { powerless, nowhere, at_changes, everywhere };

    bool start = false;
    Look evict = Look::powerless;
    bool near = false;  // evicting could make room for a replica on a changed node
    bool hold = false;
    bool squeeze = false;  // others may shrink or move for it

    bool any() const { return start || squeeze || evict > Look::nowhere || hold; }
  };
  // The bounds on what the jobs of one queue can do.
  struct Outlook {
    GpuUnits by_quota;    // the largest that is entitled somewhere up the tree
    GpuUnits by_reclaim;  // the same, if anybody borrows
    GpuUnits by_share;    // the largest that `fair-share` might serve
    GpuUnits by_nothing;  // unlimited if it runs nothing and anybody borrows
    const Evictable* weakest = nullptr;
    const Evictable* weakest_on_changes = nullptr;
    QueueId queue = 0;
    Leeway leeway;
    // The same for jobs that do not outrank one of their own queue that holds room.
    int holder_priority = INT_MIN;
    Leeway leeway_behind;
  };

  // Adds the state's changes to those of a round that was cut short.
  void begin(State& state, const Backlog& backlog);
  void end();
  // Before each pick, since the last may have used up what changed.
  void survey(const State& state, const Backlog& backlog);

  std::uint64_t number() const { return number_; }
  const std::vector<NodeId>& nodes() const { return nodes_; }
  const Donors& donors() const { return donors_; }
  Outlook outlook(const State& state, QueueId queue, const Lane& lane) const;
  bool concerns(const State& state, const Lane& lane, const Outlook& outlook) const;
  std::vector<std::pair<Line*, Due>> due_lines(const State& state, Lane& lane,
                                               const Outlook& outlook) const;

  // A form sleeps while it fits nowhere.
  void set_asleep(FormId form, bool asleep);
  bool is_asleep(FormId form) const { return forms_[form].asleep; }
  // For the rest of the round: it fits only where something is held, and if `even_as_a_guest`, only
  // where the holder is about to start.
  void set_hindered(FormId form, bool even_as_a_guest);
  bool is_hindered(FormId form) const { return forms_[form].hindered_in == number_; }

 private:
  struct FormState {
    bool asleep = false;
    bool roomy = false;     // a changed node takes a replica
    bool may_hold = false;  // as of `holds_moves_`
    std::uint64_t hindered_in = 0;
    std::uint64_t shut_out_in = 0;  // hindered even as a guest
  };
  // A changed node.
  struct Spot {
    struct Tenant {
      QueueId queue;
      GpuUnits gpus;
      Evictable standing;
      // `largest_taker`, for the queue that asked last.
      mutable QueueId asker = whole_cluster;
      mutable GpuUnits largest;
    };

    // The most that a job of the queue, with so many GPUs, might take here from other queues.
    GpuUnits spoils(const State& state, QueueId queue, GpuUnits gpus) const;

    GpuUnits free;
    GpuUnits borrowed;    // what is evictable there and in a queue over its quota
    GpuUnits over_share;  // the same, as far as `fair-share` could take it
    std::vector<Tenant> evictable;
  };
  // By which rules a line might evict.
  struct Means {
    bool at_home = false;
    bool on_guests = false;
    bool by_quota = false;
    bool by_share = false;
  };

  bool is_kept_out(const State& state, const Lane& lane, const Line& line,
                   const Outlook& outlook) const;
  bool is_roomy(const State& state, const Form& form) const;
  void survey_nodes(const State& state);
  bool concerns_evictions(const State& state, const Lane& lane, const Outlook& outlook) const;
  Due due(const State& state, const Line& line, const Outlook& outlook) const;
  Means means_of(const State& state, const Line& line, const Outlook& outlook) const;
  bool is_near(const State& state, const Line& line, const Outlook& outlook,
               const Means& means) const;
  void find_look(const State& state, const Line& line, const Outlook& outlook, Due& due) const;

  std::uint64_t number_ = 1;
  std::vector<NodeId> nodes_;
  bool everything_ = false;
  bool loosened_ = false;
  bool use_changed_ = false;
  bool holds_changed_ = false;
  std::uint64_t holds_version_ = 0;
  std::uint64_t holds_moves_ = 0;

  std::vector<FormState> forms_;
  FormMask roomy_;
  FormMask may_hold_;
  bool some_awake_ = false;
  std::vector<Spot> spots_;
  GpuUnits most_free_;
  GpuUnits all_free_;
  Donors donors_;
};

}  // namespace allot
