#include "api/reporting.hpp"

#include <unistd.h>

#include <mutex>
#include <nlohmann/json.hpp>

#include "accounts/fits.hpp"
#include "os/process.hpp"
#include "os/timer.hpp"
#include "os/worker.hpp"
#include "spec/instants.hpp"

namespace allot {
namespace {

struct Commission {
  std::string journal;
  ReportQuery query;
  ReportBasis basis;
  Json more;
};

// One at a time and at a low priority, so that no number of them takes the scheduler's CPU.
Response fill(const std::weak_ptr<const Commission>& wanted) {
  static auto* const turn = new std::mutex;        // a thread may outlast the program's statics
  [[maybe_unused]] const int niceness = nice(10);  // of this thread alone
  const std::scoped_lock lock(*turn);
  const std::shared_ptr<const Commission> order = wanted.lock();
  if (!order) return {};  // its client has gone
  try {
    Store journal(order->journal);
    Json report = make_report(journal, order->query, order->basis);
    report.update(order->more);
    return json_response(report);
  } catch (const InputError& error) {
    return error_response(400, error.what());
  } catch (const std::exception& error) {
    return error_response(500, std::string("the journal cannot be read: ") + error.what());
  }
}

class ReportErrand : public Errand {
 public:
  ReportErrand(EventLoop& loop, const Request& request, Commission order)
      : order_(std::make_shared<const Commission>(std::move(order))),
        worker_(loop),
        timer_(loop, [this, &request] { begin(request); }) {
    timer_.set(0);
  }

 private:
  void begin(const Request& request) {
    worker_.run([order = std::weak_ptr(order_), reply = request.reply] {
      return [reply, response = fill(order)] { reply(response); };
    });
  }

  std::shared_ptr<const Commission> order_;
  Worker worker_;
  Timer timer_;
};

// The query's `from` or `to`, in the journal's time.
std::optional<Time> time_in(const Request& request, const char* name, const Store& journal) {
  const std::optional<Value> value = value_in(request, name);
  if (!value) return std::nullopt;
  return read_past_instant(*value, {wall_clock_ms()}) - journal.origin();
}

}  // namespace

ReportQuery report_query_of(const Request& request, const Store& journal) {
  const std::string name = request.path.substr(request.path.rfind('/') + 1);
  ReportQuery query =
      read_report_query({Value::Kind::text, "report", name}, value_in(request, "by"));
  query.from = time_in(request, "from", journal);
  query.to = time_in(request, "to", journal);
  return query;
}

bool wants_prospects(const Request& request, const ReportQuery& query) {
  return query.name == "capacity" && number_in(request, "brief") == 0;
}

void report_later(EventLoop& loop, const Request& request, const Store& journal, ReportQuery query,
                  ReportBasis basis, const Json& more) {
  request.errand = std::make_unique<ReportErrand>(
      loop, request, Commission{journal.path(), std::move(query), std::move(basis), more});
}

Response page_of(Store& journal, Log log, const Request& request,
                 const std::function<Json(Json)>& view) {
  std::int64_t after = number_in(request, "after");
  if (const std::optional<Time> from = time_in(request, "from", journal))
    after = std::max(after, journal.seq_before(log, *from));
  const Time to = time_in(request, "to", journal).value_or(end_of_time);
  const bool of_job = log == Log::events && request.query.contains("job");
  Page page;
  for (bool more = true; more;) {
    const std::vector<Store::Line> lines =
        of_job ? journal.events_of(number_in(request, "job"), after, page_size)
               : journal.lines(log, after, page_size);
    more = !lines.empty();
    for (const Store::Line& line : lines) {
      if (page.full() || line.t >= to) return page.response();
      after = line.seq;
      Json event = view(Json::parse(line.text));
      if (event.is_null()) continue;
      event["seq"] = line.seq;
      page.add(event);
    }
  }
  return page.response();
}

Value fit_keys_in(const Request& request) {
  Value keys = to_value(parse_request(request.body));
  keys.check_keys(fit_keys());
  return keys;
}

}  // namespace allot
