#pragma once

#include "accounts/sheet.hpp"

namespace allot {

// Sums `account` and `meter` events onto the sheets of models, nodes and users. A figure is the
// GPU-seconds of a class, with any cause after a colon ("stranded:memory"), or is one of
// "measured", "used" and "joules". An event costs what it lists.
class GpuFold {
 public:
  // Times must not fall.
  void apply(const Json& event, Time t, Sheets& sums);
  // Brings the sums up to `t`.
  void settle(Time t, Sheets& sums);

  bool knows(const std::string& node) const { return nodes_.contains(node); }

  // REQUIRES: it has just been settled.
  Json save() const;
  void load(const Json& saved, Time t);

 private:
  struct Entry {
    std::string model;
    std::string figure;
    std::string user;
    std::string queue;  // empty unless a job has it
    double gpus = 0;
  };
  struct NodeEntries {
    std::vector<Entry> entries;
    std::string cause = "placement";
    Time since;
    Millis waited;  // `waited_` then
  };

  void move_to(Time t);
  NodeEntries& settled(const std::string& node, Sheets& sums);

  std::map<std::string, NodeEntries> nodes_;
  Time now_;
  bool waiting_ = false;
  Millis waited_;  // for how long, in all, jobs have been waiting
};

}  // namespace allot
