#include "spec/reasons.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/access.hpp"
#include "spec/amount_words.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

using Cause = Diagnosis::Cause;

// "it" or "them", "has" or "have"
const char* by_number(const std::vector<JobId>& jobs, const char* one, const char* several) {
  return jobs.size() == 1 ? one : several;
}

// ", behind a and b, until 3h"
std::string what_it_waits_for(const Question& question, const Hold& hold) {
  if (hold.blockers.empty()) return "";
  return fmt::format(
      ", behind {}{}", list_jobs(question, {hold.blockers.begin(), hold.blockers.end()}),
      hold.start == end_of_time ? "" : ", to start by " + question.clock_time(hold.start));
}

std::string describe_hold(const Question& question, const Hold& hold) {
  const State& state = question.scheduler->state();
  std::string text =
      fmt::format("it would fit, but {} holds {}{}", question.label(hold.job),
                  describe_place(state, hold.place), what_it_waits_for(question, hold));
  if (hold.imminent) return text + ", and is about to start";
  text += "; only a job that is preemptible";
  if (hold.start != end_of_time) {
    text += ", or whose time_limit ends by then,";
  } else if (const Millis window = window_of(state, hold); window.any()) {
    text += fmt::format(", or has a time_limit of at most {},", format_duration(window));
  }
  return text + " may pass";
}

std::string describe_reservation(const Question& question, const Reservation& reservation) {
  const bool begun = reservation.from <= question.now;
  return fmt::format("it would fit, but reservation {} keeps {} for queue {} {}until {}{}",
                     reservation.id, count_of(reservation.gpus, "GPU"), reservation.queue,
                     begun ? "" : "from " + question.clock_time(reservation.from) + " ",
                     question.clock_time(reservation.until),
                     begun ? "" : ", and it might not be gone by the start");
}

std::string describe_pledge(const Question& question, JobId id, Cause cause) {
  const State& state = question.scheduler->state();
  const Pledge& pledge = state.pledges.at(id);
  const std::string place = describe_place(state, pledge.place);
  if (cause == Cause::promised) {
    return fmt::format(
        "it starts when there is room, and at the latest on the place that is kept for it from {}: "
        "{}",
        question.clock_time(pledge.from), place);
  }
  return fmt::format(
      "it would fit, but {} is promised {} from {}; only a job that is preemptible with a "
      "stop_grace of at most {}, or whose time_limit ends by then, may pass",
      question.label(id), place, question.clock_time(pledge.from),
      format_duration(pledge.allowance));
}

std::string describe_room(const State& state, const Hold::Room& room) {
  const std::string& queue = state.tree()[room.queue].name;
  if (room.kind == Bar::Kind::limit) return "room under the limit of queue " + queue;
  return (room.kind == Bar::Kind::lend ? "room that is lent"
                                       : "room that is open to jobs that are not preemptible") +
         (queue.empty() ? "" : " in queue " + queue);
}

std::string own_hold_note(const Question& question, const Hold& hold) {
  const State& state = question.scheduler->state();
  std::vector<std::string> held;
  held.reserve(hold.rooms.size() + 1);
  for (const Hold::Room& room : hold.rooms) held.push_back(describe_room(state, room));
  if (!hold.place.empty())
    held.push_back(describe_place(state, hold.place) + what_it_waits_for(question, hold));
  return fmt::format("Since {} it holds {}", question.clock_time(hold.since), join(held, " and "));
}

// The jobs that nobody holds behind, and that are in this one's way or on hardware it could use.
std::vector<JobId> stubborn_for(const State& state, const Job& job, const Diagnosis& diagnosis) {
  const auto of_use = [&](const Replica& replica) {
    return std::ranges::any_of(job.form->fits,
                               [&](const Fit& fit) { return fit.suits(replica.node); });
  };
  std::vector<JobId> jobs;
  for (const JobId id : state.holds.stubborn) {
    if (std::ranges::count(diagnosis.in_the_way, id) > 0 ||
        (job.lapses > 0 && std::ranges::any_of(state.ledger.placement(id), of_use)))
      jobs.push_back(id);
  }
  return jobs;
}

// `side` is "beyond" or "below".
std::string describe_due(const State& state, QueueId queue, const char* side) {
  const auto number = [](GpuUnits gpus) { return format_thousandths(in_thousandths(gpus).value); };
  return fmt::format(
      "queue {} would be {} its due (it uses {}, with a quota of {} and a share of {})",
      state.tree()[queue].name, side, amount_of(state.shares.use(queue).gpus()),
      number(state.tree()[queue].quota.gpus()), number(state.shares.share(queue)));
}

std::string describe_immunity(const Question& question, const Job& job, const Job& other) {
  const State& state = question.scheduler->state();
  const auto sides = [&] { return state.tree().split(job.queue, other.queue); };
  switch (immunity_of(state, job, other)) {
    case Immunity::none:
      return "what it may evict would not make enough room";
    case Immunity::firm:
      return "not preemptible";
    case Immunity::promised:
      return "its deadline is promised";
    case Immunity::min_runtime:
      return "protected by min_runtime until " +
             question.clock_time(other.since + state.rules.min_runtime);
    case Immunity::shielded:
      return "its disruption budget does not allow it";
    case Immunity::meek:
      return "it is set never to preempt";
    case Immunity::restraint:
      return "it was itself evicted, and no job has arrived or ended since";
    case Immunity::priority:
      return "in its own queue, and of no lower priority";
    case Immunity::own_share:
      return describe_due(state, sides().first, "beyond");
    case Immunity::from_hold:
      return "started from a hold";
    case Immunity::their_share:
      return describe_due(state, sides().second, "below");
  }
  return "";
}

// Nobody expects to evict a firm job, unless priority or the queue's due speak for it.
void add_eviction_notes(const Question& question, const Job& job, const Diagnosis& diagnosis,
                        std::vector<std::string>& notes) {
  const State& state = question.scheduler->state();
  std::vector<std::pair<std::string, std::vector<JobId>>> groups;
  for (const JobId id : diagnosis.in_the_way) {
    const Job& other = state.job(id);
    if (other.stage != Stage::running || (!other.preemptible && !has_a_case(state, job, other)))
      continue;
    const std::string why = describe_immunity(question, job, other);
    auto group = std::ranges::find_if(groups, [&](const auto& one) { return one.first == why; });
    if (group == groups.end()) group = groups.insert(group, {why, {}});
    group->second.push_back(id);
  }
  constexpr std::size_t most_groups = 4;
  groups.resize(std::min(groups.size(), most_groups));
  for (const auto& [why, jobs] : groups)
    notes.push_back(fmt::format("It cannot evict {}: {}", list_jobs(question, jobs), why));
}

}  // namespace

std::string list_jobs(const Question& question, const std::vector<JobId>& jobs) {
  constexpr std::size_t most_named = 8;
  std::vector<std::string> names;
  for (std::size_t index = 0; index < std::min(jobs.size(), most_named); ++index)
    names.push_back(question.label(jobs[index]));
  if (jobs.size() > most_named) names.push_back(fmt::format("{} more", jobs.size() - most_named));
  if (names.size() < 2) return join(names, "");
  const std::string last = std::move(names.back());
  names.pop_back();
  return join(names, ", ") + " and " + last;
}

std::string describe_place(const State& state, const Placement& placement) {
  std::set<NodeId> nodes;
  for (const Replica& replica : placement) nodes.insert(replica.node);
  std::vector<std::string> names;
  names.reserve(nodes.size());
  for (const NodeId node : nodes) names.push_back(state.cluster().nodes[node].name);
  const GpuUnits gpus = state.charge_of(placement).gpus;
  return fmt::format("{} on {}", gpus.any() ? amount_of(gpus) : "a place", first_few(names));
}

std::string reason_for(const Question& question, const Diagnosis& diagnosis, const JobSpec* spec) {
  const Cluster& cluster = question.scheduler->state().cluster();
  if (diagnosis.refusal) {
    std::string text = describe(*diagnosis.refusal, cluster, question.label, spec,
                                question.clock_time, question.phrases);
    if (diagnosis.barred_model) {
      text += "; another model has room, but " +
              describe(*diagnosis.barred_model, cluster, question.label, spec);
    }
    return text;
  }
  if (diagnosis.hold) return describe_hold(question, *diagnosis.hold);
  if (diagnosis.reservation) return describe_reservation(question, *diagnosis.reservation);
  if (diagnosis.pledged) return describe_pledge(question, *diagnosis.pledged, diagnosis.cause);
  if (diagnosis.cause == Cause::pause) return "its last start failed, and will be tried again";
  if (diagnosis.in_the_way.empty()) return "nothing is in its way, and it is about to start";
  return fmt::format("its place is kept, and it starts when {} {} exited",
                     list_jobs(question, diagnosis.in_the_way),
                     by_number(diagnosis.in_the_way, "has", "have"));
}

std::vector<std::string> notes_on(const Question& question, JobId id, const Diagnosis& diagnosis) {
  const State& state = question.scheduler->state();
  const Job& job = state.job(id);
  std::vector<std::string> notes;
  if (diagnosis.cause == Cause::never || diagnosis.cause == Cause::victims) return notes;
  if (const Hold* hold = state.holds.of(id)) notes.push_back(own_hold_note(question, *hold));
  if (const std::vector<JobId> jobs = stubborn_for(state, job, diagnosis); !jobs.empty()) {
    notes.push_back(fmt::format("A hold lapsed behind {}, so nobody holds there until {}",
                                list_jobs(question, jobs),
                                by_number(jobs, "it stops", "they stop")));
  }
  if (diagnosis.cause == Cause::resources || diagnosis.cause == Cause::limit ||
      diagnosis.cause == Cause::lend || diagnosis.cause == Cause::power)
    add_eviction_notes(question, job, diagnosis, notes);
  return notes;
}

}  // namespace allot
