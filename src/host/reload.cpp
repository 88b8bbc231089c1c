// How `Host` squares a configuration with the jobs and reservations that it already has.

#include <fmt/format.h>

#include <nlohmann/json.hpp>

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
  if (next.has_queue(queue, site.user) || !site.settings.has_queue(queue, site.user)) return;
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

void Host::reload() {
  if (site_.settings.path.empty())
    throw InputError("the server was started without --config, so there is no file to read again");
  Settings next = read_settings(site_.settings.path);
  Rules rules = compile_rules(next.config, site_.cluster);
  check_labels(site_.settings, next);
  for (const auto& [id, job] : jobs_.live()) {
    check_kept(site_, next, jobs_.scheduled_queue(job), job.label());
    check_childless(next, jobs_.scheduled_queue(job), job.label());
  }
  for (const Booking& booking : reservations_.bookings())
    check_kept(site_, next, booking.reservation.queue,
               fmt::format("reservation {}", booking.reservation.id));

  site_.settings = std::move(next);
  site_.rules = std::move(rules);
  site_.scheduler.configure(site_.rules, site_.now());
  site_.logbook.record(plain_event(site_.now(), "reload"), site_.user,
                       {{"config", site_.settings.path}});
}

std::vector<std::string> Host::stray_queues() const {
  std::map<std::string, std::vector<std::string>> users;
  const auto add = [&](const std::string& queue, std::string used_by) {
    if (!site_.settings.has_queue(queue, site_.user)) users[queue].push_back(std::move(used_by));
  };
  for (const auto& [id, job] : jobs_.live()) add(jobs_.scheduled_queue(job), job.label());
  for (const Booking& booking : reservations_.bookings())
    add(booking.reservation.queue, fmt::format("reservation {}", booking.reservation.id));
  std::vector<std::string> lines;
  lines.reserve(users.size());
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
