#include "plain_pool.hpp"

#include <algorithm>
#include <array>
#include <deque>
#include <map>
#include <numeric>
#include <set>

namespace allot {
namespace {

struct Size {
  std::size_t gpus = 0;  // of one replica
  std::size_t replicas = 0;

  auto operator<=>(const Size&) const = default;
};

Size size_of(const JobSpec& job) {
  const std::int64_t whole = (job.gpus.value + one_gpu.value - 1) / one_gpu.value;
  return {static_cast<std::size_t>(std::max<std::int64_t>(whole, 1)),
          static_cast<std::size_t>(job.replicas)};
}

class Nodes {
 public:
  explicit Nodes(std::size_t count) : free_(count) {
    for (std::size_t node = 0; node < count; ++node) give_back(node, plain_node_gpus);
  }

  bool fit(Size size) const {
    std::size_t room = 0;
    for (std::size_t free = size.gpus; free < with_free_.size(); ++free)
      room += free / size.gpus * with_free_.at(free).size();
    return room >= size.replicas;
  }

  // REQUIRES: some node has room.
  std::size_t take(std::size_t gpus) {
    std::size_t free = gpus;
    while (with_free_.at(free).empty()) ++free;
    const std::size_t node = *with_free_.at(free).begin();
    set_free(node, free - gpus);
    return node;
  }

  void give_back(std::size_t node, std::size_t gpus) { set_free(node, free_[node] + gpus); }

 private:
  void set_free(std::size_t node, std::size_t gpus) {
    with_free_.at(free_[node]).erase(node);
    with_free_.at(gpus).insert(node);
    free_[node] = gpus;
  }

  std::vector<std::size_t> free_;
  std::array<std::set<std::size_t>, plain_node_gpus + 1> with_free_;
};

class PlainPool {
 public:
  PlainPool(const std::vector<JobSpec>& jobs, std::size_t nodes, Discipline discipline)
      : jobs_(&jobs), discipline_(discipline), nodes_(nodes), by_age_(jobs.size()) {
    std::iota(by_age_.begin(), by_age_.end(), 0);
    std::ranges::stable_sort(by_age_, {}, [&](std::size_t job) { return jobs[job].submit; });
  }

  std::vector<Time> run() {
    std::vector<Time> starts(by_age_.size());
    for (std::size_t arrived = 0; arrived < by_age_.size() || !running_.empty();) {
      Time now = running_.empty() ? end_of_time : running_.begin()->first;
      if (arrived < by_age_.size()) now = std::min(now, job_at(arrived).submit);
      finish_until(now);
      for (; arrived < by_age_.size() && job_at(arrived).submit == now; ++arrived)
        waiting_[size_of(job_at(arrived))].push_back(arrived);
      while (const std::optional<std::size_t> rank = take_next()) {
        starts[by_age_[*rank]] = now;
        start(job_at(*rank), now);
      }
    }
    if (!waiting_.empty()) throw InputError("a job is too large for a baseline's nodes");
    return starts;
  }

 private:
  struct Taken {
    std::size_t node;
    std::size_t gpus;
  };

  const JobSpec& job_at(std::size_t rank) const { return (*jobs_)[by_age_[rank]]; }

  void finish_until(Time now) {
    while (!running_.empty() && running_.begin()->first <= now) {
      const Taken taken = running_.extract(running_.begin()).mapped();
      nodes_.give_back(taken.node, taken.gpus);
    }
  }

  // Takes the job that may start now out of the line, and gives its rank by age.
  std::optional<std::size_t> take_next() {
    auto oldest = waiting_.end();
    for (auto line = waiting_.begin(); line != waiting_.end(); ++line) {
      if (discipline_ == Discipline::oldest_that_fits && !nodes_.fit(line->first)) continue;
      if (oldest == waiting_.end() || line->second.front() < oldest->second.front()) oldest = line;
    }
    if (oldest == waiting_.end() || !nodes_.fit(oldest->first)) return std::nullopt;
    const std::size_t rank = oldest->second.front();
    oldest->second.pop_front();
    if (oldest->second.empty()) waiting_.erase(oldest);
    return rank;
  }

  void start(const JobSpec& job, Time now) {
    if (!job.duration) throw InputError(job.name + " never ends, which the baselines cannot run");
    const Size size = size_of(job);
    for (std::size_t replica = 0; replica < size.replicas; ++replica)
      running_.emplace(now + *job.duration, Taken{nodes_.take(size.gpus), size.gpus});
  }

  const std::vector<JobSpec>* jobs_;
  Discipline discipline_;
  Nodes nodes_;
  std::vector<std::size_t> by_age_;
  std::map<Size, std::deque<std::size_t>> waiting_;  // ranks by age
  std::multimap<Time, Taken> running_;               // replicas, by their end
};

}  // namespace

std::vector<Time> plain_starts(const std::vector<JobSpec>& jobs, std::int64_t nodes,
                               Discipline discipline) {
  return PlainPool(jobs, static_cast<std::size_t>(nodes), discipline).run();
}

}  // namespace allot
