#include "core/backlog.hpp"

#include <algorithm>

#include "core/counts.hpp"
#include "core/tenure.hpp"

namespace allot {
namespace {

Traits traits_of(const State& state, const Job& job) {
  return {job.priority,
          job.spent,
          job.preemptible,
          job.ripe,
          job.stage == Stage::claiming,
          job.restraint,
          job.form_id,
          state.holds.of(job.id) ? std::optional(job.id) : std::nullopt,
          job.preemptible ? job.stop_grace : Millis{},
          state.has_hours ? stay_of(state, job) : Millis{}};
}

void find_head(Line& line, UserId user) {
  std::erase_if(line.heads, [&](const Line::Entry& head) { return std::get<0>(head) == user; });
  const auto oldest = line.jobs.lower_bound({user, 0, 0});
  if (oldest != line.jobs.end() && std::get<0>(*oldest) == user) line.heads.push_back(*oldest);
}

}  // namespace

Ticket ticket_of(const State& state, const Job& job) {
  return {-job.priority, job.spent, state.user_use[job.user], job.arrival, job.id};
}

Ticket Line::first(const State& state) const {
  Ticket best{-traits.priority, traits.spent, {unlimited}};
  for (const auto& [user, arrival, job] : heads)
    best = std::min(best, {best.lack_of_priority, best.spent, state.user_use[user], arrival, job});
  return best;
}

std::optional<Ticket> Line::first_within(const State& state, Millis window) const {
  std::optional<Ticket> best;
  for (const auto& [left, job] : by_time_left) {
    if (left > window) break;
    const Ticket ticket = ticket_of(state, state.job(job));
    best = std::min(best.value_or(ticket), ticket);
  }
  return best;
}

void Lane::settle(std::uint64_t in_round) {
  round = in_round;
  fresh = false;
  summary = {};
  for (Line& line : lines) {
    const Traits& traits = line.traits;
    line.memory.fresh = false;
    if (!line.memory.barred) summary.open_forms.set(bit_of(traits.form));
    summary.barred |= line.memory.barred;
    summary.hindered |= line.memory.hindered;
    summary.holds |= traits.holder || (traits.claiming && line.memory.barred);
    summary.preemptible |= traits.preemptible;
    if (traits.claiming || traits.restraint == Restraint::no_evictions) continue;
    if (line.memory.resting && line.memory.owed) {
      if (!line.gang) summary.smallest_resting = std::min(summary.smallest_resting, line.gpus);
      continue;
    }
    summary.smallest_searching = std::min(summary.smallest_searching, line.gpus);
    if (!line.gang) continue;
    summary.gang_replica = std::min(summary.gang_replica, line.replica);
    summary.gang_rank = std::max(summary.gang_rank, {traits.priority, !traits.spent});
  }
}

void Backlog::add(const State& state, const Job& job) {
  if (lanes_.size() <= job.queue) lanes_.resize(job.queue + 1);
  Lane& lane = lanes_[job.queue];
  const Traits traits = traits_of(state, job);
  const auto [place, added] = lane.places.try_emplace(traits, lane.lines.size());
  if (added) {
    lane.lines.push_back({traits, job.form->gpus, job.form->replica_floor, job.form->least > 1});
    add_count(lane.sizes, job.form->gpus, +1);
    add_count(lane.ranks, {job.priority, !job.spent}, +1);
    if (++forms_[job.form_id].lines == 1) ++forms_version_;
  }
  Line& line = lane.lines[place->second];
  line.jobs.emplace(job.user, job.arrival, job.id);
  find_head(line, job.user);
  lane.arrivals.insert(job.arrival);
  if (const std::optional<Millis> left = job.time_left()) {
    line.by_time_left.emplace(*left, job.id);
    line.memory.fresh |= line.memory.hindered && line.by_time_left.begin()->second == job.id;
  }
  if (line.memory.fresh) refresh(job.queue, line);
}

void Backlog::refresh(QueueId queue, Line& line) {
  line.memory.fresh = lanes_[queue].fresh = true;
  line.memory.round = lanes_[queue].round = 0;
}

void Backlog::remove(const State& state, const Job& job) {
  Lane& lane = lanes_[job.queue];
  const std::size_t place = lane.places.at(traits_of(state, job));
  Line& line = lane.lines[place];
  line.jobs.erase({job.user, job.arrival, job.id});
  find_head(line, job.user);
  lane.arrivals.erase(job.arrival);
  if (const std::optional<Millis> left = job.time_left()) line.by_time_left.erase({*left, job.id});
  if (line.jobs.empty()) remove_line(lane, place);
}

void Backlog::remove_line(Lane& lane, std::size_t place) {
  Line& line = lane.lines[place];
  set_barred(line, false);
  add_count(lane.sizes, line.gpus, -1);
  add_count(lane.ranks, {line.traits.priority, !line.traits.spent}, -1);
  if (--forms_[line.traits.form].lines == 0) {
    forms_.erase(line.traits.form);
    ++forms_version_;
  }
  lane.places[lane.lines.back().traits] = place;
  lane.places.erase(line.traits);
  std::swap(line, lane.lines.back());
  lane.lines.pop_back();
}

Line* Backlog::find(QueueId queue, const Traits& traits) {
  Lane& lane = lanes_[queue];
  const auto found = lane.places.find(traits);
  return found == lane.places.end() ? nullptr : &lane.lines[found->second];
}

void Backlog::set_barred(Line& line, bool barred) {
  if (line.memory.barred == barred) return;
  line.memory.barred = barred;
  line.memory.holds_version = 0;
  int& count = forms_[line.traits.form].barred;
  count += barred ? 1 : -1;
  if (count == (barred ? 1 : 0)) ++forms_version_;
}

}  // namespace allot
