#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "api/handlers.hpp"
#include "api/views.hpp"
#include "api/withdrawal.hpp"
#include "core/tenure.hpp"
#include "spec/units.hpp"

namespace allot::handlers {
namespace {

OutageOrder read_order(Host& host, const Request& request, const std::vector<std::string>& keys) {
  const Value body = body_of(request);
  body.check_keys(keys);
  const Value* target = stated(body, "target");
  if (target == nullptr) throw InputError("give a target: this machine's name, or one of its GPUs");
  OutageOrder order{host.outages().read_target(*target)};
  order.actor = request.caller.name;
  if (const Value* reason = stated(body, "reason")) order.outage.reason = read_name(*reason);
  if (const Value* evict = stated(body, "evict")) order.evict = read_boolean(*evict);
  if (const Value* grace = stated(body, "grace")) {
    order.grace = read_duration(*grace);
    if (!order.evict) grace->fail("has no effect without evict: a drain alone stops no job");
  }
  return order;
}

// Throws Forbidden unless the caller owns the machine, or is an administrator.
void check_owner_of(Host& host, const Request& request) {
  const Site& site = host.site();
  const Tenure* tenure = tenure_of(site.scheduler.state(), 0);
  check_owner(site.node().name, tenure != nullptr ? tenure->owner : "",
              request.caller.as_person(site.settings.config.admins));
}

Answer take_out(Host& host, const OutageOrder& order) {
  Json jobs = Json::array();
  for (const JobId id : host.outages().begin(order)) {
    // Several may be crews of one service.
    const Json job = job_reference(host.jobs().live().at(id));
    if (jobs.empty() || jobs.back() != job) jobs.push_back(job);
  }
  return json_response({{"target", host.outages().name_of(order.target)},
                        {"state", host.outages().of(order.target)->state()},
                        {"jobs", jobs}});
}

}  // namespace

Answer list_gpus(Host& host, const Request& /*request*/) { return json_response(gpus_view(host)); }

Answer list_queues(Host& host, const Request& request) {
  return json_response(queues_view(host.site(), request.caller.name));
}

Answer show_server(Host& host, const Request& request) {
  return json_response(server_view(host, number_in(request, "brief") != 0));
}

Answer reload(Host& host, const Request& request) {
  host.reload(request.caller.name);
  return show_server(host, request);
}

Answer drain(Host& host, const Request& request) {
  return take_out(host, read_order(host, request, {"target", "evict", "grace", "reason"}));
}

Answer fail(Host& host, const Request& request) {
  OutageOrder order = read_order(host, request, {"target", "reason"});
  order.outage.failed = order.evict = true;
  order.grace = Millis{};
  return take_out(host, order);
}

Answer withdraw(Host& host, const Request& request) {
  check_owner_of(host, request);
  const WithdrawalOrder order = read_withdrawal(body_of(request));
  if (host.outages().read_target(order.target).gpu)
    order.target.fail("is one GPU, and only a whole machine can be withdrawn");
  const auto [jobs, grace] =
      host.outages().withdraw(order.grace, order.reason, request.caller.name);
  const Site& site = host.site();
  return json_response(
      withdrawal_answer(site.node().name, jobs.size(), site.logbook.since_1970(site.now()), grace));
}

// An owner ends only a withdrawal. An administrator ends that too.
Answer resume(Host& host, const Request& request) {
  check_owner_of(host, request);
  const bool admin = host.is_admin(request.caller);
  const Target target = read_order(host, request, {"target"}).target;
  if (target.gpu && !admin) throw Forbidden("only administrators may resume a single GPU");
  Outages& outages = host.outages();
  bool changed = !target.gpu && outages.end_withdrawal(request.caller.name);
  if (admin) changed |= outages.end(target, request.caller.name);
  const Outage* left = outages.of(target);
  return json_response({{"target", outages.name_of(target)},
                        {"changed", changed},
                        {"state", left != nullptr ? Json(left->state()) : Json()}});
}

Answer reserve(Host& host, const Request& request) {
  const ReservationId id = host.reservations().add(body_of(request), request.caller.name);
  for (const Json& view : reservations_view(host)) {
    if (view["id"] == id) return json_response(view, 201);
  }
  return json_response({{"id", id}, {"in_the_way", Json::array()}}, 201);  // it is over already
}

Answer list_reservations(Host& host, const Request& /*request*/) {
  return json_response(reservations_view(host));
}

Answer cancel_reservation(Host& host, const Request& request, ReservationId id) {
  if (!host.reservations().cancel(id, request.caller.name))
    return error_response(404, fmt::format("there is no reservation {}, or it is over", id));
  return json_response({{"id", id}});
}

}  // namespace allot::handlers
