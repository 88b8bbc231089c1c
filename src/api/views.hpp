#pragma once

#include "host/host.hpp"

namespace allot {

// The JSON that the API answers with, and that `--json` prints. docs/api.md lists the fields.

// job_views.cpp
Json job_view(const Site& site, const JobRecord& job);
// `brief` leaves out what takes trials to work out: all but the reason.
Json why_view(Host& host, const JobRecord& job, bool brief);
// `id` and `name`
Json job_reference(const JobRecord& job);

// site_views.cpp
Json server_view(Host& host);
// GPUs that no server manages.
Json gpus_view(const Inventory& inventory);
Json gpus_view(Host& host);
Json queues_view(const Site& site);
Json reservations_view(Host& host);

}  // namespace allot
