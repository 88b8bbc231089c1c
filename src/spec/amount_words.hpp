#pragma once

#include <string>
#include <vector>

#include "core/refusal.hpp"
#include "spec/json.hpp"

namespace allot {

// As JSON names it: "gpu_memory".
const char* key_of(Resource resource);
// "2", or "16 GiB".
std::string bare_amount(Resource resource, std::int64_t amount);
// "2 GPUs", or "16 GiB of memory".
std::string amount_of(Resource resource, std::int64_t amount);
// The same for what is lacking, which may be a driver's counter: "2 rdma/hca".
std::string amount_of(const Shortfall& lack, std::int64_t amount);
std::string amount_of(GpuUnits gpus);
// In GPUs, CPUs or MiB.
Json amount_to_json(Resource resource, std::int64_t amount);

// The first eight, and how many more there are.
std::string first_few(std::vector<std::string> items, std::string_view separator = ", ");

}  // namespace allot
