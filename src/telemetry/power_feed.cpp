#include "telemetry/power_feed.hpp"

#include <cmath>

#include "telemetry/prometheus.hpp"

namespace allot::telemetry {
namespace {

constexpr double most_watts = 1e12;
constexpr Millis least_timeout{2000};

Watts whole_watts(double watts) { return {static_cast<std::int64_t>(std::ceil(watts))}; }

// A mean counts only if it covers nearly all of its window.
std::optional<PowerReading> sustained(const std::optional<Mean>& mean, const Config& config,
                                      Time now) {
  if (!mean || mean->measured * 10 < config.monitoring.sustain * 8) return std::nullopt;
  return PowerReading{whole_watts(mean->value), now - config.monitoring.sustain,
                      now + config.monitoring.stale_after()};
}

// Nothing if the page has no such sample, or one that is no draw: a part of a sum would be too low.
std::optional<double> sum_on(const std::string& page, const BudgetMeter& meter) {
  std::optional<double> sum;
  bool sound = true;
  read_metrics(page, [&](const Metric& sample) {
    const auto has = [&](const auto& label) { return sample.label(label.first) == label.second; };
    if (sample.name != meter.metric || !std::ranges::all_of(meter.labels, has)) return;
    sound &= sample.value >= 0 && sample.value < most_watts;
    sum = sum.value_or(0) + sample.value;
  });
  return sound ? sum : std::nullopt;
}

void follow_gpus(Scheduler& scheduler, const Config& config, Time now,
                 const PowerFeed::ReadGauge& read, PowerNews& news) {
  const State& state = scheduler.state();
  for (NodeId node = 0; node < state.cluster().nodes.size(); ++node) {
    for (std::size_t index = 0; index < state.cluster().nodes[node].gpus.size(); ++index) {
      const Target gpu{node, index};
      const auto [reading, draw] = read(gpu);
      scheduler.set_throttled(gpu, reading.is_throttled());
      if (!state.rules.power.contains(node)) continue;
      news.gpus[gpu] = sustained(draw, config, now);
      if (reading.power_limit_watts) news.limits[gpu] = whole_watts(*reading.power_limit_watts);
    }
  }
}

}  // namespace

void PowerFeed::follow_meters(const Config& config, Time now, PowerNews& news) {
  std::map<std::string, Dial> before = std::exchange(dials_, {});
  for (const BudgetConfig& budget : config.budgets) {
    if (!budget.meter) continue;
    const auto known = before.find(budget.name);
    const bool same = known != before.end() && known->second.meter == *budget.meter;
    Dial& dial = dials_[budget.name] = same ? known->second : Dial{*budget.meter, {}, now};
    const Millis stale_after = config.monitoring.stale_after();
    if (const std::optional<double> watts = std::exchange(dial.fresh, std::nullopt)) {
      const Millis lasted = std::min(now - std::exchange(dial.read_at, now), stale_after);
      dial.average.add(*watts, lasted, now, config.monitoring.sustain);
    }
    news.meters[budget.name] =
        now - dial.read_at > stale_after
            ? std::nullopt
            : sustained(dial.average.over(config.monitoring.sustain, now), config, now);
  }
}

void PowerFeed::scrape(Millis timeout) {
  std::vector<Scraper::Source> sources;
  for (const auto& entry : dials_) {
    const auto read = [this, name = entry.first, meter = entry.second.meter](
                          const std::string& page, const std::string& error) -> Worker::Sequel {
      const std::optional<double> watts = error.empty() ? sum_on(page, meter) : std::nullopt;
      return [this, name, meter, watts, error] {
        const auto dial = dials_.find(name);
        if (dial == dials_.end() || dial->second.meter != meter) return;
        dial->second.fresh = watts;
        dial->second.error =
            watts || !error.empty() ? error : "its page has no usable sample of " + meter.metric;
      };
    };
    sources.push_back({entry.second.meter.url, read});
  }
  scraper_.scrape(std::move(sources), timeout, timeout);
}

void PowerFeed::tend(Scheduler& scheduler, const Config& config, Time now, const ReadGauge& read) {
  if (now < due_) return;
  PowerNews news;
  follow_meters(config, now, news);
  if (!read && dials_.empty()) return;
  if (read) follow_gpus(scheduler, config, now, read, news);
  if (!config.budgets.empty()) scheduler.hear(news, now);
  const Millis interval = config.monitoring.interval;
  if (!dials_.empty() && !scraper_.busy()) scrape(std::max(interval, least_timeout));
  due_ = now + interval;
  timer_.set(interval.value + 1);
}

std::vector<std::string> PowerFeed::warnings() const {
  std::vector<std::string> lines;
  for (const auto& [budget, dial] : dials_) {
    if (!dial.error.empty())
      lines.push_back("the meter of the power budget " + budget + " cannot be read: " + dial.error);
  }
  return lines;
}

}  // namespace allot::telemetry
