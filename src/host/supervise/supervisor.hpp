#pragma once

#include "host/supervise/overseer.hpp"

namespace allot {

// Runs a launch's stages and replicas as children of this process, and returns when nothing that
// they started is left. The first replica to fail gives the result, and stops the others.
//
// It takes over the signals of the calling process, which must have one thread.
Exit supervise(const Launch& launch, Overseer& overseer);

}  // namespace allot
