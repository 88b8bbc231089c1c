// Targets for what other programs send: exporters' pages, and HTTP through the proxy.

#include <algorithm>
#include <tuple>

#include "host/proxy/framing.hpp"
#include "targets.hpp"
#include "telemetry/dcgm.hpp"
#include "telemetry/prometheus.hpp"

namespace allot::fuzz {
namespace {

// Follows one message that comes `step` bytes at a time, and returns its length so far.
std::size_t follow(Framing& message, std::string_view bytes, std::size_t step,
                   const Framing* request) {
  std::size_t taken = 0;
  while (taken < bytes.size() && !message.done()) {
    const std::string_view piece = bytes.substr(taken, step);
    const std::size_t some = message.take(piece, request);
    require(some == piece.size() || (some < piece.size() && message.done()),
            "only the end of a message leaves bytes over");
    taken += some;
  }
  return taken;
}

// A request, and then its reply.
auto exchange_in(std::string_view bytes, std::size_t step) {
  Framing request;
  Framing reply;
  const std::size_t asked = follow(request, bytes, step, nullptr);
  const std::size_t answered = follow(reply, bytes.substr(asked), step, &request);
  return std::tuple(request.done(), asked, request.closes(), reply.done(), answered,
                    reply.closes());
}

}  // namespace

bool pages(const std::string& text) {
  std::size_t samples = 0;
  const std::size_t malformed = telemetry::read_metrics(text, [&](const telemetry::Metric& metric) {
    ++samples;
    require(!metric.name.empty(), "a sample has a name");
    for (const auto& [key, value] : metric.labels)
      require(metric.label(key).size() < text.size(), "a label is part of the page");
  });
  require(samples + malformed <= static_cast<std::size_t>(std::ranges::count(text, '\n')) + 1,
          "no line counts twice");
  for (const telemetry::Card& card : telemetry::read_dcgm(text))
    require(!card.uuid.empty(), "a card has a UUID");
  return malformed == 0;
}

bool framing(const std::string& text) {
  const auto whole = exchange_in(text, text.size());
  require(exchange_in(text, 1) == whole && exchange_in(text, 7) == whole,
          "where a message ends does not depend on how it arrives");
  return std::get<0>(whole);
}

}  // namespace allot::fuzz
