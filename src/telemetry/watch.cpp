#include "telemetry/watch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot::telemetry {
namespace {

// Percentages. docs/findings.md states them.
constexpr double quiet_neighbours = 5;
constexpr double busy_neighbours = 30;
constexpr double contended_gpu = 80;
constexpr double least_entitlement = 10;
constexpr double slowed_below = 70;
constexpr double recovered_at = 85;
constexpr double mostly = 50;
constexpr double seldom = 10;
constexpr double starved_load_margin = 1.5;

Verdict verdict_of(bool holds, bool clear) {
  if (holds) return Verdict::holds;
  return clear ? Verdict::clear : Verdict::unsure;
}

// Both are false of what is unknown.
bool at_least(Figure figure, double level) { return figure && *figure >= level; }
bool below(Figure figure, double level) { return figure && *figure < level; }

double others_on(const Stake& stake) { return stake.neighbour ? stake.neighbour->load : -1; }

void place(Finding& finding, const Stake& stake) {
  finding.node = stake.node;
  finding.gpu = stake.gpu;
}

}  // namespace

void Watch::feed(Average& average, Figure figure) const {
  if (figure) average.add(*figure, lasted_, now_, settings_->window);
}

Figure Watch::mean(const Average& average) const {
  const std::optional<Mean> found = average.over(settings_->window, now_);
  if (!found || found->measured * 4 < settings_->window * 3) return std::nullopt;
  return found->value;
}

std::string Watch::lately(const Average& average) const {
  const std::int64_t ms = average.over(settings_->window, now_).value_or(Mean{}).measured.value;
  return "Over the last " + format_duration({ms < 1000 ? ms : (ms + 500) / 1000 * 1000});
}

void Watch::observe(const Run& run, const Reading& reading, Time now) {
  now_ = now;
  lasted_ = now - std::exchange(seen_at_, now).value_or(now);
  // A job that is starting loads its data, and one that is stopping saves it.
  if (lasted_ > settings_->stale_after() || !run.ready) lasted_ = {};
  feed(load_, reading.load);
  feed(cpu_pressure_, reading.cpu_pressure);
  feed(io_pressure_, reading.io_pressure);
  feed(disk_read_, reading.disk_read_bytes_per_second);
  feed(disk_write_, reading.disk_write_bytes_per_second);
  if (reading.clock_reasons) feed(throttled_, reading.is_throttled() ? 100 : 0);
  for (const Stake& stake : run.stakes) {
    if (stake.reading.is_throttled()) last_throttled_ = stake;
  }
  observe_neighbours(run);
  observe_links(run);
}

void Watch::observe_neighbours(const Run& run) {
  const auto crowded = std::ranges::max_element(run.stakes, {}, others_on);
  if (crowded == run.stakes.end()) return;
  const Stake& stake = *crowded;
  if (!stake.neighbour || !stake.reading.load) return;
  const double own = *stake.reading.load * stake.share;
  feed(own_, own);
  feed(others_, stake.neighbour->load);
  if (stake.neighbour->load >= quiet_neighbours) {
    crowded_ = stake;
    return;
  }
  feed(own_alone_, own);
  if (const Figure alone = mean(own_alone_)) baseline_ = alone;
}

void Watch::observe_links(const Run& run) {
  feed(spread_, run.spread.empty() ? 0 : 100);
  if (!run.spread.empty()) last_spread_ = run.spread;
  if (run.stakes.size() < 2) return;
  error_counts_.resize(run.stakes.size());
  Figure added;
  double most = 0;
  for (std::size_t at = 0; at < run.stakes.size(); ++at) {
    const Stake& stake = run.stakes[at];
    const std::array counts{stake.reading.nvlink_errors, stake.reading.pcie_errors};
    for (std::size_t link = 0; link < counts.size(); ++link) {
      const Figure count = counts.at(link);
      const Figure before = std::exchange(error_counts_[at].at(link), count);
      if (!count || !before || *count < *before) continue;
      added = added.value_or(0) + *count - *before;
      if (*count - *before <= most) continue;
      most = *count - *before;
      noisiest_ = stake;
      noisy_link_ = link == 0 ? "NVLink" : "PCIe";
    }
  }
  if (added && lasted_.any()) feed(link_errors_, *added * 60'000 / lasted_.real());
}

Verdict Watch::judge(FindingKind kind) const {
  switch (kind) {
    case FindingKind::starved_cpu:
      return judge_starvation(cpu_pressure_);
    case FindingKind::starved_storage:
      return judge_starvation(io_pressure_);
    case FindingKind::neighbour:
      return judge_neighbour();
    case FindingKind::throttled:
      return verdict_of(at_least(mean(throttled_), mostly), below(mean(throttled_), seldom));
    case FindingKind::slow_link:
      return judge_links();
    case FindingKind::faulty_gpu:
      break;
  }
  return Verdict::unsure;
}

Verdict Watch::judge_starvation(const Average& pressure) const {
  const Figure stalled = mean(pressure);
  const Figure load = mean(load_);
  return verdict_of(at_least(stalled, settings_->pressure) && below(load, settings_->starved_load),
                    below(stalled, settings_->pressure / 2) ||
                        at_least(load, settings_->starved_load * starved_load_margin));
}

// A job that is held to its share by others has what it asked for.
double Watch::entitled() const { return std::min(baseline_.value_or(0), crowded_.share * 100); }

Verdict Watch::judge_neighbour() const {
  const Figure own = mean(own_);
  const Figure others = mean(others_);
  if (!own || !others) return Verdict::unsure;
  const double due = entitled();
  // One that does nothing at all is not waiting for its turn.
  const bool squeezed = *own > 0 && *others >= busy_neighbours && *own + *others >= contended_gpu;
  // Without a baseline, as after a restart, only its full share shows that it has recovered.
  const double enough = baseline_ ? due : crowded_.share * 100;
  return verdict_of(squeezed && due >= least_entitlement && *own * 100 < due * slowed_below,
                    *others < busy_neighbours / 2 || *own * 100 >= enough * recovered_at);
}

Verdict Watch::judge_links() const {
  const Figure errors = mean(link_errors_);
  // Errors that are counted, but not for long enough yet, leave it open.
  const bool counted =
      std::ranges::any_of(error_counts_, [](const auto& counts) { return counts[0] || counts[1]; });
  return verdict_of(at_least(mean(spread_), mostly) || at_least(errors, settings_->link_errors),
                    below(mean(spread_), seldom) && (below(errors, settings_->link_errors / 2) ||
                                                     (!counted && !noisiest_.seen_at.any())));
}

Finding Watch::draft(FindingKind kind, const Run& run) const {
  Finding finding{.kind = kind,
                  .subject = std::to_string(run.id),
                  .message = fmt::format("job {} ({}) is ", run.id, run.name),
                  .job = run.id,
                  .job_name = run.name,
                  .owner = run.owner,
                  .node = run.node};
  if (kind == FindingKind::neighbour) {
    describe_neighbour(finding);
  } else if (kind == FindingKind::throttled) {
    describe_throttling(finding);
  } else if (kind == FindingKind::slow_link) {
    describe_links(run, finding);
  } else {
    describe_starvation(run, finding);
  }
  finding.closes_when = fmt::format("the job stops, or for {} {}",
                                    format_duration(settings_->clear_after), finding.closes_when);
  return finding;
}

void Watch::describe_starvation(const Run& run, Finding& finding) const {
  const bool of_cpu = finding.kind == FindingKind::starved_cpu;
  const Average& pressure = of_cpu ? cpu_pressure_ : io_pressure_;
  finding.message += of_cpu ? "starved of CPU" : "starved by storage";
  if (run.stakes.size() == 1) place(finding, run.stakes[0]);
  finding.evidence = {
      fmt::format("{}, some of its processes waited for {} {:.0f}% of the time.", lately(pressure),
                  of_cpu ? "a CPU" : "I/O", mean(pressure).value_or(0)),
      fmt::format("Its GPU load was {:.0f}%.", mean(load_).value_or(0))};
  const Figure read = mean(disk_read_);
  const Figure written = mean(disk_write_);
  if (of_cpu) {
    finding.responsible = run.user;
    finding.evidence.push_back("It has reserved " + run.cpus + ".");
  } else if (read && written) {
    finding.evidence.push_back(
        fmt::format("It read {:.1f} MiB/s from disk, and wrote {:.1f} MiB/s.", *read / (1 << 20),
                    *written / (1 << 20)));
  }
  finding.closes_when = fmt::format(
      "its {} pressure is under {:g}% or its GPU load is at least {:g}%", of_cpu ? "CPU" : "I/O",
      settings_->pressure / 2, settings_->starved_load * starved_load_margin);
}

void Watch::describe_neighbour(Finding& finding) const {
  const Neighbour neighbour = crowded_.neighbour.value_or(Neighbour{});
  place(finding, crowded_);
  finding.message += "slowed by " + neighbour.label;
  finding.responsible = neighbour.user;
  finding.bystander = neighbour.owner;
  finding.evidence = {
      fmt::format("{}, it had {:.0f}% of the time of {}, and others had {:.0f}%.", lately(own_),
                  mean(own_).value_or(0), crowded_.label(), mean(others_).value_or(0)),
      fmt::format("It was given {:.0f}% of that GPU, and used {}{:.0f}% while others were quiet.",
                  crowded_.share * 100, entitled() + 0.5 >= crowded_.share * 100 ? "all " : "",
                  entitled()),
      "The busiest of the others is " + neighbour.label + "."};
  finding.closes_when = fmt::format("it has {:.0f}% of that GPU's time or others have under {:g}%",
                                    entitled() * recovered_at / 100, busy_neighbours / 2);
}

void Watch::describe_throttling(Finding& finding) const {
  const Reading& reading = last_throttled_.reading;
  place(finding, last_throttled_);
  finding.message += "throttled on " + last_throttled_.label();
  finding.evidence = {fmt::format("{}, a GPU of the job was throttled {:.0f}% of the time.",
                                  lately(throttled_), mean(throttled_).value_or(0)),
                      fmt::format("The causes on {} were: {}.", last_throttled_.label(),
                                  join(throttle_causes(reading.clock_reasons.value_or(0)), ", "))};
  if (reading.temperature_celsius)
    finding.evidence.push_back(fmt::format("It was at {:.0f} C.", *reading.temperature_celsius));
  finding.closes_when = fmt::format("its GPUs are throttled under {:g}% of the time", seldom);
}

void Watch::describe_links(const Run& run, Finding& finding) const {
  finding.message += "spread across a slow link";
  std::vector<std::string> conditions;
  if (at_least(mean(spread_), mostly)) {
    finding.evidence.push_back(last_spread_);
    conditions.emplace_back("its GPUs are together");
  }
  if (const Figure errors = mean(link_errors_); at_least(errors, settings_->link_errors)) {
    place(finding, noisiest_);
    finding.evidence.push_back(
        fmt::format("{}, the links of its {} GPUs had {:.0f} errors a minute.",
                    lately(link_errors_), run.stakes.size(), errors.value_or(0)));
    finding.evidence.push_back(
        fmt::format("Most of the latest were {} errors of {}.", noisy_link_, noisiest_.label()));
    conditions.push_back(
        fmt::format("its links have under {:g} errors a minute", settings_->link_errors / 2));
  }
  finding.closes_when = join(conditions, " and ");
}

}  // namespace allot::telemetry
