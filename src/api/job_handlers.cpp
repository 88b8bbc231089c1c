#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "api/handlers.hpp"
#include "api/page.hpp"
#include "api/privacy.hpp"
#include "api/reporting.hpp"
#include "api/submitter.hpp"
#include "api/views.hpp"
#include "spec/limits.hpp"
#include "spec/sources.hpp"

namespace allot::handlers {
namespace {

struct Submission {
  Submitter submitter;
  std::vector<Value> jobs;
  bool is_list = false;
};

Submission read_submission(const Request& request, bool is_dry_run) {
  Json body = parse_request(request.body);
  if (!body.is_object())
    throw InputError("the body must be a JSON object of job keys, or of `jobs`");
  Submission read{read_submitter(to_value(body["submitter"], "submitter"), request)};
  body.erase("submitter");
  Value given = to_value(body);
  read.is_list = given.find("jobs") != nullptr;
  if (read.is_list) {
    given.check_keys({"jobs"});
    if (!given.items[0].as_list().empty()) read.jobs = std::move(given.items[0].items);
  } else {
    read.jobs.push_back(std::move(given));
  }
  const std::size_t limit = is_dry_run ? limits::dry_run_jobs : limits::submitted_jobs;
  const std::size_t most = read.submitter.client ? 1 : limit;
  if (read.jobs.size() > most) {
    throw InputError(fmt::format("{} jobs at once is above the limit of {}{}", read.jobs.size(),
                                 most, is_dry_run ? " for a dry run" : ""));
  }
  return read;
}

// What there is to tell of jobs that have just been taken. A deadline's answer takes trials, so of
// a long list only the first get one.
Json notes_on(Host& host, const std::vector<JobId>& ids) {
  const std::map<JobId, JobRecord>& live = host.jobs().live();
  if (std::ranges::any_of(ids,
                          [&](JobId id) { return live.contains(id) && live.at(id).spec.deadline; }))
    host.decide_now();
  Json notes = Json::array();
  for (const JobId id : ids) {
    if (notes.size() == limits::dry_run_jobs) break;
    if (!live.contains(id)) continue;
    const JobRecord& job = live.at(id);
    const Json offer = host.jobs().timekeeper().offer(job.spec, job.submitter.account.uid);
    if (!job.spec.deadline && offer.is_null()) continue;
    notes.push_back(job_reference(job));
    notes.back().update({{"deadline", deadline_view(host, job)}, {"offer", offer}});
  }
  return notes;
}

void add_live_jobs(Host& host, const Viewer& viewer, JobId after, Page& page) {
  const std::map<JobId, JobRecord>& live = host.jobs().live();
  for (auto next = live.upper_bound(after);
       next != live.end() && !next->second.is_crew() && !page.full(); ++next)
    page.add(viewer.job(next->second));
}

// A few at a time, because a record can be large.
void add_all_jobs(Host& host, const Viewer& viewer, JobId after, Page& page) {
  constexpr std::int64_t batch = 20;
  for (bool more = true; more;) {
    const std::vector<std::string> records = host.site().logbook.store().jobs(false, after, batch);
    more = std::ssize(records) == batch;
    for (const std::string& stored : records) {
      if (page.full()) return;
      const JobRecord job = parse_record(stored);
      if (job.is_crew()) return;
      const auto live = host.jobs().live().find(job.id);
      page.add(viewer.job(live == host.jobs().live().end() ? job : live->second));
      after = job.id;
    }
  }
}

// To a `state`, an array stands for its tasks that wait.
bool matches(Host& host, const Value& wanted, const JobRecord& job) {
  const auto is = [&](const char* key, const std::string& actual) {
    const Value* value = stated(wanted, key);
    return value == nullptr || read_name(*value) == actual;
  };
  std::string state = to_string(job.state);
  if (job.is_array()) {
    const auto running =
        std::ranges::count_if(host.jobs().tasks_of(job.id), &JobRecord::holds_resources);
    state =
        job.tasks.ended() + running < job.spec.array.size() && !job.is_ending() ? "waiting" : "";
  }
  const JobId array = job.task ? job.task->array : job.id;
  return is("name", job.spec.name) && is("queue", job.spec.queue) && is("user", job.spec.user) &&
         is("state", state) && is("array", std::to_string(array));
}

}  // namespace

Answer submit(Host& host, const Request& request) {
  const Submission given = read_submission(request, false);
  const std::vector<JobId> ids = host.submit(given.jobs, given.submitter, request.caller);
  const Json notes = notes_on(host, ids);
  if (!given.is_list) return json_response(notes.empty() ? Json{{"id", ids[0]}} : notes[0], 201);
  Json answer{{"ids", ids}};
  if (!notes.empty()) answer["notes"] = notes;
  return json_response(answer, 201);
}

Answer dry_run(Host& host, const Request& request) {
  const Submission given = read_submission(request, true);
  Json answers = host.dry_run(given.jobs, given.submitter, request.caller);
  name_services(answers);
  return json_response(given.is_list ? answers : answers[0]);
}

Answer list_jobs(Host& host, const Request& request) {
  const auto add = number_in(request, "all") == 0 ? add_live_jobs : add_all_jobs;
  Page page;
  add(host, Viewer(host, request.caller), number_in(request, "after"), page);
  return page.response();
}

Answer list_events(Host& host, const Request& request) {
  const Viewer viewer(host, request.caller);
  return page_of(host.site().logbook.store(), Log::events, request,
                 [&](Json event) { return viewer.event(std::move(event)); });
}

Answer show(Host& host, const Request& request, const JobRecord& job) {
  return json_response(Viewer(host, request.caller).job(job));
}

Answer why(Host& host, const Request& request, const JobRecord& job) {
  return json_response(Viewer(host, request.caller).why(job, number_in(request, "brief") != 0));
}

Answer wait(Host& host, const Request& request, const JobRecord& job) {
  const auto state = request.query.find("while");
  if (job.live() && (state == request.query.end() || state->second == to_string(job.state)))
    return std::nullopt;
  return show(host, request, job);
}

Answer cancel(Host& host, const Request& request, const JobRecord& job) {
  const Json answer{{"id", job.id}, {"was", to_string(job.state)}};
  host.jobs().cancel(job, request.caller.name);
  return json_response(answer);
}

// All in one step, so that none of them starts on the GPUs of another.
Answer cancel_matching(Host& host, const Request& request) {
  const Value wanted = body_of(request);
  wanted.check_keys({"name", "queue", "user", "state", "array"});
  if (stated_keys(wanted).empty()) throw InputError("give a name, a queue, a user or a state");
  const Viewer viewer(host, request.caller);
  const auto has = [&](const char* key) { return stated(wanted, key) != nullptr; };
  // Others may well have jobs of the same name, so even an administrator must ask for those.
  const bool only_own = !has("user") && !has("queue") && !has("array");
  std::vector<JobId> ids;
  for (const auto& [id, job] : host.jobs().live()) {
    const bool own = job.submitter.account.uid == request.caller.account.uid;
    if (job.is_crew() || (only_own ? !own : !viewer.acts_for(job))) continue;
    const bool goes_with_array = job.task && std::ranges::binary_search(ids, job.task->array);
    if (!goes_with_array && matches(host, wanted, job)) ids.push_back(id);
  }
  for (const JobId id : ids) {
    const auto job = host.jobs().live().find(id);
    if (job != host.jobs().live().end() && job->second.is_array() && has("state")) {
      host.jobs().cancel_waiting_tasks(id, request.caller.name);
    } else {
      host.jobs().cancel(id, request.caller.name);
    }
  }
  return json_response({{"ids", ids}});
}

Answer update(Host& host, const Request& request, const JobRecord& job) {
  constexpr std::size_t most_bytes = std::size_t{32} << 10;  // they are not in the user's ration
  if (request.body.size() > most_bytes)
    throw InputError("the changes are above the limit of 32 KiB");
  host.update(job, body_of(request), request.caller);
  return show(host, request, host.jobs().live().at(job.id));
}

}  // namespace allot::handlers
