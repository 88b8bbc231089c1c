#pragma once

#include <optional>

#include "api/http.hpp"
#include "host/host.hpp"

// What answers each route. routes.cpp has the table of their paths, and of who may use each.
namespace allot::handlers {

// Nothing, if the request waits for a change.
using Answer = std::optional<Response>;

// job_handlers.cpp
Answer submit(Host& host, const Request& request);
Answer dry_run(Host& host, const Request& request);
Answer list_jobs(Host& host, const Request& request);
Answer list_events(Host& host, const Request& request);
Answer show(Host& host, const Request& request, const JobRecord& job);
Answer why(Host& host, const Request& request, const JobRecord& job);
Answer wait(Host& host, const Request& request, const JobRecord& job);
Answer cancel(Host& host, const Request& request, const JobRecord& job);
Answer cancel_matching(Host& host, const Request& request);
Answer update(Host& host, const Request& request, const JobRecord& job);

// log_handlers.cpp
Answer logs(Host& host, const Request& request, const JobRecord& job);

// token_handlers.cpp
Answer create_token(Host& host, const Request& request);
Answer list_tokens(Host& host, const Request& request);
Answer revoke_token(Host& host, const Request& request, TokenId id);

// run_handlers.cpp
Answer exec(Host& host, const Request& request, const JobRecord& job);
Answer join(Host& host, const Request& request, const JobRecord& job);
Answer report_stage(Host& host, const Request& request, const JobRecord& job);
Answer launch(Host& host, const Request& request, const JobRecord& job);
Answer await_stop(Host& host, const Request& request, const JobRecord& job);
Answer report_exit(Host& host, const Request& request, const JobRecord& job);

// report_handlers.cpp
Answer report(Host& host, const Request& request);
Answer fit(Host& host, const Request& request);
Answer list_accounts(Host& host, const Request& request);
Answer overview(Host& host, const Request& request);
Answer metrics(Host& host, const Request& request);
Answer open_dashboard(Host& host, const Request& request);

// telemetry_handlers.cpp
Answer job_telemetry(Host& host, const Request& request, const JobRecord& job);
Answer list_findings(Host& host, const Request& request);

// site_handlers.cpp
Answer list_gpus(Host& host, const Request& request);
Answer list_queues(Host& host, const Request& request);
Answer show_server(Host& host, const Request& request);
Answer reload(Host& host, const Request& request);
Answer drain(Host& host, const Request& request);
Answer fail(Host& host, const Request& request);
Answer withdraw(Host& host, const Request& request);
Answer resume(Host& host, const Request& request);
Answer reserve(Host& host, const Request& request);
Answer list_reservations(Host& host, const Request& request);
Answer cancel_reservation(Host& host, const Request& request, ReservationId id);

}  // namespace allot::handlers
