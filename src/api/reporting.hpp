#pragma once

#include "accounts/report.hpp"
#include "api/http.hpp"
#include "api/page.hpp"
#include "os/event_loop.hpp"

// What a server's routes and a cluster's share of reports and the journal.
namespace allot {

// That of GET /v1/reports/NAME.
ReportQuery report_query_of(const Request& request, const Store& journal);
// Whether it is to say how things stand, too.
bool wants_prospects(const Request& request, const ReportQuery& query);

// Answers with the report, and the fields of `more`. It is made on a thread of its own, from the
// journal as it is once the loop has gone round.
void report_later(EventLoop& loop, const Request& request, const Store& journal, ReportQuery query,
                  ReportBasis basis, const Json& more);

// A page of a log, by the query's `after`, `job`, `from` and `to`. `view` returns what the caller
// may see of an event, or null.
Response page_of(Store& journal, Log log, const Request& request,
                 const std::function<Json(Json)>& view);

// The body of POST /v1/fit.
Value fit_keys_in(const Request& request);

}  // namespace allot
