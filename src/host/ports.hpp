#pragma once

#include "os/account.hpp"
#include "os/fd.hpp"
#include "spec/service_keys.hpp"
#include "spec/stages.hpp"

namespace allot {

// Listens at a service's port, if its owner could. Throws InputError.
Fd listen_for(const Port& port, const Account& owner);

// What a service's replicas go through. A probe of the service's own port means the replica's, and
// without `ready` one is ready when that takes a connection.
Stages replica_stages(Stages stages, const Port& port);

}  // namespace allot
