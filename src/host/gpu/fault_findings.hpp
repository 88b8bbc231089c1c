#pragma once

#include "host/gpu/patrol.hpp"
#include "telemetry/casebook.hpp"

namespace allot {

// Keeps one finding open for each GPU that is at fault: by the server's own judgement, by an
// administrator's, or because it did not answer at the start. `patrol` is null for pretend GPUs.
void mind_faulty_gpus(const Site& site, const Outages& outages, const Patrol* patrol,
                      telemetry::Casebook& casebook);

}  // namespace allot
