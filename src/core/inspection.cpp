#include "core/inspection.hpp"

#include <algorithm>

namespace allot {
namespace {

QueueReport report_on(const State& state, QueueId id, Time now) {
  const QueueTree& tree = state.tree();
  const Usage& use = state.shares.present().use(id);
  QueueReport report{.name = tree[id].name,
                     .parent = tree[tree[id].parent].name,
                     .quota = tree[id].quota.gpus(),
                     .share = state.shares.share(id),
                     .use = use.gpus(),
                     .borrowed = tree.borrowed(id, use),
                     .recent = state.shares.recent_use(id, now),
                     .host_use = {{use[cpus_dimension]}, {use[memory_dimension]}}};
  for (Dimension model = first_named_model; model < tree.dimensions(); ++model)
    report.use_by_model.push_back({use[model]});
  if (id < state.members.size()) {
    report.waiting = state.members[id].wanted;
    report.running_jobs = state.members[id].running;
    report.waiting_jobs = state.members[id].waiting;
  }
  return report;
}

void add_reports(const State& state, QueueId id, Time now, std::vector<QueueReport>& reports) {
  const std::size_t own = reports.size();
  reports.push_back(report_on(state, id, now));
  for (const QueueId child : state.tree()[id].children) {
    const std::size_t below = reports.size();
    add_reports(state, child, now, reports);
    reports[own].waiting += reports[below].waiting;
    reports[own].running_jobs += reports[below].running_jobs;
    reports[own].waiting_jobs += reports[below].waiting_jobs;
  }
}

Booking booking_of(const State& state, const Reserved& reserved, Time now) {
  Booking booking{reserved.reservation};
  std::set<JobId> in_the_way;
  for (const auto& [node, gpus] : reserved.gpus) {
    for (std::size_t gpu = 0; gpu < state.cluster().nodes[node].gpus.size(); ++gpu) {
      if (!gpus[gpu] || !in_service(state, {node, gpu})) continue;
      booking.gpus.push_back({node, gpu});
      for (const JobId id : jobs_on(state, {node, gpu})) {
        const Job& job = state.job(id);
        if (!job.preemptible && !state.tree().contains(reserved.queue, job.queue) &&
            job.ends_by(now) > reserved.reservation.from)
          in_the_way.insert(id);
      }
    }
  }
  booking.in_the_way.assign(in_the_way.begin(), in_the_way.end());
  return booking;
}

}  // namespace

std::vector<QueueReport> queue_reports(const State& state, Time now) {
  std::vector<QueueReport> reports;
  for (const QueueId top : state.tree()[whole_cluster].children)
    add_reports(state, top, now, reports);
  return reports;
}

std::vector<JobId> jobs_on(const State& state, const Target& target) {
  std::vector<JobId> jobs;
  for (const auto& [job, replicas] : state.ledger.holders(target.node)) {
    if (touches(state.ledger.placement(job), target)) jobs.push_back(job);
  }
  return jobs;
}

std::vector<JobId> placed_jobs(const State& state) {
  std::vector<JobId> jobs(state.claims.begin(), state.claims.end());
  for (NodeId node = 0; node < state.cluster().nodes.size(); ++node) {
    for (const auto& [job, replicas] : state.ledger.holders(node)) jobs.push_back(job);
  }
  std::ranges::sort(jobs);
  jobs.erase(std::ranges::unique(jobs).begin(), jobs.end());
  return jobs;
}

bool in_service(const State& state, const Target& target) {
  return state.ledger.open(target.node) &&
         !(target.gpu && state.ledger.out_of_service(target.node)[*target.gpu]);
}

std::optional<JobId> kept_for(const State& state, const Target& target) {
  for (const JobId job : state.claims) {
    if (touches(state.ledger.planned(job), target)) return job;
  }
  const Hold* hold = state.holds.on(target.node);
  return hold && touches(hold->place, target) ? std::optional(hold->job) : std::nullopt;
}

Past past_of(const State& state, JobId id, Past past) {
  const Course* course = state.find_course(id);
  if (course == nullptr) return past;
  past.work = {static_cast<std::int64_t>(course->progress.saved())};
  past.promised = course->standing == Course::Standing::promised;
  past.at_risk = course->standing == Course::Standing::at_risk;
  return past;
}

std::vector<Booking> bookings(const State& state, Time now) {
  std::vector<Booking> all;
  for (const Reserved& reserved : state.reservations) {
    if (reserved.reservation.until > now) all.push_back(booking_of(state, reserved, now));
  }
  return all;
}

JobRequest request_like(const State& state, const Job& job, const Needs& needs) {
  return {.queue = state.tree()[job.queue].name,
          .needs = needs,
          .time_limit = job.time_left(),
          .preemptible = job.preemptible,
          .stop_grace = job.stop_grace};
}

}  // namespace allot
