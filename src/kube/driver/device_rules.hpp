#pragma once

#include <map>
#include <set>

#include "kube/driver/board.hpp"

namespace allot::kube {

// How the reason begins of a filter from which nodes have been struck off.
inline constexpr const char* struck_reason = "its claims, whose devices are taken";

// Compiles a pod's unallocated claims to the core's terms: an amount of GPUs of some kinds, on the
// nodes that could allocate them. That is coarser than what claims can say, so a node that has the
// amount but not the devices is struck off when it is found out, until some device comes free.
class DeviceRules {
 public:
  using Specs = std::vector<const ClaimSpec*>;
  struct Choice {
    MilliGpus gpus;
    std::optional<FilterId> kinds;
    std::optional<CounterId> selected;  // if it takes only some GPUs of those kinds
  };
  struct Compiled {
    Hindrance fault;
    std::vector<Choice> choices;  // the preferred first
    FilterId nodes = 0;
  };

  DeviceRules(Board& board, Claims& claims) : board_(&board), claims_(&claims) {}

  const Compiled& compile(const Specs& specs);
  // The node refused them. Strikes it off, and each other that has room for the shape and would.
  void strike(const Specs& specs, NodeId node, const Shape& shape, const std::string& refusal);
  // Gives the struck nodes another chance, if devices have come free.
  void refresh();

 private:
  struct Entry {
    Compiled compiled;
    std::vector<NodeId> struck;
  };

  Entry& entry_of(const Specs& specs);
  Choice choice_of(MilliGpus gpus, const Selection& usable);
  void add_choices(const Specs& specs, Compiled& compiled);
  std::string refusal_of(NodeId node, const Specs& specs, bool when_empty) const;

  Board* board_;
  Claims* claims_;
  std::map<std::string, Entry> entries_;
  std::uint64_t releases_ = 0;
};

}  // namespace allot::kube
