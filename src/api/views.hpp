#pragma once

#include "host/host.hpp"

namespace allot {

// The JSON that the API answers with, and that `--json` prints. docs/api.md lists the fields.
Json job_view(const Host& host, const JobRecord& job);
Json why_view(const Host& host, const JobRecord& job);
Json server_view(const Host& host);
// `host` may be null, for GPUs that no server manages.
Json gpus_view(const Inventory& inventory, const Host* host);

}  // namespace allot
