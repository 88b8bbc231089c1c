#include "telemetry/scraper.hpp"

#include <algorithm>
#include <utility>

#include "os/http_client.hpp"
#include "os/process.hpp"

namespace allot::telemetry {
namespace {

constexpr std::size_t at_once = 128;
constexpr std::size_t most_page_bytes = std::size_t{4} << 20;

struct Round {
  std::vector<Worker::Sequel> sequels;
  std::set<std::string> failed;
};

std::string trouble_with(const HttpReply& reply) {
  if (reply.status != 200) return "it answered with status " + std::to_string(reply.status);
  return reply.body.size() >= most_page_bytes ? "its page is 4 MiB or more" : "";
}

Round make_round(const std::vector<Scraper::Source>& sources, Millis timeout, Millis budget,
                 const std::atomic<bool>& abandoned) {
  std::vector<HttpCall> calls;
  calls.reserve(sources.size());
  for (const Scraper::Source& source : sources) {
    calls.push_back({.url = source.url,
                     .timeout_ms = timeout.value,
                     .most_bytes = most_page_bytes,
                     .direct = true});
  }
  Round round;
  std::vector<bool> answered(sources.size());
  const auto on_reply = [&](std::size_t index, const HttpReply& reply, const std::string& error) {
    const std::string trouble = error.empty() ? trouble_with(reply) : error;
    answered[index] = true;
    if (!trouble.empty()) round.failed.insert(sources[index].url);
    round.sequels.push_back(sources[index].read(trouble.empty() ? reply.body : "", trouble));
  };
  const std::int64_t until = uptime_ms() + budget.value;
  std::string unasked = "the round ended before its turn";
  try {
    http_requests(calls, at_once, [&] { return !abandoned && uptime_ms() < until; }, on_reply);
  } catch (const std::exception& error) {
    unasked = error.what();
  }
  for (std::size_t index = 0; index < sources.size(); ++index) {
    if (!answered[index]) round.sequels.push_back(sources[index].read("", unasked));
  }
  return round;
}

}  // namespace

void Scraper::scrape(std::vector<Source> sources, Millis timeout, Millis budget) {
  busy_ = true;
  std::ranges::stable_partition(sources,
                                [this](const Source& one) { return !failed_.contains(one.url); });
  worker_.run([this, all = std::move(sources), timeout, budget,
               abandoned = abandoned_]() -> Worker::Sequel {
    return [this, round = std::make_shared<Round>(make_round(all, timeout, budget, *abandoned))] {
      busy_ = false;
      failed_ = std::move(round->failed);
      for (const Worker::Sequel& sequel : round->sequels) {
        if (sequel) sequel();
      }
    };
  });
}

}  // namespace allot::telemetry
