#pragma once

#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "core/form.hpp"
#include "core/ledger.hpp"
#include "core/seating.hpp"
#include "core/spread.hpp"

namespace allot {

// Replicas of one shape that are to be placed now.
struct Order {
  // A model that will do, and how many replicas its queue allows there.
  struct Model {
    const Variant* variant;
    int most;
    bool favoured = false;  // tried before those that are not
  };

  const Form* form;
  std::vector<Model> models;
  int least = 0;
  // The nodes where the job may use less than the ledger has free.
  std::map<NodeId, Stock> narrowed;
  bool only_narrowed = false;
  std::optional<int> domain;      // of `within`, if it is settled
  const Filter* among = nullptr;  // the only nodes to try
};

// Finds a place for replicas of one shape, whenever one exists.
//
// Preferred models come first. A gang gets as many replicas as it may, in as few domains and on as
// few nodes as possible. The policy chooses among what remains.
class Placer {
 public:
  explicit Placer(std::unique_ptr<Policy> policy) : policy_(std::move(policy)) {}
  Placer(const Placer& other) : policy_(other.policy_->clone()) {}
  Placer& operator=(const Placer&) = delete;

  Policy& policy() { return *policy_; }
  // The ledger must be the same one each time, and the form an interned one.
  std::optional<Placement> place(const Ledger& ledger, const Order& order);

 private:
  struct Choice {
    int slots = 0;
    Option option;
  };
  // A place, and what it is judged by.
  struct Found {
    int nodes = 0;
    int strain = 0;
    Rank rank;
    Placement placement;
  };
  struct Bid {
    Choice choice;
    NodeId node = 0;

    auto order() const { return std::tie(choice.option.strain, choice.option.rank, node); }
  };
  // What was worked out for a group, while the policy was at one lesson.
  template <class T>
  struct Known {
    std::uint64_t serial = 0;
    std::uint64_t lesson = 0;
    T value{};
  };
  using Choices = std::vector<Known<Choice>>;  // for one fit, by group

  std::optional<Found> place_on(const Order& order, bool only_favoured, const Filter* kinds);
  std::optional<Found> place_one(const Order& order, const Fit& fit, Choices& known);
  std::optional<Found> place_gang(const Order& order, const Fit& fit, int most, Choices& known);
  template <class Visit>
  void for_each_group(const Fit& fit, Choices& known, Visit visit);
  std::vector<Bid> narrowed_bids(const Order& order, const Fit& fit);
  std::vector<Bid> bids_for(const Order& order, const Fit& fit, int most, Choices& known);
  Stock stock_for(const Order& order, NodeId node) const;
  template <class T, class Work>
  const T& recall(std::vector<Known<T>>& known, std::size_t group, Work work_out) const;

  std::unique_ptr<Policy> policy_;
  Seater seater_{policy_.get()};
  const Ledger* ledger_ = nullptr;
  std::uint64_t lesson_ = 0;
  std::unordered_map<const Fit*, Choices> choices_;
  std::vector<Known<double>> costs_;  // by group
};

// The levels that a form's replicas keep together in: `within`, then `prefer_within`.
Levels levels_of(const Form& form);

}  // namespace allot
