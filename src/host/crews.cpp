// How `Jobs` makes one job of a service's crews: in its state, in the journal, and in its end.

#include <nlohmann/json.hpp>

#include "host/jobs.hpp"
#include "journal/event.hpp"
#include "os/tcp_socket.hpp"

namespace allot {
namespace {

// A service is in the first of these that any of its crews is in.
constexpr std::array telling_states{JobState::running, JobState::starting, JobState::stopping,
                                    JobState::waiting};

const JobRecord* most_telling(const std::vector<JobRecord*>& crews) {
  for (const JobState state : telling_states) {
    const auto found = std::ranges::find(crews, state, &JobRecord::state);
    if (found != crews.end()) return *found;
  }
  return nullptr;
}

}  // namespace

std::vector<JobRecord*> Jobs::crews_of(JobId service) {
  std::vector<JobRecord*> crews;
  for (auto next = live_.lower_bound(first_crew_id(service));
       next != live_.end() && public_id(next->first) == service; ++next) {
    if (next->second.live()) crews.push_back(&next->second);
  }
  return crews;
}

const JobRecord* Jobs::waiter_of(const JobRecord& job) const {
  if (job.is_array()) {
    const JobRecord* found = nullptr;
    for (const JobRecord* task : tasks_of(job.id)) {
      if (task->is_in_line()) return task;
      if (found == nullptr && task->state == JobState::waiting && !task->deferred) found = task;
    }
    return found;
  }
  if (!job.is_service()) return job.state == JobState::waiting ? &job : nullptr;
  const JobRecord* found = nullptr;
  for (auto next = live_.lower_bound(first_crew_id(job.id));
       next != live_.end() && public_id(next->first) == job.id; ++next) {
    const JobRecord& crew = next->second;
    if (crew.is_in_line() || (found == nullptr && crew.state == JobState::waiting)) found = &crew;
  }
  return found;
}

void Jobs::seat(JobRecord& crew) {
  const JobRecord& service = live_.at(public_id(crew.id));
  crew.attempt = service.attempt;  // so that no two have the same number
  // The service's time runs for as long as any crew's, so each shepherd can see to its time_limit.
  crew.past.ran = service.ran_by(site_->now());
  std::set<int> taken;
  for (auto other = live_.lower_bound(first_crew_id(1)); other != live_.end(); ++other) {
    for (const Seat& one : other->second.seats) taken.insert(one.port);
  }
  for (Seat& one : crew.seats) taken.insert(one.port = unused_port(taken));
}

void Jobs::record(const char* event, JobRecord& job, const std::string& actor, Json fields) {
  if (!job.is_crew()) {
    site_->logbook.record(event, job, actor, fields);
    stir(job);
    return;
  }
  site_->logbook.save(job);
  JobRecord& service = live_.at(public_id(job.id));
  stir(service);
  const JobState was = service.state;
  const std::size_t had = service.grants.size();
  const std::string_view name = event;
  if (name == "warn") service.warning = job.warning;
  if (name == "evict") ++service.evictions;
  if (name == "stop" && job.restarts.not_before)
    service.restarts = {service.restarts.count + 1, job.restarts.cause};
  if (job.last_eviction && job.interrupted()) service.last_eviction = job.last_eviction;
  service.attempt = std::max(service.attempt, job.attempt);
  sum_up(service);

  if (service.grants.size() != had) {
    record_placement(service, job, had, std::move(fields));
  } else if (name == "evict") {
    // As for any job, to lose some of its replicas is a resize and no eviction.
    site_->logbook.record(service.state == JobState::stopping ? "evict" : "stopping", service,
                          actor, fields);
  } else if (name == "warn" || (name == "ready" && was != JobState::running)) {
    site_->logbook.record(event, service, actor, fields);
  } else {
    site_->logbook.save(service);
  }
}

void Jobs::record_placement(JobRecord& service, const JobRecord& crew, std::size_t had,
                            Json fields) {
  const bool waits_again = crew.state == JobState::waiting;
  if (!service.grants.empty()) {
    if (!crew.live()) fields = {{"reason", crew.ending.reason}};
    if (waits_again && fields.at("reason") == "evicted")
      fields.update(fields_of(crew.last_eviction));
    fields["replicas"] = placement_to_json(
        site_->cluster, placement_of(service.grants, service.spec, site_->inventory));
    site_->logbook.record(had == 0 ? "start" : "resize", service, scheduler_actor, fields);
  } else if (!service.is_ending()) {
    site_->logbook.record(waits_again ? "stop" : "sleep", service, scheduler_actor,
                          waits_again ? fields : Json::object());
  }
  // Where the others are decides where one that waits may go. One whose start failed keeps its
  // pause.
  for (const JobRecord* other : crews_of(service.id)) {
    if (other->is_in_line() && other->start_error.empty())
      site_->scheduler.amend(request_of(*other), site_->now());
  }
}

void Jobs::sum_up(JobRecord& service) {
  const std::vector<JobRecord*> crews = crews_of(service.id);
  const JobRecord* telling = most_telling(crews);
  const JobState idle = service.spec.sleep_after ? JobState::asleep : JobState::waiting;
  const JobState state = telling ? telling->state : idle;
  if (!service.is_ending() && state != service.state) service.enter(state, site_->now());
  service.grants.clear();
  service.seats.clear();
  for (const JobRecord* crew : crews) {
    if (!crew->holds_resources()) continue;
    service.grants.insert(service.grants.end(), crew->grants.begin(), crew->grants.end());
    service.seats.insert(service.seats.end(), crew->seats.begin(), crew->seats.end());
  }
  if (telling == nullptr || !telling->holds_resources()) return;
  if (!service.started) service.started = telling->since;
  if (!service.is_ending()) service.halt = {Halt::Then::wait, {}, "", telling->halt.message};
  service.stage = telling->stage;
  service.access.enforced = telling->access.enforced;
  service.cgroup = telling->cgroup;
  service.enclosure.checkpoints = telling->enclosure.checkpoints;
}

// To ask for a crew, or to withdraw one, is no event and costs no write, unless it ends a wait.
void Jobs::record_state(JobRecord& service) {
  const JobState was = service.state;
  sum_up(service);
  if (service.state == JobState::asleep && was != JobState::asleep)
    site_->logbook.record("sleep", service, scheduler_actor, Json::object());
}

void Jobs::dismiss(JobRecord& crew) {
  const JobId id = crew.id;
  if (!crew.restarts.not_before) site_->scheduler.set_aside(id, site_->now());
  if (crew.started || !crew.start_error.empty()) site_->logbook.store().remove_job(id);
  timers_.erase(id);
  live_.erase(id);
}

void Jobs::stop_service(JobRecord& service, const Ending& why, const std::string& actor) {
  if (service.is_ending()) return;
  proxy_.close(service.id);
  timers_.erase(service.id);
  service.enter(JobState::stopping, site_->now());
  service.halt = {Halt::Then::end, service.spec.stop_grace, why.reason, why.message};
  service.ending = why;
  for (JobRecord* crew : crews_of(service.id)) {
    if (crew->holds_resources()) {
      stop(*crew, why, actor);
    } else {
      dismiss(*crew);
    }
  }
  if (!crews_of(service.id).empty())
    site_->logbook.record("stopping", service, actor, {{"reason", why.reason}});
}

void Jobs::end_crew(JobRecord& crew, const std::string& actor) {
  const JobId id = crew.id;
  JobRecord& service = live_.at(public_id(id));
  const bool needed = !service.spec.sleep_after && crews_of(service.id).empty();
  const bool released =
      crew.halt.reason == sleep_reason || (crew.ending.reason == "idle_timeout" && !needed);
  if (!released) stop_service(service, crew.ending, actor);
  record("finish", crew, actor, Json::object());
  leave_attempt(crew);
  live_.erase(id);
  if (service.is_ending() && crews_of(service.id).empty()) end(service, service.ending, actor);
}

}  // namespace allot
