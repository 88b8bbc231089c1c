#include "accounts/stage_fold.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

namespace allot {
namespace {

// A replay's jobs have only their names.
std::string id_in(const Json& event) {
  const Json id = event.value("id", Json());
  return id.is_null() ? event.at("job").get<std::string>() : id.dump();
}

std::string failure_in(const Json& event, bool was_starting) {
  if (event.at("event") == "reject") return "scheduling";
  if (event.contains("failed_in")) return event["failed_in"];
  if (event.value("state", "") != "failed" && !event.contains("failed")) return "";
  return was_starting ? "startup" : "running";
}

}  // namespace

void StageFold::book(const Life& job, const std::string& name, double amount, Sheets& sums) const {
  const char* company = job.beside ? "beside" : "alone";
  sums[sheets::stages][job.nodes.empty() ? std::vector<std::string>(2)
                                         : std::vector<std::string>{job.nodes[0], company}][name] +=
      amount;
  if (by_job_) sums[sheets::jobs][job.who][name] += amount;
}

void StageFold::book_stage(const Life& job, const std::string& stage, Millis time,
                           Sheets& sums) const {
  book(job, stage, 1, sums);
  book(job, stage + "_seconds", time.real() / 1000, sums);
}

void StageFold::end_phase(Life& job, const Json& event, Time t, Sheets& sums) const {
  Millis time = t - std::exchange(job.since, t);
  if (job.phase == Phase::waiting) book_stage(job, "waiting", time, sums);
  if (job.phase == Phase::running) book(job, "running_seconds", time.real() / 1000, sums);
  if (job.phase != Phase::starting) return;
  if (job.prepares) {
    const bool done = event.contains("prepare_seconds");
    const Millis took =
        done ? std::min(Millis{std::llround(event["prepare_seconds"].get<double>() * 1000)}, time)
             : time;
    book_stage(job, "preparing", took, sums);
    if (!done) return;
    time -= took;
  }
  book_stage(job, "readying", time, sums);
}

void StageFold::begin_running(Life& job, Time t, Sheets& sums) const {
  job.phase = Phase::running;
  book(job, "running", 1, sums);
  if (const std::optional<Time> since = std::exchange(job.interrupted, std::nullopt))
    book_stage(job, "recovering", t - *since, sums);
}

void StageFold::place(Life& job, const Json& replicas) {
  for (const std::string& node : std::exchange(job.nodes, {})) {
    if (--crowds_[node] == 0) crowds_.erase(node);
  }
  std::set<std::string> seen;
  for (const Json& replica : replicas) {
    if (seen.insert(replica.at("node")).second) job.nodes.push_back(replica["node"]);
  }
  job.beside = std::ranges::any_of(job.nodes,
                                   [&](const std::string& node) { return crowds_.contains(node); });
  for (const std::string& node : job.nodes) ++crowds_[node];
}

void StageFold::book_on_each_node(const Life& job, const char* name, Sheets& sums) const {
  book(job, name, 1, sums);
  for (const std::string& node : job.nodes) ++sums[sheets::nodes][{node}][name];
}

// Or changes size, which ends one run and begins another, through its stages if the event names
// one.
void StageFold::start(Life& job, const Json& event, Time t, Sheets& sums) {
  const bool fresh = event.at("event") == "start";
  const bool staged = event.contains("stage");
  const bool ran = job.phase == Phase::running;
  if (!fresh && (staged || ran)) end_phase(job, event, t, sums);
  if (ran) book(job, "runs_over", 1, sums);
  place(job, event.at("replicas"));
  if (fresh) {
    end_phase(job, event, t, sums);
    book_on_each_node(job, "starts", sums);
  }
  if (staged) {
    if (ran) job.interrupted = t;
    job.phase = Phase::starting;
    job.prepares = event["stage"] == "prepare";
  } else if (fresh || ran) {
    begin_running(job, t, sums);
  }
}

void StageFold::leave(Life& job, const Json& event, Time t, Sheets& sums) {
  const std::string failure = failure_in(event, job.phase == Phase::starting);
  if (!failure.empty()) book(job, "failed_in_" + failure, 1, sums);
  end_phase(job, event, t, sums);
  if (job.phase == Phase::running) book(job, "runs_over", 1, sums);
  place(job, Json::array());
}

void StageFold::apply(const Json& event, Time t, Sheets& sums) {
  if (!event.contains("job")) return;
  const std::string name = event.at("event");
  const std::string id = id_in(event);
  if (name == "submit") {
    const Json request = event.value("request", Json::object());
    if (request.contains("array")) return;  // each of its tasks has events of its own
    const bool sleeps = request.contains("sleep_after");
    jobs_[id] = {{id, event["job"], event.value("user", ""), event.value("queue", "")},
                 sleeps ? Phase::asleep : Phase::waiting,
                 t};
  }
  const auto found = jobs_.find(id);
  if (found == jobs_.end()) return;
  Life& job = found->second;
  if (name == "start" || name == "resize") {
    start(job, event, t, sums);
  } else if (name == "ready" && job.phase == Phase::starting) {
    end_phase(job, event, t, sums);
    begin_running(job, t, sums);
  } else if (name == "evict") {
    book_on_each_node(job, "evictions", sums);
  } else if (name == "stop") {
    leave(job, event, t, sums);
    job.phase = Phase::waiting;
    job.interrupted = job.interrupted.value_or(t);
  } else if (name == "sleep") {
    leave(job, event, t, sums);
    job.phase = Phase::asleep;
    job.interrupted.reset();
  } else if (name == "finish" || name == "cancel" || name == "reject") {
    leave(job, event, t, sums);
    jobs_.erase(found);
  }
}

void StageFold::settle(Time t, Sheets& sums) {
  for (auto& [id, job] : jobs_) {
    if (job.phase == Phase::running) end_phase(job, {}, t, sums);
  }
}

Json StageFold::save() const {
  Json jobs = Json::array();
  for (const auto& [id, job] : jobs_) {
    jobs.push_back({job.who, job.phase, job.since.value, millis_to_json(job.interrupted), job.nodes,
                    job.beside, job.prepares});
  }
  return jobs;
}

void StageFold::load(const Json& saved) {
  *this = StageFold(by_job_);
  for (const Json& job : saved) {
    const Life life{job.at(0), job.at(1), {job.at(2)}, millis_from_json(job.at(3)),
                    job.at(4), job.at(5), job.at(6)};
    for (const std::string& node : life.nodes) ++crowds_[node];
    jobs_[life.who.at(0)] = life;
  }
}

}  // namespace allot
