#pragma once

#include "host/host.hpp"

namespace allot {

// The JSON that the API answers with, and that `--json` prints. docs/api.md lists the fields.

// job_views.cpp
Json job_view(Host& host, const JobRecord& job);
// Where it stands with its deadline, also after its end; null if it has none.
Json deadline_view(Host& host, const JobRecord& job);
// Replaces the ids of crews in the scheduler's answer by those of their services.
void name_services(Json& answer);
// `brief` leaves out what takes trials to work out: all but the reason.
Json why_view(Host& host, const JobRecord& job, bool brief);
// `id` and `name`
Json job_reference(const JobRecord& job);

// gpu_views.cpp
// GPUs that no server manages.
Json gpus_view(const Inventory& inventory);
Json gpus_view(Host& host);
// Adds to the view of a replica what part of its GPU it has.
void describe_part(const Grant& grant, Json& replica);
// What `allot check` says of sharing, outsiders and health.
std::vector<Diagnostic> gpu_diagnostics(Host& host);

// site_views.cpp
// `brief` leaves out the warnings and diagnostics, which take some looking for.
Json server_view(Host& host, bool brief);
Json window_of(const Site& site, const Reservation& reservation);
// With no queues configured, it has `user`'s own even if that has had no job.
Json queues_view(const Site& site, const std::string& user);
Json reservations_view(Host& host);

}  // namespace allot
