#pragma once

#include <map>

#include "core/refusal.hpp"
#include "core/state.hpp"

namespace allot {

// Tells whether a job could run at all: alone, with all the hardware in service.
class Admission {
 public:
  Admission(const Cluster& cluster, const Rules& rules) : idle_(cluster, rules) {}

  std::optional<Refusal> never_runs(const JobRequest& request);
  void forget_fits() {
    fitting_.clear();
    let_in_.clear();
  }
  void set_limits(const std::map<Target, Watts>& limits);
  // The cluster with nothing on it. Its queue and form ids are its own.
  const State& idle() const { return idle_; }

 private:
  const Models& fitting_models(const Job& job);

  std::optional<Refusal> site_verdict(const Job& job, const Models& models);

  State idle_;
  std::map<FormId, Models> fitting_;
  // The forms that budgets and hours let in, with the models tried and the longest stay so far.
  std::map<std::pair<FormId, Models>, Millis> let_in_;
};

}  // namespace allot
