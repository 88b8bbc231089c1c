#pragma once

#include "host/site.hpp"

namespace allot {

// Throws InputError for a key that this machine's GPUs cannot honour.
void check_gpu_keys(const JobSpec& spec, const Site& site);

}  // namespace allot
