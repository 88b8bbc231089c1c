#pragma once

#include <functional>
#include <string>

#include "spec/value.hpp"

namespace allot {

using RowHandler = std::function<void(const Value& keys)>;

// Gives each row of a CSV file as a map of job keys. The columns may be job keys, or those of
// Alibaba's `openb` pod lists or of Microsoft's `philly` trace.
void read_job_table(const std::string& path, const RowHandler& handle);

// Gives each row as a map of node keys. The columns may be node keys, or `openb`'s node list.
void read_node_table(const std::string& path, const RowHandler& handle);

}  // namespace allot
