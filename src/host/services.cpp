// How `Jobs` keeps each service's crews in step with its requests.

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "core/service.hpp"
#include "host/jobs.hpp"
#include "host/ports.hpp"

namespace allot {
namespace {

constexpr Millis usual_hold{600'000};
constexpr Millis listen_pause{1000};
constexpr Millis most_time_to_exit{5000};

ServiceTerms terms_of(const JobRecord& service) {
  const JobSpec& spec = service.spec;
  return {
      service.submitter.account.uid,
      spec.least_served(),
      spec.replicas,
      spec.concurrency,
      spec.sleep_after,
      spec.max_wait.value_or(std::max(usual_hold, spec.stages.ready_timeout.value_or(Millis{}))),
      std::max(spec.sleep_after.value_or(Millis{}), spec.stop_grace)};
}

bool is_listed(const JobRecord& crew) {
  return crew.holds_resources() && crew.stage == RunStage::running;
}

Lineup lineup_of(const std::vector<JobRecord*>& crews) {
  Lineup lineup;
  for (const JobRecord* crew : crews) {
    lineup.growing = lineup.growing || crew->state == JobState::starting;
    if (!is_listed(*crew)) continue;
    lineup.crews.push_back({crew->attempt, crew->ports(), crew->state == JobState::running});
  }
  return lineup;
}

}  // namespace

void Jobs::open_port(JobRecord& service, Fd listener) {
  try {
    if (!listener) listener = listen_for(service.spec.port, service.submitter.account);
    proxy_.open(service.id, terms_of(service), std::move(listener));
    if (!std::exchange(service.start_error, {}).empty()) service.warning.clear();
  } catch (const std::runtime_error& error) {
    // Something has taken it while no server ran.
    if (std::exchange(service.start_error, error.what()) != error.what())
      warn(service.id, "port", service.start_error + "; it is tried again every second");
    timers_.erase(service.id);
    timers_.try_emplace(service.id, *loop_, [this, &service] { open_port(service, {}); })
        .first->second.set(listen_pause.value);
  }
}

void Jobs::tend_services() {
  for (const JobId id : std::set(services_)) {
    const std::set<int> spent = proxy_.demand(id).spent;
    for (JobRecord* crew : crews_of(id)) {
      if (!crew->holds_resources() || !spent.contains(crew->attempt)) continue;
      if (crew->state == JobState::running) {
        stop(*crew,
             {JobState::cancelled, sleep_reason, "it has had no request for its sleep_after"},
             scheduler_actor);
      }
      const auto drain = drains_.find(crew->id);
      if (drain != drains_.end() && !drain->second.over) drain->second.timer.set(0);
    }
    proxy_.update(id, lineup_of(crews_of(id)));
    if (JobRecord& service = live_.at(id); !service.is_ending() && !service.deferred)
      meet_demand(service);
  }
}

// One crew waits at a time, so that each is asked for with the places of all the others in view.
void Jobs::meet_demand(JobRecord& service) {
  const JobSpec& spec = service.spec;
  ServiceLoad load{0, proxy_.demand(service.id).waiting, spec.least_served(), spec.replicas,
                   spec.sleep_after.has_value()};
  int leaving = 0;
  bool evicted = false;
  std::vector<JobRecord*> waiting;
  for (JobRecord* crew : crews_of(service.id)) {
    evicted = evicted || (crew->last_eviction && crew->state != JobState::running);
    if (crew->is_in_line()) {
      waiting.push_back(crew);
    } else {
      (crew->state == JobState::stopping ? leaving : load.replicas) += crew->crew_size();
    }
  }
  int wanted = load.more();
  if (load.replicas + leaving + wanted > load.most) wanted = 0;
  for (JobRecord* crew : waiting) {
    if (crew->crew_size() == wanted) {
      wanted = 0;
    } else {
      dismiss(*crew);
    }
  }
  if (wanted > 0) ask_for_crew(service, wanted, evicted);
  record_state(service);
}

void Jobs::ask_for_crew(JobRecord& service, int size, bool evicted) {
  const std::vector<JobRecord*> others = crews_of(service.id);
  std::set<int> ranks;
  for (const JobRecord* other : others) {
    for (const Seat& seat : other->seats) ranks.insert(seat.rank);
  }
  const JobId id = others.empty() ? first_crew_id(service.id) : others.back()->id + 1;
  JobRecord& crew = live_[id] = {.id = id,
                                 .spec = service.spec,
                                 .submitter = service.submitter,
                                 .submitted = service.submitted,
                                 .pretend = site_->inventory.pretend,
                                 .since = site_->now()};
  for (int rank = 0; crew.crew_size() < size; ++rank) {
    if (!ranks.contains(rank)) crew.seats.push_back({rank});
  }
  // One that takes an evicted one's place is no arrival, or evictions could go round in a circle.
  site_->scheduler.submit(request_of(crew), crew.since, {.returning = evicted, .evicted = evicted});
}

JobRequest Jobs::crew_request(const JobRecord& crew) const {
  const JobRecord& service = live_.at(public_id(crew.id));
  const Placement others = crew.holds_resources()
                               ? Placement{}
                               : placement_of(service.grants, service.spec, site_->inventory);
  const bool first = !service.started && !service.spec.sleep_after;
  JobRequest request = site_->compiler.replicas_request(
      crew.id, crew.spec, crew.crew_size(), others,
      first ? service.released.value_or(service.submitted) : crew.since);
  if (first) request.max_wait = crew.spec.max_wait;
  return request;
}

bool Jobs::is_draining(const JobRecord& crew) {
  if (!is_listed(crew) || !proxy_.knows(public_id(crew.id))) return false;
  const Time now = site_->now();
  Drain& drain = drains_
                     .try_emplace(crew.id, *loop_,
                                  [this, id = crew.id, tag = crew.tag] {
                                    drains_.at(id).over = true;
                                    if (const JobRecord* same = running(id, tag))
                                      pass_on_halt(*same);
                                  })
                     .first->second;
  drain.grace_ends = std::min(drain.grace_ends, now + crew.halt.grace);
  const Millis left =
      drain.grace_ends - now - std::min(Millis{crew.halt.grace.value / 4}, most_time_to_exit);
  proxy_.update(public_id(crew.id), lineup_of(crews_of(public_id(crew.id))));
  drain.over =
      drain.over || !left.any() || proxy_.demand(public_id(crew.id)).spent.contains(crew.attempt);
  if (!drain.over) drain.timer.set(left.value);
  return !drain.over;
}

}  // namespace allot
