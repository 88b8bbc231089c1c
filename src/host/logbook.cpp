#include "host/logbook.hpp"

#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "journal/event.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

// What the report of stages needs to know.
Json stage_fields(std::string_view event, const JobRecord& job) {
  Json fields = Json::object();
  if ((event == "start" || event == "resize") && job.state == JobState::starting)
    fields["stage"] = to_string(job.stage);
  const bool restarts = event == "stop" && job.restarts.not_before;
  const std::string& failed_in = restarts ? job.restarts.cause.failed_in : job.ending.failed_in;
  if ((restarts || !job.live()) && !failed_in.empty()) fields["failed_in"] = failed_in;
  if (job.prepared_in && (event == "ready" || event == "stop" || !job.live()))
    fields["prepare_seconds"] = thousandths_to_json(job.prepared_in->value);
  return fields;
}

}  // namespace

Logbook::Logbook(const std::string& path, bool pretend, std::string failure)
    : headroom_(path, std::move(failure)),
      store_(path, {wall_clock_ms()}, headroom_.log_bytes()),
      pretend_(pretend),
      clock_offset_(std::max(time_at({wall_clock_ms()}), store_.last_event_time()) -
                    Millis{uptime_ms()}) {}

Time Logbook::clock() const { return Millis{uptime_ms()} + clock_offset_; }

std::string Logbook::date_time(Time time) const { return format_date_time(since_1970(time)); }

void Logbook::record(const char* event, const JobRecord& job, const std::string& actor,
                     const Json& fields) {
  Json all = fields;
  all.update(stage_fields(event, job));
  record(make_event(clock(), event, job.spec.name,
                    {{"id", job.id}, {"uid", job.submitter.account.uid}}),
         actor, all);
  save(job);
}

void Logbook::record(Json event, const std::string& actor, const Json& fields) {
  const Time time{std::llround(event.at("t").get<double>() * 1000)};
  event.emplace("id", nullptr);  // a reader can count on the field, even where there is no job
  event["time"] = date_time(time);
  event["actor"] = actor;
  if (token_) event["by_token"] = *token_;
  event.update(fields);
  if (pretend_) event["pretend"] = true;
  store_.append(time, event);
  ++events_recorded_;
}

void Logbook::save(const JobRecord& job) {
  if (job.is_crew() && !job.live()) {
    store_.remove_job(job.id);
  } else {
    store_.put_job(job.id, job.live(), serialise(job));
  }
}

void Logbook::keep(const std::string& name, const Json& value) {
  store_.put_state(name, dump(value));
}

Json Logbook::kept(const std::string& name) {
  return Json::parse(store_.state(name).value_or("null"));
}

bool Logbook::commit() {
  bool changed = false;
  while (store_.commit() || !after_commit_.empty()) {
    changed = true;
    ++commits_;
    for (const auto& act : std::exchange(after_commit_, {})) act();
  }
  return changed;
}

}  // namespace allot
