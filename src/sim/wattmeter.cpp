#include "sim/wattmeter.hpp"

#include <algorithm>

#include "core/inspection.hpp"

namespace allot {

void Wattmeter::start(JobId job, Watts draw, Time ready) {
  if (!scheduler_->state().grid.any()) return;
  draws_[job] = {draw, ready + sustain_};
  due_.emplace(ready + sustain_, job);
}

void Wattmeter::stop(JobId job) {
  if (const auto draw = draws_.extract(job)) due_.erase({draw.mapped().known_at, job});
}

std::optional<Watts> Wattmeter::draw_on(const Target& gpu, Time now) const {
  const State& state = scheduler_->state();
  if (state.grid.budgets_on(gpu.node).empty()) return std::nullopt;
  Watts sum;
  for (const JobId job : jobs_on(state, gpu)) {
    const auto draw = draws_.find(job);
    if (draw == draws_.end() || draw->second.known_at > now) return std::nullopt;
    sum += draw->second.watts;
  }
  return std::min(sum, state.grid.limit(gpu.node, gpu.gpu.value_or(0)));
}

void Wattmeter::read(Time now) {
  PowerNews news;
  for (; next_reading() <= now; due_.erase(due_.begin())) {
    for (const Replica& replica : scheduler_->ledger().placement(due_.begin()->second)) {
      for (const std::size_t gpu : replica.gpus) {
        if (const std::optional<Watts> draw = draw_on({replica.node, gpu}, now))
          news.gpus[{replica.node, gpu}] = PowerReading{*draw, now};
      }
    }
  }
  if (!news.gpus.empty()) scheduler_->hear(news, now);
}

void Wattmeter::read_meter(const std::string& budget, std::optional<Watts> draw, Time now) {
  const auto reading = draw ? std::optional(PowerReading{*draw, now}) : std::nullopt;
  scheduler_->hear({.meters = {{budget, reading}}}, now);
}

void Wattmeter::throttle(const Target& target, bool throttled) {
  const Node& node = scheduler_->state().cluster().nodes[target.node];
  for (std::size_t gpu = 0; gpu < node.gpus.size(); ++gpu) {
    if (target.gpu.value_or(gpu) == gpu) scheduler_->set_throttled({target.node, gpu}, throttled);
  }
}

}  // namespace allot
