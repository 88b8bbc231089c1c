#pragma once

#include <string>
#include <vector>

#include "kube/client/access.hpp"

namespace allot::kube {

// The current context of these files. As for kubectl, the first to define a name wins. Throws
// InputError, also for a setting of that context that allot would not honour.
Access read_kubeconfig(const std::vector<std::string>& paths);

}  // namespace allot::kube
