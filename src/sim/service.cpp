#include "sim/service.hpp"

#include <algorithm>

#include "core/service.hpp"

namespace allot {

Service::Service(Setting& setting, const JobSpec& spec, std::size_t job)
    : setting_(&setting), spec_(&spec), job_(job) {
  for (const ServiceRequest& request : spec.requests)
    arrivals_.emplace_back(request.at, arrivals_.size());
  std::ranges::sort(arrivals_, std::greater{});
  outcome().request_waits.resize(arrivals_.size());
}

Service::Group& Service::group(JobId id) { return *std::ranges::find(groups_, id, &Group::id); }

Placement Service::placement() const {
  Placement all;
  for (const Group& group : groups_) {
    for (const Server& server : group.servers) all.push_back(server.place);
  }
  return all;
}

int Service::serving() const {
  int count = 0;
  for (const Group& group : groups_) count += group.serves() ? group.count : 0;
  return count;
}

std::optional<JobId> Service::asking() const {
  const auto found =
      std::ranges::find_if(groups_, [](const Group& one) { return one.servers.empty(); });
  return found == groups_.end() ? std::nullopt : std::optional(found->id);
}

// It keeps its least size for as long as it has any replica.
std::optional<Time> Service::sleeps_at(const Group& group) const {
  const int left = serving() - group.count;
  if (!spec_->sleep_after || !group.serves() || (left > 0 && left < spec_->least_served()))
    return std::nullopt;
  Time idle_since = group.ready;
  for (const Server& server : group.servers) {
    if (!server.requests.empty()) return std::nullopt;
    idle_since = std::max(idle_since, server.idle_since);
  }
  return idle_since + *spec_->sleep_after;
}

Time Service::next_change() const {
  Time next = arrivals_.empty() ? end_of_time : arrivals_.back().first;
  if (spec_->time_limit && awake_since_)
    next = std::min(next, *awake_since_ + *spec_->time_limit - ran_);
  for (const Group& group : groups_) {
    next = std::min(
        {next, group.leaves.value_or(end_of_time), sleeps_at(group).value_or(end_of_time)});
    if (group.serves() && group.ready > now()) next = std::min(next, group.ready);
    for (const Server& server : group.servers) {
      if (!server.requests.empty()) next = std::min(next, server.requests.begin()->first);
    }
  }
  return next;
}

bool Service::is_past_its_limit() const {
  return spec_->time_limit && awake_since_ && ran_ + (now() - *awake_since_) >= *spec_->time_limit;
}

void Service::tend() {
  for (; !arrivals_.empty() && arrivals_.back().first <= now(); arrivals_.pop_back())
    waiting_.insert(arrivals_.back());
  stop_leavers();
  hand_out_requests();
  give_back_idle();
  ask();
  update_state();
}

void Service::start(JobId id, const Placement& placement) {
  const bool wakes = this->placement().empty();
  Group& started = group(id);
  started.ready = now() + spec_->startup + (outcome().start ? spec_->restart_cost : Millis{});
  for (const Replica& replica : placement) started.servers.push_back({replica, {}, started.ready});
  setting_->recorder->accounts.take(placement, {Use::starting, spec_->user, spec_->queue});
  if (!outcome().start) outcome().start = now();
  if (wakes) outcome().last_start = awake_since_ = now();
  setting_->recorder->record(wakes ? "start" : "resize", job_, [&] {
    return Json{
        {"replicas", placement_to_json(setting_->scheduler->state().cluster(), this->placement())}};
  });
}

void Service::take_back_requests(Group& group) {
  for (Server& server : group.servers) {
    for (const auto& [end, request] : std::exchange(server.requests, {})) {
      if (end > now()) waiting_.emplace(spec_->requests[request].at, request);
    }
  }
}

// Those that are left go too, if they are fewer than it must have.
void Service::leave(Group& group, Time at, const Json& cause) {
  group.leaves = at;
  group.cause = cause;
  take_back_requests(group);
  if (serving() >= spec_->least_served()) return;
  for (Group& other : groups_) {
    if (!other.serves()) continue;
    setting_->scheduler->stopping(other.id, now());
    leave(other, at, cause);
  }
}

void Service::evict(JobId id, Json cause, Time by) {
  if (std::optional<Time>& leaves = group(id).leaves) {
    leaves = std::min(*leaves, by);
    return;
  }
  leave(group(id), std::min(now() + spec_->stop_time, by), cause);
  if (serving() > 0 || std::exchange(evicted_, true)) return;
  ++outcome().evictions;
  setting_->recorder->record("evict", job_, [&] { return cause; });
}

void Service::fail(JobId id, const std::string& target) {
  leave(group(id), now(), {{"failed", target}});
}

void Service::vacate(Group& group) {
  for (const Server& server : std::exchange(group.servers, {}))
    setting_->recorder->accounts.give_back({server.place}, {server.use, spec_->user, spec_->queue});
}

void Service::forget(JobId id) {
  vacate(group(id));
  setting_->scheduler->set_aside(id, now());
  std::erase_if(groups_, [&](const Group& one) { return one.id == id; });
}

void Service::close() {
  while (!groups_.empty()) forget(groups_.front().id);
  setting_->scheduler->lift_restraints();
  arrivals_.clear();
  awake_since_.reset();
}

void Service::record_size(const Json& cause) {
  setting_->recorder->record("resize", job_, [&] {
    Json fields{
        {"replicas", placement_to_json(setting_->scheduler->state().cluster(), placement())}};
    if (!cause.is_null()) fields.update(cause);
    return fields;
  });
}

// They wait again as they were, so that being evicted still restrains them.
void Service::stop_leavers() {
  Json cause;
  for (Group& group : groups_) {
    if (group.leaves.value_or(end_of_time) > now()) continue;
    vacate(group);
    group.leaves.reset();
    cause = std::exchange(group.cause, {});
    setting_->scheduler->stopped(group.id, now());
  }
  if (cause.is_null()) return;
  if (!placement().empty()) {
    record_size(cause);
    return;
  }
  evicted_ = false;
  setting_->recorder->record("stop", job_,
                             [&] { return cause.contains("failed") ? cause : Json(); });
}

// The one that was used last, so that the others fall asleep; but first those that cannot.
Service::Server* Service::free_server() {
  Server* best = nullptr;
  std::tuple<bool, int, Time> best_rank;
  for (Group& group : groups_) {
    for (Server& server : group.servers) {
      const std::tuple rank(server.requests.empty(), group.count, server.idle_since);
      if (group.leaves || group.ready > now() ||
          std::ssize(server.requests) >= std::max(spec_->concurrency, 1) ||
          (best != nullptr && rank <= best_rank))
        continue;
      best = &server;
      best_rank = rank;
    }
  }
  return best;
}

void Service::hand_out_requests() {
  for (Group& group : groups_) {
    for (Server& server : group.servers) {
      const auto is_over = [&](const auto& request) { return request.first <= now(); };
      if (std::erase_if(server.requests, is_over) == 0) continue;
      server.idle_since = now();
      setting_->recorder->mark_end();
    }
  }
  while (Server* server = waiting_.empty() ? nullptr : free_server()) {
    const auto [at, request] = waiting_.extract(waiting_.begin()).value();
    server->requests.emplace(now() + spec_->requests[request].duration, request);
    outcome().request_waits[request] = now() - at;
    setting_->recorder->record("serve", job_,
                               [number = request] { return Json{{"request", number}}; });
  }
}

void Service::give_back_idle() {
  const auto is_due = [&](const Group& group) {
    return sleeps_at(group).value_or(end_of_time) <= now();
  };
  const std::size_t had = groups_.size();
  for (auto due = std::ranges::find_if(groups_, is_due); due != groups_.end();
       due = std::ranges::find_if(groups_, is_due))
    forget(due->id);
  if (groups_.size() == had) return;
  setting_->scheduler->lift_restraints();
  if (placement().empty()) {
    setting_->recorder->record("sleep", job_);
  } else {
    record_size({});
  }
}

// It asks for one group at a time, since each must suit those that it has by then.
void Service::ask() {
  const Placement has = placement();
  const ServiceLoad load{static_cast<int>(has.size()), static_cast<int>(waiting_.size()),
                         spec_->least_served(), spec_->replicas, spec_->sleep_after.has_value()};
  const int wanted = evicted_ || serving() != load.replicas ? 0 : load.more();
  const JobId id = setting_->next_id;
  std::optional<JobRequest> request;
  if (wanted > 0) request = setting_->compiler->replicas_request(id, *spec_, wanted, has, now());
  std::vector<JobId> needless;
  for (const Group& group : groups_) {
    if (!group.servers.empty()) continue;
    if (request && setting_->scheduler->state().job(group.id).form->needs == request->needs) {
      request.reset();
    } else {
      needless.push_back(group.id);
    }
  }
  // One that stands in for a replica that was evicted is restrained as that was.
  Past past{.returning = !has.empty() || !needless.empty()};
  for (const JobId each : needless) {
    past.evicted |= setting_->scheduler->state().job(each).restraint != Restraint::none;
    forget(each);
  }
  if (!request) return;
  if (!outcome().start) request->max_wait = spec_->max_wait;
  setting_->owners[setting_->next_id++] = job_;
  groups_.push_back({id, wanted});
  setting_->scheduler->submit(*request, now(), past);
}

void Service::account_for(Server& server, bool starts) {
  Use use = server.requests.empty() ? Use::idle : Use::busy;
  if (starts) use = Use::starting;
  if (use != server.use)
    setting_->recorder->accounts.change_use(
        {server.place}, {std::exchange(server.use, use), spec_->user, spec_->queue}, use);
}

void Service::update_state() {
  Outcome::State state = groups_.empty() ? Outcome::State::asleep : Outcome::State::waiting;
  int replicas = 0;
  for (Group& group : groups_) {
    const bool starts = !group.leaves && group.ready > now();
    for (Server& server : group.servers) {
      account_for(server, starts);
      if (replicas++ == 0) outcome().node = server.place.node;
      if (state != Outcome::State::running)
        state = starts ? Outcome::State::starting : Outcome::State::running;
    }
  }
  outcome().state = evicted_ ? Outcome::State::stopping : state;
  if (replicas > 0) {
    outcome().replicas = replicas;
  } else if (awake_since_) {
    ran_ += now() - *awake_since_;
    awake_since_.reset();
  }
}

}  // namespace allot
