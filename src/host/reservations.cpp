#include "host/reservations.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "core/inspection.hpp"
#include "journal/event.hpp"
#include "spec/explain.hpp"
#include "spec/instants.hpp"
#include "spec/limits.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

constexpr const char* reservations_key = "reservations";

std::string queue_for(const Value* named, const Site& site, const std::string& actor) {
  const Config& config = site.settings.config;
  if (named == nullptr) {
    if (config.queues.empty()) return actor;
    throw InputError("a reservation needs a queue");
  }
  if (!config.queues.empty()) return config.queues.named(*named).name;
  if (!site.settings.has_queue(read_name(*named))) check_own_queue(*named, actor);
  return read_name(*named);
}

}  // namespace

Reservations::Reservations(Site& site) : site_(&site) {
  const Json kept = site.logbook.kept(reservations_key);
  if (kept.is_null()) return;
  last_id_ = kept.at("last_id");
  for (const Json& one : kept.at("list")) {
    Entry entry{
        {one.at("id"), one.at("queue"), one.at("gpus"), {one.at("from_ms")}, {one.at("until_ms")}},
        one.at("models")};
    if (entry.reservation.until <= site.now()) continue;
    book(entry, true);
    entries_.emplace(entry.reservation.id, entry);
  }
}

ReservationId Reservations::add(const Value& keys, const std::string& actor) {
  Entry entry = read(keys, actor);
  const Reservation& wanted = entry.reservation;
  if (const int found = book(entry, false); found < wanted.gpus) {
    throw InputError(
        fmt::format("cannot reserve {}{}: {} in service and not reserved then. This machine has {}",
                    count_of(wanted.gpus, "GPU"),
                    entry.models.empty() ? "" : " of " + join(entry.models, " or "),
                    found == 1 ? "only 1 is" : fmt::format("only {} are", found),
                    describe_hardware(site_->cluster, LoneNode::machine)));
  }
  last_id_ = wanted.id;
  entries_.emplace(last_id_, entry);
  Logbook& logbook = site_->logbook;
  logbook.record(plain_event(site_->now(), "reserve"), actor,
                 {{"reservation", last_id_},
                  {"queue", wanted.queue},
                  {"gpus", wanted.gpus},
                  {"from", logbook.date_time(wanted.from)},
                  {"until", logbook.date_time(wanted.until)}});
  save();
  return last_id_;
}

bool Reservations::cancel(ReservationId id, const std::string& actor) {
  const auto found = entries_.find(id);
  if (found == entries_.end() || found->second.reservation.until <= site_->now()) return false;
  entries_.erase(found);
  site_->scheduler.cancel_reservation(id);
  site_->logbook.record(plain_event(site_->now(), "unreserve"), actor, {{"reservation", id}});
  save();
  return true;
}

std::vector<Booking> Reservations::bookings() const {
  std::vector<Booking> all = allot::bookings(site_->scheduler.state(), site_->now());
  std::ranges::sort(all, {}, [](const Booking& booking) { return booking.reservation.id; });
  return all;
}

Reservations::Entry Reservations::read(const Value& keys, const std::string& actor) const {
  keys.check_keys({"gpus", "from", "until", "queue", "models"});
  const Value* gpus = stated(keys, "gpus");
  const Value* from = stated(keys, "from");
  const Value* until = stated(keys, "until");
  if (gpus == nullptr || until == nullptr) throw InputError("a reservation needs gpus and until");
  if (bookings().size() >= limits::reservations)
    throw InputError(
        fmt::format("there are {} reservations, which is the limit", limits::reservations));

  const Logbook& logbook = site_->logbook;
  const Window window = read_window(from ? std::optional(*from) : std::nullopt, *until,
                                    logbook.since_1970(site_->now()));
  const Value* models = stated(keys, "models");
  return {{last_id_ + 1, queue_for(stated(keys, "queue"), *site_, actor),
           static_cast<int>(read_integer(*gpus, 1, limits::count)), logbook.time_at(window.from),
           logbook.time_at(window.until)},
          models ? read_names(*models) : std::vector<std::string>{}};
}

int Reservations::book(Entry& entry, bool insist) {
  if (!entry.models.empty())
    entry.reservation.kind_filters = {site_->compiler.models_filter(entry.models)};
  return site_->scheduler.reserve(entry.reservation, site_->now(), insist);
}

void Reservations::save() {
  std::erase_if(entries_,
                [&](const auto& entry) { return entry.second.reservation.until <= site_->now(); });
  Json list = Json::array();
  for (const auto& [id, entry] : entries_) {
    const Reservation& one = entry.reservation;
    list.push_back({{"id", id},
                    {"queue", one.queue},
                    {"gpus", one.gpus},
                    {"from_ms", one.from.value},
                    {"until_ms", one.until.value},
                    {"models", entry.models}});
  }
  site_->logbook.keep(reservations_key, {{"last_id", last_id_}, {"list", list}});
}

}  // namespace allot
