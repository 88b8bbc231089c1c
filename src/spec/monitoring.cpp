#include "spec/monitoring.hpp"

namespace allot {

Monitoring read_monitoring(const Value& /*document*/, Driver /*driver*/) { return {}; }

}  // namespace allot
