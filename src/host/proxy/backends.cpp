#include "host/proxy/backends.hpp"

#include <algorithm>

namespace allot {
namespace {

void shut(const std::vector<std::shared_ptr<Backend>>& crew) {
  for (const auto& backend : crew) backend->open = false;
}

// Of the idle ones that which was used last, so that the others fall asleep.
bool is_better(const Backend& one, const Backend& other) {
  return one.busy == other.busy ? one.used_at > other.used_at : one.busy < other.busy;
}

}  // namespace

void Backend::refused(bool tried_ipv6, Time now) {
  on_ipv6 = !tried_ipv6;
  if (++refusals > 1) resting_until = now + Millis{1 << std::min(refusals, 10)};
}

void Backends::update(const Lineup& lineup, Time now) {
  growing_ = lineup.growing;
  std::map<int, Crew> next;
  for (const Lineup::Crew& listed : lineup.crews) {
    Crew& crew = next[listed.attempt];
    if (auto known = crews_.extract(listed.attempt)) {
      crew = std::move(known.mapped());
    } else {
      for (const int port : listed.ports)
        crew.push_back(std::make_shared<Backend>(Backend{port, now}));
    }
    if (!listed.open) shut(crew);
  }
  for (const auto& [attempt, gone] : crews_) shut(gone);
  crews_ = std::move(next);
}

std::shared_ptr<Backend> Backends::pick(Time now) const {
  std::shared_ptr<Backend> best;
  for (const auto& [attempt, crew] : crews_) {
    for (const auto& backend : crew) {
      const bool full = terms_->concurrency > 0 && backend->busy >= terms_->concurrency;
      if (!backend->open || full || backend->resting_until > now) continue;
      if (!best || is_better(*backend, *best)) best = backend;
    }
  }
  return best;
}

Time Backends::sleeps_at(const Crew& crew) const {
  Time used_at;
  for (const auto& backend : crew) {
    if (!backend->open || backend->busy > 0) return end_of_time;
    used_at = std::max(used_at, backend->used_at);
  }
  return terms_->sleep_after ? used_at + *terms_->sleep_after : end_of_time;
}

// A service has its least number of replicas or none, or it would at once ask for more.
void Backends::retire_idle(Time now) {
  std::ptrdiff_t open = 0;
  bool all_idle = !growing_;
  for (const auto& [attempt, crew] : crews_) {
    if (!crew[0]->open) continue;
    open += std::ssize(crew);
    all_idle = all_idle && sleeps_at(crew) <= now;
  }
  for (const auto& [attempt, crew] : crews_) {
    if (sleeps_at(crew) > now || (!all_idle && open - std::ssize(crew) < terms_->least)) continue;
    shut(crew);
    open -= std::ssize(crew);
  }
}

Time Backends::due(Time now) const {
  Time next = end_of_time;
  const auto consider = [&](Time time) { next = time > now ? std::min(next, time) : next; };
  for (const auto& [attempt, crew] : crews_) {
    consider(sleeps_at(crew));
    for (const auto& backend : crew) consider(backend->resting_until);
  }
  return next;
}

Demand Backends::demand(int held) const {
  Demand demand{.held = held};
  int excess = 0;
  for (const auto& [attempt, crew] : crews_) {
    const int before = demand.active;
    for (const auto& backend : crew) {
      demand.active += backend->busy;
      if (backend->open) excess += backend->busy - 1;
    }
    if (!crew[0]->open && demand.active == before) demand.spent.insert(attempt);
  }
  // More than that changes nothing, and need not wake the server.
  demand.waiting =
      std::min(held + (terms_->concurrency > 0 ? 0 : std::max(excess, 0)), terms_->most + 1);
  return demand;
}

}  // namespace allot
