#include "host/books.hpp"

#include "host/host.hpp"

namespace allot {
namespace {

std::string why_closed(Host& host, const Target& gpu) {
  const Outage* outage = host.outages().of(gpu);
  const std::map<Obstacle, std::string>& obstacles =
      host.outages().obstacles_of(gpu.gpu.value_or(0));
  if (outage == nullptr && !obstacles.empty()) return to_string(obstacles.begin()->first);
  const std::string state = outage ? outage->state() : "closed";
  return state == "closed" ? "hours" : state;
}

Tariff tariff_now(const Site& site) {
  return tariff_of(site.settings.config.accounting, site.scheduler.state().rules, site.cluster);
}

}  // namespace

Use use_of(Host& host, JobId id) {
  const JobState state = host.jobs().live().at(id).state;
  if (state == JobState::starting) return Use::starting;
  return state == JobState::running && !host.observer().is_idle(id) ? Use::busy : Use::idle;
}

Accounts draw_up(Host& host) {
  const auto tenancy = [&host](JobId id) {
    const JobSpec& spec = host.jobs().live().at(id).spec;
    return Tenancy{use_of(host, id), spec.user, spec.queue};
  };
  return draw_up({&host.site().scheduler, host.site().now(), tenancy,
                  [&host](const Target& gpu) { return why_closed(host, gpu); }});
}

Books::Books(EventLoop& loop, Site& site) : site_(&site), keeper_(loop, site.logbook.store(), {}) {
  // Nothing tells when the machine went down, or what came after a backup, so nobody pays for any
  // time since the last event.
  const Time last = site.last_heard;
  const bool rebooted = site.now() - Millis{uptime_ms()} >= last;
  if (!last.any() || (!rebooted && !is_backup(site.provenance))) return;
  keeper_.note_downtime(
      draw_up({&site.scheduler, last, {}, [](const Target& /*gpu*/) { return ""; }}), last);
}

void Books::tend(Host& host) {
  const Time now = site_->now();
  keeper_.note(draw_up(host), tariff_now(*site_), now);
  if (keeper_.wants_readings(now, false))
    keeper_.note_readings(host.observer().take_metered(), now);
  if (!site_->logbook.headroom().shortage())
    keeper_.tend(now, site_->settings.config.accounting.retention);
}

void Books::close(Host& host) {
  if (site_->logbook.headroom().shortage()) return;
  keeper_.note_readings(host.observer().take_metered(), site_->now());
  keeper_.note_downtime(draw_up(host), site_->now());
  site_->logbook.commit();
}

ReportBasis Books::prepare_report(Host& host) {
  const Time now = site_->now();
  if (keeper_.wants_readings(now, true) && !site_->logbook.headroom().shortage())
    keeper_.note_readings(host.observer().take_metered(), now);
  return {{site_->logbook.store().origin()}, now, tariff_now(*site_)};
}

}  // namespace allot
