#pragma once

#include "core/plan.hpp"
#include "core/rules.hpp"
#include "spec/json.hpp"

namespace allot {

// One queue, on a server or a cluster. `queue` is what the rules state for it.
Json queue_view(const QueueReport& report, const QueueRules& queue, const Rules& rules);

}  // namespace allot
