#pragma once

#include <functional>

#include "core/access.hpp"
#include "core/gate.hpp"
#include "core/placer.hpp"
#include "core/supply.hpp"

namespace allot {

// A try at starting a job on what is free.
struct StartAttempt {
  std::optional<Placement> placement;
  bool barred = false;    // the queues ruled out some model
  bool hindered = false;  // holds, reservations, hours or power kept it from some place
};

StartAttempt find_start(const State& state, Placer& placer, const Job& job);
// The replicas that a running elastic job can add; none if it cannot grow.
Placement find_growth(const State& state, Placer& placer, const Job& job);
// What a job that `has` some replicas lacks of its least size, where some nodes have other `stocks`
// free than the ledger says. `allows` judges what it would have in all.
std::optional<Placement> find_place(const State& state, Placer& placer, const Access& access,
                                    const Supply& supply, std::map<NodeId, Stock> stocks,
                                    const Placement& has,
                                    const std::function<bool(const Charge&)>& allows);
// Whether the form's least size fits in what is free, whatever queues, holds and reservations say.
bool fits(const State& state, const Job& job, const Variant& variant);

}  // namespace allot
