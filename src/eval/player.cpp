#include <fmt/format.h>

#include <algorithm>

#include "eval/commands.hpp"
#include "eval/system.hpp"
#include "os/process.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot::eval {
namespace {

using Phase = Outcome::State;
using Kind = ScenarioEvent::Kind;

constexpr Millis between_looks{150};

class Player {
 public:
  Player(const Case& played, System& system, const Options& options)
      : case_(&played),
        scenario_(&played.scenario),
        system_(&system),
        options_(&options),
        runs_(played.scenario.jobs.size()) {
    seen_.outcomes.resize(runs_.size());
    sights_.resize(runs_.size());
  }

  Observation play() {
    probe();
    for (std::optional<Time> next = Time{}; next; next = next_instant()) {
      now_ = *next;
      act();
      settle();
      note_broken_gangs();
    }
    for (const Telling& telling : case_->told) {
      if (!seen_.told.contains(telling.job)) seen_.told[telling.job] = reason_of(telling.job);
    }
    return seen_;
  }

 private:
  const JobSpec& spec(std::size_t job) const { return scenario_->jobs[job]; }
  bool is(std::size_t job, Phase phase) const { return seen_.outcomes[job].state == phase; }
  bool is_live(std::size_t job) const { return is(job, Phase::waiting) || is(job, Phase::running); }
  void tell(const char* event, std::size_t job) {
    seen_.story.push_back(fmt::format("{}: {} {}", format_duration(now_), event, spec(job).name));
  }

  // With no checkpoint, each run has all the work to do.
  std::optional<Time> finish_of(std::size_t job) const {
    const std::optional<Millis> duration = spec(job).duration;
    if (!is(job, Phase::running) || !duration) return std::nullopt;
    return seen_.outcomes[job].last_start.value_or(now_) + *duration;
  }

  std::optional<Time> next_instant() const {
    Time next = end_of_time;
    const auto consider = [&](std::optional<Time> at) {
      if (at && *at > now_) next = std::min(next, *at);
    };
    consider(case_->crash);
    for (const ScenarioEvent& event : scenario_->events) consider(event.at);
    for (std::size_t job = 0; job < runs_.size(); ++job) {
      consider(spec(job).submit);
      if (const std::optional<Time> finish = finish_of(job)) next = std::min(next, *finish);
    }
    if (next == end_of_time || next > scenario_->until.value_or(end_of_time)) return std::nullopt;
    return next;
  }

  void end(std::size_t job, Phase phase) {
    seen_.outcomes[job].state = phase;
    seen_.outcomes[job].end = now_;
  }

  // Events come before arrivals, since a real system would not wait for them to decide.
  void act() {
    if (case_->crash == now_) {
      run_command({"sh", "-c", options_->crash});
      probe();
    }
    for (std::size_t job = 0; job < runs_.size(); ++job) {
      if (finish_of(job) != now_) continue;
      system_->finish(job);
      end(job, Phase::succeeded);
    }
    for (const ScenarioEvent& event : scenario_->events) {
      if (event.at == now_) apply(event);
    }
    for (std::size_t job = 0; job < runs_.size(); ++job) {
      if (spec(job).submit != now_ || !is(job, Phase::unsubmitted)) continue;
      system_->submit(job);
      seen_.outcomes[job].state = Phase::waiting;
    }
  }

  void apply(const ScenarioEvent& event) {
    if (event.kind == Kind::cancel) {
      if (is_live(event.job)) system_->cancel(event.job);
      if (!seen_.outcomes[event.job].end) end(event.job, Phase::cancelled);
      return;
    }
    system_->change(event.target.node, event.kind);
    if (event.kind != Kind::fail) {
      probe();
      return;
    }
    for (std::size_t job = 0; job < runs_.size(); ++job) {
      if (is(job, Phase::running) && std::ranges::count(sights_[job].nodes, event.target.node) > 0)
        seen_.outcomes[job].state = Phase::waiting;
    }
  }

  void follow(std::size_t job) {
    const Sight& sight = sights_[job];
    Outcome& outcome = seen_.outcomes[job];
    const bool whole = sight.replicas >= spec(job).replicas;
    if (sight.rejected) {
      tell("reject", job);
      end(job, Phase::failed);
    } else if (is(job, Phase::running) && (!whole || sight.run != runs_[job])) {
      tell("evict", job);
      outcome.state = Phase::waiting;
      ++outcome.evictions;
    }
    if (!is(job, Phase::waiting) || !whole || sight.run == runs_[job]) return;
    tell("start", job);
    runs_[job] = sight.run;
    outcome.state = Phase::running;
    outcome.start = outcome.start.value_or(now_);
    outcome.last_start = now_;
    outcome.node = sight.nodes.at(0);
    outcome.replicas = sight.replicas;
  }

  void look() {
    pause(between_looks);
    std::vector<Sight> sights = system_->look();
    if (sights != sights_ || std::ranges::any_of(sights, &Sight::changing)) changed_ = clock();
    sights_ = std::move(sights);
    for (std::size_t job = 0; job < runs_.size(); ++job) {
      if (is_live(job)) follow(job);
    }
  }

  static Time clock() { return {uptime_ms()}; }

  void probe() {
    const Time began = clock();
    system_->probe();
    do {
      if (clock() - began > options_->timeout()) {
        throw std::runtime_error("no scheduler answers: a trivial job did not start within " +
                                 format_duration(options_->timeout()));
      }
      look();
    } while (!system_->answered());
  }

  // Whether the scenario expects something of this instant that has yet to happen.
  bool is_due() const {
    const bool last = !next_instant();
    const auto due = [&](const Expectation& expected) {
      const Outcome& outcome = seen_.outcomes[expected.job];
      if (expected.key == "state")
        return last && expected.wanted == "running" && outcome.state == Phase::waiting;
      if (expected.wanted != format_duration(now_)) return false;
      return (expected.key == "start" && !outcome.start) ||
             (expected.key == "last_start" && outcome.last_start != now_);
    };
    const auto short_of = [&](const auto& wanted) {
      return last && gpus_running(*scenario_, seen_.outcomes, wanted.first) < wanted.second;
    };
    return std::ranges::any_of(scenario_->expectations, due) ||
           std::ranges::any_of(case_->gpus, short_of);
  }

  // Slowness is not to count as a lack, so what is due gets more time than the rest.
  void settle() {
    const Time began = clock();
    changed_ = began;
    while (clock() - began < options_->timeout() + options_->settle) {
      look();
      if (clock() - changed_ < options_->settle) continue;
      if (is_due() && clock() - began < options_->patience) continue;
      const Time before = changed_;
      probe();
      if (changed_ == before) return;
    }
    probe();
    seen_.restless = seen_.restless.value_or(now_);
  }

  // A system may write reasons more slowly than it starts jobs.
  std::string reason_of(std::size_t job) {
    const Time began = clock();
    std::string reason = system_->told(job);
    while (reason.empty() && is(job, Phase::waiting) && clock() - began < options_->patience) {
      pause(between_looks);
      reason = system_->told(job);
    }
    return reason;
  }

  void note_broken_gangs() {
    for (std::size_t job = 0; job < runs_.size(); ++job) {
      const int replicas = sights_[job].replicas;
      if (!is(job, Phase::waiting) || replicas == 0) continue;
      seen_.broken.emplace(job, fmt::format("{} of its {} replicas held GPUs at {}", replicas,
                                            spec(job).replicas, format_duration(now_)));
    }
  }

  const Case* case_;
  const Scenario* scenario_;
  System* system_;
  const Options* options_;
  std::vector<std::string> runs_;  // by job: the last that was seen whole
  std::vector<Sight> sights_;
  Observation seen_;
  Time now_;      // on the scenario's clock
  Time changed_;  // on the real one
};

}  // namespace

Observation play(const Case& played, System& system, const Options& options) {
  Observation seen;
  try {
    system.set_up(played);
    seen = Player(played, system, options).play();
  } catch (const std::exception& error) {
    std::string message = played.name + ": " + error.what();
    try {
      system.clean_up();
      system.close();
    } catch (const std::exception& second) {
      message += fmt::format("; and in cleaning up: {}", second.what());
    }
    throw std::runtime_error(message);
  }
  system.clean_up();
  return seen;
}

}  // namespace allot::eval
