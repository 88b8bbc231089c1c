#include "kube/driver/observer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "kube/driver/exporters.hpp"
#include "os/process.hpp"
#include "spec/amount_words.hpp"
#include "spec/units.hpp"

namespace allot::kube {
namespace {

using telemetry::Stake;

constexpr std::size_t points_a_job = 128;
constexpr Millis observing_slice{3};

std::string tag_of(const Gang& gang) {
  return fmt::format("{} {}", gang.career.started.value_or(long_ago).value,
                     gang.career.recorded.size());
}

// The widest of the labels that it would like its pods to share, of those that they do not.
std::string spread_of(const Board& board, const Gang& gang) {
  std::string spread;
  for (const std::string& label : gang.spec.prefer_within) {
    std::set<std::string> values;
    for (const Member* member : gang.those(&Member::staying)) {
      const std::optional<NodeId> node = board.node_id(member->node);
      if (node) values.insert(value_of(board.cluster.nodes[*node].labels, label));
    }
    values.erase("");
    if (values.size() < 2) continue;
    spread = fmt::format("It asked to be within one {}, and its pods are in {}: {}.", label,
                         values.size(), first_few({values.begin(), values.end()}));
  }
  return spread;
}

}  // namespace

Observer::Observer(EventLoop& loop, Scene& scene, PodEvictor& evictor)
    : scene_(&scene),
      evictor_(&evictor),
      settings_(read_monitoring(scene.options->settings.document, Driver::kubernetes)),
      casebook_(loop, settings_, desk()),
      monitor_(settings_, casebook_, points_a_job),
      sickbay_(scene, evictor, settings_, casebook_),
      scraper_(loop),
      power_(loop) {}

telemetry::Casebook::Desk Observer::desk() {
  return {[this](const char* event, const telemetry::Finding& finding) { record(event, finding); },
          [this](const std::string& name, const Json& value) { scene_->history.keep(name, value); },
          [this](const std::string& name) { return scene_->history.kept(name); },
          [this](const std::string& name) {
            const std::optional<NodeId> node = scene_->board().node_id(name);
            return node ? scene_->board().cluster.nodes[*node].labels : Labels{};
          }};
}

// The job may have gone by then.
void Observer::record(const char* event, const telemetry::Finding& finding) {
  Json fields{{"event", event}};
  if (finding.job)
    fields.update({{"job", finding.job_name}, {"id", *finding.job}, {"namespace", finding.owner}});
  fields.update(event_fields(finding));
  scene_->history.record_plain(std::move(fields), scene_->now);
}

// A device plugin hides which card a pod has. Such a GPU is taken to draw as much as the node's
// hungriest card.
telemetry::PowerFeed::Gauge Observer::gauge_of(const Target& gpu) const {
  telemetry::PowerFeed::Gauge gauge{reading_of(gpu), sustained_draw(gpu)};
  const Outpost* outpost = outpost_of(gpu.node);
  if (!gauge.draw || outpost->matches.at(gpu.gpu.value_or(0)).certain) return gauge;
  for (const auto& [uuid, draw] : outpost->draws) {
    const auto mean = draw.over(settings_.sustain, outpost->seen_at);
    if (mean) gauge.draw->value = std::max(gauge.draw->value, mean->value);
  }
  return gauge;
}

void Observer::feed_scheduler() {
  telemetry::PowerFeed::ReadGauge read;
  if (settings_.dcgm) read = [this](const Target& gpu) { return gauge_of(gpu); };
  power_.tend(scene_->scheduler(), scene_->world.queues.config(), scene_->now, read);
}

std::optional<Time> Observer::tend() {
  feed_scheduler();
  sickbay_.apply();
  if (!in_round_ && scene_->now >= next_round_) begin_round();
  const Time until = scene_->clock() + observing_slice;
  while (in_round_ && !scraper_.busy() && scene_->clock() < until) in_round_ = step();
  // Saving costs as much as there are findings, so it waits for the end of the round.
  if ((!in_round_ || scraper_.busy()) && casebook_.save()) {
    scene_->history.commit(*scene_);
    casebook_.announce();
  }
  if (!in_round_) return next_round_;
  return scraper_.busy() ? std::nullopt : std::optional(scene_->now);
}

void Observer::begin_round() {
  in_round_ = true;
  last_gang_ = 0;
  next_round_ = scene_->now + settings_.interval;
  if (!settings_.dcgm) return;
  const Monitoring::Dcgm& dcgm = *settings_.dcgm;
  const std::map<std::string, std::string> urls = find_exporters(*scene_, dcgm);
  std::erase_if(outposts_, [&](const auto& entry) { return !urls.contains(entry.first); });
  std::vector<telemetry::Scraper::Source> sources;
  for (const auto& [name, url] : urls) {
    if (url.empty()) {
      outposts_[name].error = "no running pod there matches the selector";
      continue;
    }
    const auto read = [this, node = name](const std::string& text, const std::string& error) {
      const auto page =
          std::make_shared<Page>(Page{node, telemetry::read_dcgm(text), error, {uptime_ms()}});
      return [this, page] { pages_.push_back(std::move(*page)); };
    };
    sources.push_back({url, read});
  }
  scraper_.scrape(std::move(sources), dcgm.timeout, settings_.interval);
}

bool Observer::step() {
  if (!pages_.empty()) {
    take(std::move(pages_.front()));
    pages_.pop_front();
    return true;
  }
  const auto next = scene_->roster.gangs().upper_bound(last_gang_);
  if (next == scene_->roster.gangs().end() || next->first >= first_foreign_id) {
    end_round();
    return false;
  }
  last_gang_ = next->first;
  if (runs(last_gang_)) observe(next->second);
  return true;
}

void Observer::take(Page page) {
  const std::optional<NodeId> node = scene_->board().node_id(page.node);
  if (!node) return;
  Outpost& outpost = outposts_[page.node];
  outpost.error = page.error.empty() && page.cards.empty() ? "its page lists no GPU" : page.error;
  if (!outpost.error.empty()) return;
  outpost.update(*scene_, *node, std::move(page.cards), page.uptime + scene_->clock_offset,
                 settings_, meter_);
  sickbay_.examine(*node, outpost);
}

bool Observer::runs(JobId gang) const {
  const Gang* found = scene_->roster.gang(gang);
  return found != nullptr && found->career.started && !found->ending;
}

void Observer::observe(Gang& gang) {
  if (!settings_.dcgm && gang.spec.prefer_within.empty() && !gang.spec.idle_timeout) return;
  const telemetry::Run run = run_of(gang);
  monitor_.observe(run, scene_->now);
  mind_idleness(gang, run);
}

telemetry::Run Observer::run_of(const Gang& gang) const {
  telemetry::Run run{.id = gang.id,
                     .tag = tag_of(gang),
                     .name = gang.spec.name,
                     .user = gang.space,
                     .owner = gang.space,
                     .spread = spread_of(scene_->board(), gang)};
  for (const Member* member : gang.those(&Member::staying)) {
    run.ready = gang.career.was_ready;
    if (run.node.empty()) run.node = member->node;
    if (!member->pod->wants_gpus()) continue;
    const std::optional<NodeId> node = scene_->board().node_id(member->node);
    const Outpost* outpost = node ? outpost_of(*node) : nullptr;
    if (outpost == nullptr || !outpost->stakes.contains(member->uid())) {
      run.stakes.push_back({member->node});
      continue;
    }
    const std::vector<Stake>& stakes = outpost->stakes.at(member->uid());
    run.stakes.insert(run.stakes.end(), stakes.begin(), stakes.end());
  }
  return run;
}

void Observer::mind_idleness(Gang& gang, const telemetry::Run& run) {
  const Time now = scene_->now;
  Idleness& idleness = idleness_[gang.id];
  if (idleness.tag != run.tag) idleness = {run.tag, {}, now};
  idleness.clock.observe(run.ready ? run.stakes : std::vector<Stake>{});
  if (!run.ready ||
      std::ranges::all_of(run.stakes, [](const Stake& stake) { return stake.active.has_value(); }))
    idleness.known_at = now;
  if (!gang.spec.idle_timeout) return;
  const Millis timeout = *gang.spec.idle_timeout;
  const Millis idle = idleness.clock.idle_for();
  if (now - idleness.known_at > std::max(settings_.stale_after(), Millis{timeout.value / 2}) &&
      !std::exchange(idleness.told_of_limits, true)) {
    evictor_->warn(
        gang, "idle_unknown", "IdlenessUnknown",
        "its idle_timeout has no effect while no dcgm-exporter tells its own use of each "
        "of its GPUs");
  }
  if (!idle.any()) {
    idleness.warned = false;
  } else if (idleness.warned && idle >= timeout && now >= gang.shielded_until) {
    evictor_->evict({{&gang, gang.those(&Member::staying), "idle_timeout"}});
  } else if (idle * 2 >= timeout && !std::exchange(idleness.warned, true)) {
    evictor_->warn(gang, "idle", "GpusIdle",
                   "it has left its GPUs idle for half of its idle_timeout of " +
                       format_duration(timeout) + ", and will be stopped unless it uses them");
  }
}

void Observer::end_round() {
  sickbay_.review();
  monitor_.keep_only([this](JobId gang) { return runs(gang); }, scene_->now);
  std::erase_if(idleness_, [this](const auto& entry) { return !runs(entry.first); });
  // Their words change from round to round, which is no news.
  const std::vector<std::string> lines = warnings();
  if (std::exchange(warnings_noted_, lines.size()) >= lines.size()) return;
  for (const std::string& line : lines) scene_->options->note(line);
}

std::vector<std::string> Observer::warnings() const {
  std::vector<std::string> lines = power_.warnings();
  std::map<std::string_view, const Outpost*> silent;
  for (const auto& [node, outpost] : outposts_) {
    if (!outpost.error.empty()) silent[node] = &outpost;
  }
  if (!silent.empty()) {
    lines.push_back(fmt::format("{} of {} GPU nodes have no telemetry; the exporter of {}: {}",
                                silent.size(), outposts_.size(), silent.begin()->first,
                                silent.begin()->second->error));
  }
  if (const std::string trouble = casebook_.webhook().warning(); !trouble.empty())
    lines.push_back(trouble);
  return lines;
}

bool Observer::is_idle(JobId gang) const {
  const auto idleness = idleness_.find(gang);
  return idleness != idleness_.end() && runs(gang) &&
         idleness->second.clock.idle_for() >= settings_.idle_after &&
         idleness->second.tag == tag_of(*scene_->roster.gang(gang));
}

const Outpost* Observer::outpost_of(NodeId node) const {
  const auto found = outposts_.find(scene_->board().cluster.nodes[node].name);
  const bool fresh =
      found != outposts_.end() && scene_->now - found->second.seen_at <= settings_.stale_after();
  return fresh ? &found->second : nullptr;
}

const telemetry::Card* Observer::card_of(const Target& gpu) const {
  const Outpost* outpost = outpost_of(gpu.node);
  if (outpost == nullptr || !gpu.gpu) return nullptr;
  const auto match = outpost->matches.find(*gpu.gpu);
  return match == outpost->matches.end() ? nullptr : &outpost->cards[match->second.card];
}

telemetry::Reading Observer::reading_of(const Target& gpu) const {
  const telemetry::Card* card = card_of(gpu);
  return card ? card->reading : telemetry::Reading{};
}

std::optional<telemetry::Mean> Observer::sustained_draw(const Target& target) const {
  const Outpost* outpost = outpost_of(target.node);
  const telemetry::Card* meant = card_of(target);
  if (outpost == nullptr || (target.gpu && meant == nullptr)) return std::nullopt;
  telemetry::Mean sum{0, settings_.sustain};
  for (const telemetry::Card& card : outpost->cards) {
    if (meant != nullptr && meant != &card) continue;
    const auto draw = outpost->draws.find(card.uuid);
    if (draw == outpost->draws.end()) return std::nullopt;
    const auto mean = draw->second.over(settings_.sustain, outpost->seen_at);
    if (!mean) return std::nullopt;
    sum = {sum.value + mean->value, std::min(sum.measured, mean->measured)};
  }
  return sum;
}

Json Observer::series_view(JobId gang) const { return monitor_.series_view(gang); }

telemetry::Reading Observer::reading_of(JobId gang) const {
  return runs(gang) ? monitor_.reading_of(gang, scene_->now) : telemetry::Reading{};
}

}  // namespace allot::kube
