#include "sim/film.hpp"

#include <nlohmann/json.hpp>

#include "accounts/copy.hpp"
#include "accounts/overview.hpp"
#include "accounts/prospects.hpp"
#include "accounts/queue_view.hpp"
#include "core/inspection.hpp"
#include "sim/recorder.hpp"
#include "spec/answer.hpp"

namespace allot {
namespace {

using Phase = Outcome::State;

// These keep the page small enough to open at once.
constexpr std::size_t most_frames = 60;
constexpr std::size_t least_frames = 8;
constexpr std::size_t most_cells = 200'000;  // GPUs and jobs, in all frames together
constexpr std::size_t most_jobs_in_frame = 20'000;
constexpr std::size_t most_reasons = 100;
constexpr std::size_t most_stories = 20'000;
constexpr std::size_t most_story_events = 100;

// From a second, by 2, 10 and 30 seconds to a minute, likewise to an hour, and by 2, 6 and 12 hours
// to a day.
constexpr std::array step_factors{2, 5, 3, 2, 2, 5, 3, 2, 2, 3, 2};

// Takes frames at the multiples of a step, which grows whenever they are too many.
class Camera {
 public:
  explicit Camera(const Scenario& scenario) : scenario_(&scenario), tariff_(tariff_of(scenario)) {
    for (std::size_t job = 0; job < scenario.jobs.size(); ++job)
      indexes_[scenario.jobs[job].name] = job;
  }

  void see(const Rest& rest) {
    const Time now = rest.question.now;
    const Time until =
        rest.until == end_of_time ? scenario_->until.value_or(now) + Millis{1} : rest.until;
    std::shared_ptr<const Json> frame;
    for (Time t = next(); t < until; t = next()) {
      if (!frame) frame = take(rest);
      frames_.emplace_back(t, frame);
      if (frames_.size() > most_) thin_out();
    }
    if (rest.until == end_of_time) last_ = take(rest);
  }

  std::size_t index_of(const std::string& name) const { return indexes_.at(name); }

  // A frame that stands for several times is written once.
  Json develop(Time until) const {
    Json stills = Json::array();
    Json frames = Json::array();
    const Json* previous = nullptr;
    const auto add = [&](Time t, const Json* still) {
      if (std::exchange(previous, still) != still) stills.push_back(*still);
      frames.push_back({{"t", thousandths_to_json(t.value)}, {"still", stills.size() - 1}});
    };
    for (const auto& [t, frame] : frames_) {
      if (t < until) add(t, frame.get());
    }
    add(until, last_.get());
    return {{"stills", std::move(stills)}, {"frames", std::move(frames)}};
  }

 private:
  using Frame = std::pair<Time, std::shared_ptr<const Json>>;

  Time next() const { return step_ * std::ssize(frames_); }

  void thin_out() {
    step_ = step_ * (growths_ < step_factors.size() ? step_factors.at(growths_) : 2);
    ++growths_;
    std::erase_if(frames_,
                  [&](const Frame& frame) { return frame.first.value % step_.value != 0; });
  }

  Json job_lines(const Rest& rest) const {
    Json lines = Json::array();
    std::size_t reasons = 0;
    const State& state = rest.accounts->state();
    for (std::size_t job = 0; job < scenario_->jobs.size(); ++job) {
      const Outcome& outcome = rest.so_far->outcomes[job];
      const bool waits = outcome.state == Phase::waiting;
      if (outcome.state == Phase::unsubmitted || outcome.end) continue;
      if (waits && lines.size() >= most_jobs_in_frame) continue;
      const JobSpec& spec = scenario_->jobs[job];
      const auto id = static_cast<JobId>(job);
      const bool known = state.jobs.contains(id);
      const Time since = known ? state.job(id).since : outcome.last_start.value_or(spec.submit);
      Json line = job_line(id, spec, to_string(outcome.state), rest.question.now - since);
      if (waits && known && reasons++ < most_reasons)
        line["reason"] = wait_reason(rest.question, id, &spec);
      lines.push_back(std::move(line));
    }
    return lines;
  }

  std::shared_ptr<const Json> take(const Rest& rest) {
    Accounts& accounts = *rest.accounts;
    accounts.refresh(rest.question.now);
    const auto occupant = [&](JobId id) {
      const std::size_t job = index_of(rest.question.label(id));
      return Occupant{static_cast<JobId>(job), use_in(rest.so_far->outcomes[job].state)};
    };
    Json queues = Json::array();
    const Rules& rules = scenario_->rules;
    for (const QueueReport& report : queue_reports(accounts.state(), rest.question.now)) {
      const auto stated = std::ranges::find(rules.queues, report.name, &QueueRules::name);
      queues.push_back(
          queue_view(report, stated == rules.queues.end() ? QueueRules{} : *stated, rules));
    }
    auto frame =
        std::make_shared<const Json>(Json{{"driver", "replay"},
                                          {"t", thousandths_to_json(rest.question.now.value)},
                                          {"nodes", node_map(accounts, tariff_, occupant)},
                                          {"jobs", job_lines(rest)},
                                          {"queues", std::move(queues)},
                                          {"now", prospects(accounts)}});
    const std::size_t cells =
        frame->at("jobs").size() + 1 +
        static_cast<std::size_t>(scenario_->cluster.offered_gpus().value / 1000);
    most_ = std::clamp(most_cells / cells, least_frames, most_);
    return frame;
  }

  const Scenario* scenario_;
  Tariff tariff_;
  std::map<std::string, std::size_t> indexes_;
  std::vector<Frame> frames_;
  std::shared_ptr<const Json> last_;
  Millis step_{1000};
  std::size_t growths_ = 0;
  std::size_t most_ = most_frames;
};

// Of a placement it keeps only the nodes' names.
Json abridged(Json event) {
  event.erase("job");
  if (!event.contains("replicas")) return event;
  Json replicas = Json::array();
  for (const Json& replica : event["replicas"]) {
    const Json node{{"node", replica["node"]}};
    if (replicas.empty() || replicas.back() != node) replicas.push_back(node);
  }
  event["replicas"] = std::move(replicas);
  return event;
}

}  // namespace

Film film(const Scenario& scenario, ReplayOptions options) {
  Camera camera(scenario);
  JournalCopy journal;
  Json stories = Json::array();
  for (std::size_t job = 0; job < std::min(scenario.jobs.size(), most_stories); ++job)
    stories.push_back({{"name", scenario.jobs[job].name}, {"events", Json::array()}});
  options.on_event = [&, also = options.on_event, all = options.accounts](const Json& event) {
    journal.add(event);
    if (also && (all || event["event"] != "account")) also(event);
    if (!event.contains("job") || event["event"] == "serve") return;
    const std::size_t job = camera.index_of(event["job"]);
    if (job < stories.size() && stories[job]["events"].size() < most_story_events)
      stories[job]["events"].push_back(abridged(event));
  };
  options.accounts = true;
  options.on_rest = [&](const Rest& rest) { camera.see(rest); };
  Film made{replay(scenario, options)};
  made.views = camera.develop(made.replay.until);
  made.views.update({{"stories", stories},
                     {"capacity", journal.report({"capacity", "time"})},
                     {"usage", journal.report({"usage", "queue"})}});
  return made;
}

}  // namespace allot
