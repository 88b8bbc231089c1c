// How `Host` squares a configuration with the jobs and reservations that it already has.

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <set>

#include "host/host.hpp"
#include "journal/event.hpp"
#include "spec/text.hpp"

namespace allot {
namespace {

void check_labels(const Settings& old, const Settings& next) {
  for (const auto& [one, other] : {std::pair(&old, &next), std::pair(&next, &old)}) {
    for (const auto& [label, value] : one->labels) {
      const auto found = other->labels.find(label);
      if (found != other->labels.end() && found->second == value) continue;
      throw InputError(
          fmt::format("{}: the node label {} has changed, and labels are read only when the server "
                      "starts; restart it, which stops no job",
                      next.path, in_quotes(label)));
    }
  }
}

void check_kept(const Site& site, const Settings& next, const std::string& queue,
                const std::string& used_by) {
  if (next.has_queue(queue) || !site.settings.has_queue(queue)) return;
  throw InputError(
      fmt::format("{}: queue {} is in use by {}, so it cannot be removed; keep it under `queues` "
                  "until that has ended",
                  next.path, in_quotes(queue), used_by));
}

void check_childless(const Settings& next, const std::string& queue, const std::string& used_by) {
  if (!next.has_children(queue)) return;
  throw InputError(fmt::format(
      "{}queue {} is in use by {}, so it cannot be given children: only queues without any take "
      "jobs",
      next.config.queues.find(queue)->entry.origin.prefix(), in_quotes(queue), used_by));
}

}  // namespace

void Host::reload(const std::string& actor) {
  if (site_.settings.path.empty())
    throw InputError("the server was started without --config, so there is no file to read again");
  Settings next = read_settings(site_.settings.path);
  next.cgroup = site_.settings.cgroup;
  Rules rules = site_.rules_of(next.config);
  check_labels(site_.settings, next);
  std::set<std::string> checked;
  for (const auto& [id, job] : jobs_.live()) {
    if (!checked.insert(jobs_.scheduled_queue(job)).second) continue;
    check_kept(site_, next, jobs_.scheduled_queue(job), job.label());
    check_childless(next, jobs_.scheduled_queue(job), job.label());
  }
  for (const Booking& booking : reservations_.bookings())
    check_kept(site_, next, booking.reservation.queue,
               fmt::format("reservation {}", booking.reservation.id));

  site_.settings = std::move(next);
  site_.rules = std::move(rules);
  site_.scheduler.configure(site_.rules, site_.now());
  warden_.reconfigure();
  site_.logbook.record(plain_event(site_.now(), "reload"), actor,
                       {{"config", site_.settings.path}});
}

std::vector<std::string> Host::warnings() const {
  std::map<std::string, std::vector<std::string>> users;
  std::map<std::string, bool> known;  // an answer may take a look in the user database
  const auto is_stray = [&](const std::string& queue) {
    const auto [entry, added] = known.try_emplace(queue);
    if (added) entry->second = site_.settings.has_queue(queue);
    return !entry->second;
  };
  for (const auto& [id, job] : jobs_.live()) {
    const std::string queue = jobs_.scheduled_queue(job);
    if (is_stray(queue) && !job.is_crew()) users[queue].push_back(job.label());
  }
  for (const Booking& booking : reservations_.bookings()) {
    const Reservation& one = booking.reservation;
    if (is_stray(one.queue)) users[one.queue].push_back(fmt::format("reservation {}", one.id));
  }
  std::vector<std::string> lines = site_.settings.warnings;
  std::ranges::move(observer_.warnings(), std::back_inserter(lines));
  for (const auto& [queue, used_by] : users) {
    lines.push_back(
        fmt::format("queue {} is not in the configuration, but is in use by {}{}; it goes on with "
                    "weight 1 and no quota, and takes no new jobs",
                    in_quotes(queue), used_by[0],
                    used_by.size() > 1 ? fmt::format(" and {} more", used_by.size() - 1) : ""));
  }
  return lines;
}

}  // namespace allot
