#include "host/outages.hpp"

#include <fmt/format.h>

#include <array>
#include <nlohmann/json.hpp>
#include <utility>

#include "core/inspection.hpp"
#include "core/tenure.hpp"
#include "journal/event.hpp"
#include "spec/instants.hpp"
#include "spec/nodes.hpp"
#include "spec/site_words.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

constexpr const char* outages_key = "outages";
constexpr const char* node_key = "node";
constexpr const char* absence_kept_as = "absence";

Eviction eviction_for(const Outage& outage, const std::string& hardware, Time now) {
  const std::string reason = outage.reason.empty() ? "" : " (" + outage.reason + ")";
  const std::string message =
      outage.failed ? fmt::format("it was killed because {} failed{}", hardware, reason)
                    : fmt::format("it was evicted by the rule drain: {} was taken out of service{}",
                                  hardware, reason);
  return {outage.failed ? "fail" : "drain", hardware, std::nullopt, message, now};
}

}  // namespace

const char* to_string(Obstacle obstacle) {
  constexpr std::array names{"unmanaged", "taken", "failed", "unresponsive", "changed", "occupied"};
  return names.at(static_cast<std::size_t>(obstacle));
}

Outages::Outages(Site& site, Jobs& jobs)
    : site_(&site), jobs_(&jobs), obstacles_(site.inventory.gpus.size()) {
  for (const Json& kept : site.logbook.kept(outages_key)) {
    const std::string key = kept.at("of");
    outages_[key] = {kept.at("failed"), kept.at("reason")};
    const std::optional<std::size_t> gpu = site.inventory.index_of(key);
    if (gpu || key == node_key) site.scheduler.set_in_service({0, gpu}, false, site.now());
  }
  if (const Json kept = site.logbook.kept(absence_kept_as); !kept.is_null()) {
    if (kept.at("closed")) closure_ = {false, "", "closed"};
    if (!kept.at("withdrawn").is_null()) withdrawal_ = {false, kept.at("withdrawn"), "withdrawn"};
    if (withdrawal_) site.scheduler.set_withdrawn(0, true, site.now());
  }
  if (!outages_.contains(node_key)) return;
  for (const GpuDevice& gpu : site.inventory.gpus) {
    if (!gpu.uuid.empty()) outages_.try_emplace(gpu.uuid, outages_.at(node_key));
  }
}

Target Outages::read_target(const Value& value) const {
  const std::string text = read_name(value);
  const std::vector<GpuDevice>& gpus = site_->inventory.gpus;
  if (text == site_->node().name) return {};
  Target target{0, site_->inventory.index_of(text)};
  if (text.find_first_not_of("0123456789") == std::string::npos) {
    target.gpu = static_cast<std::size_t>(read_integer(value, 0, std::ssize(gpus) - 1));
  } else if (!target.gpu && text.starts_with(site_->node().name + ":")) {
    target = allot::read_target(value, site_->cluster);
  }
  if (!target.gpu) {
    value.fail(fmt::format(
        "is neither this machine, {0}, nor one of its GPUs, which go by UUID, by index or as {0}:0",
        site_->node().name));
  }
  if (gpus[*target.gpu].uuid.empty())
    value.fail("does not answer, so it is given out to nobody as it is: " +
               gpus[*target.gpu].unavailable);
  return target;
}

std::string Outages::name_of(const Target& target) const {
  return site_->node().name + (target.gpu ? fmt::format(":{}", *target.gpu) : "");
}

const Outage* Outages::of(const Target& target) const {
  const auto found = outages_.find(key_of(target));
  if (found != outages_.end()) return &found->second;
  if (withdrawal_) return &*withdrawal_;
  return closure_ ? &*closure_ : nullptr;
}

std::vector<JobId> Outages::begin(const OutageOrder& order) {
  const Target& target = order.target;
  const Time now = site_->now();
  Outage& outage = outages_[key_of(target)];
  const Outage before = outage;
  outage = {before.failed || order.outage.failed,
            order.outage.reason.empty() ? before.reason : order.outage.reason};
  for (const GpuDevice& gpu : site_->inventory.gpus) {
    if (target.gpu || gpu.uuid.empty()) continue;
    // What was said of one GPU alone is more telling than what is said of them all.
    Outage& own = outages_[gpu.uuid];
    own.failed = own.failed || outage.failed;
    if (own.reason.empty() || own.reason == before.reason) own.reason = outage.reason;
  }
  site_->scheduler.set_in_service(target, false, now);
  Json fields = Json::object();
  if (!order.outage.reason.empty()) fields["reason"] = order.outage.reason;
  site_->logbook.record(
      hardware_event(now, order.outage.failed ? "fail" : "drain", site_->cluster, target),
      order.actor, fields);
  save();

  std::vector<JobId> there = jobs_on(site_->scheduler.state(), target);
  if (!order.evict) return there;
  const Eviction cause = eviction_for({order.outage.failed, outage.reason}, name_of(target), now);
  for (const JobId id : there) jobs_->clear_out(id, cause, order.grace, order.actor);
  return there;
}

bool Outages::end(const Target& target, const std::string& actor) {
  bool changed = target.gpu ? outages_.contains(key_of(target)) : !outages_.empty();
  for (std::size_t gpu = 0; gpu < obstacles_.size(); ++gpu) {
    if (target.gpu.value_or(gpu) != gpu || !obstacles_[gpu].contains(Obstacle::failed)) continue;
    pardon(gpu);
    changed = true;
  }
  if (!changed) return false;
  if (target.gpu) {
    outages_.erase(key_of(target));
    outages_.erase(node_key);
  } else {
    outages_.clear();
  }
  const Time now = site_->now();
  site_->scheduler.set_in_service(target, true, now);
  for (std::size_t gpu = 0; gpu < obstacles_.size(); ++gpu) {
    if (!obstacles_[gpu].empty()) site_->scheduler.set_in_service({0, gpu}, false, now);
  }
  site_->logbook.record(hardware_event(now, "resume", site_->cluster, target), actor,
                        Json::object());
  save();
  return true;
}

Outages::Evacuation Outages::withdraw(Millis grace, const std::string& reason,
                                      const std::string& actor) {
  const Time now = site_->now();
  withdrawal_ = {false, "by " + actor + (reason.empty() ? "" : ": " + reason), "withdrawn"};
  site_->scheduler.set_withdrawn(0, true, now);
  Json fields{{"grace", thousandths_to_json(grace.value)}};
  if (!reason.empty()) fields["reason"] = reason;
  site_->logbook.record(hardware_event(now, "withdraw", site_->cluster, {}), actor, fields);
  save_absence();

  const std::string& node = site_->node().name;
  const Eviction cause{
      "withdraw", node, std::nullopt,
      leaving_sentence(node, "withdraw") + (reason.empty() ? "" : " (" + reason + ")"), now};
  Evacuation evacuation;
  for (const JobId id : jobs_on(site_->scheduler.state(), {})) {
    const Millis own = std::min(grace, jobs_->live().at(id).spec.stop_grace);
    evacuation.jobs.insert(public_id(id));
    evacuation.grace = std::max(evacuation.grace, own);
    jobs_->clear_out(id, cause, own, actor);
  }
  return evacuation;
}

bool Outages::end_withdrawal(const std::string& actor) {
  if (!withdrawal_) return false;
  withdrawal_.reset();
  site_->scheduler.set_withdrawn(0, false, site_->now());
  site_->logbook.record(hardware_event(site_->now(), "resume", site_->cluster, {}), actor,
                        {{"ends", "withdraw"}});
  save_absence();
  return true;
}

void Outages::follow_hours() {
  const State& state = site_->scheduler.state();
  if (state.next_shift <= state.now) return;  // it has yet to look at them
  const Tenure* tenure = tenure_of(state, 0);
  const bool closed = tenure != nullptr && tenure->closed;
  const bool was_closed = std::exchange(closure_, std::nullopt).has_value();
  if (closed) {
    closure_ = {false,
                "outside its hours until " +
                    format_local_time(site_->logbook.since_1970(tenure->window.from)),
                "closed"};
  }
  if (closed == was_closed) return;
  site_->logbook.record(hardware_event(site_->now(), closed ? "close" : "open", site_->cluster, {}),
                        scheduler_actor, Json::object());
  save_absence();
}

void Outages::save_absence() {
  site_->logbook.keep(absence_kept_as,
                      {{"closed", closure_.has_value()},
                       {"withdrawn", withdrawal_ ? Json(withdrawal_->reason) : Json()}});
}

void Outages::withhold(std::size_t gpu, Obstacle obstacle, const std::string& reason) {
  std::map<Obstacle, std::string>& obstacles = obstacles_[gpu];
  const bool changed = reason.empty() ? obstacles.erase(obstacle) > 0
                                      : obstacles.insert_or_assign(obstacle, reason).second;
  if (!changed) return;
  const Target target{0, gpu};
  const Time now = site_->now();
  if (!outages_.contains(key_of(target)))
    site_->scheduler.set_in_service(target, obstacles.empty(), now);
  if (obstacle == Obstacle::failed) return;  // that has `fail` and `resume`
  Json fields{{"cause", to_string(obstacle)}};
  if (!reason.empty()) fields["reason"] = reason;
  site_->logbook.record(
      hardware_event(now, reason.empty() ? "offer" : "withhold", site_->cluster, target),
      scheduler_actor, fields);
}

void Outages::clear_out(std::size_t gpu, const std::string& reason, std::optional<Millis> grace) {
  const Eviction cause = eviction_for({true, reason}, name_of({0, gpu}), site_->now());
  for (const JobId id : jobs_on(site_->scheduler.state(), {0, gpu}))
    jobs_->clear_out(id, cause, grace, scheduler_actor);
}

std::string Outages::key_of(const Target& target) const {
  return target.gpu ? site_->inventory.gpus[*target.gpu].uuid : node_key;
}

void Outages::save() {
  Json list = Json::array();
  for (const auto& [key, outage] : outages_)
    list.push_back({{"of", key}, {"failed", outage.failed}, {"reason", outage.reason}});
  site_->logbook.keep(outages_key, list);
}

}  // namespace allot
