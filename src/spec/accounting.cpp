#include "spec/accounting.hpp"

namespace allot {

Accounting read_accounting(const Value& /*document*/) { return {}; }

}  // namespace allot
