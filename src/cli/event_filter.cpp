#include "cli/event_filter.hpp"

#include <nlohmann/json.hpp>

#include "cli/connect.hpp"
#include "spec/words.hpp"

namespace allot {

EventFilter::EventFilter(const Client& client, const Arguments& arguments) : client_(&client) {
  if (const std::optional<Value> job = arguments.value("job")) {
    const bool is_id = job->text.find_first_not_of("0123456789") == std::string::npos;
    if (is_id) query_ = "job=" + client.get(job_path(job->text)).at("id").dump() + "&";
    if (!is_id) name_ = job->text;
  }
  if (const std::optional<Value> node = arguments.value("node")) node_ = read_name(*node);
  const std::optional<Value> queue = arguments.value("queue");
  if (!queue) return;
  queues_.insert(read_name(*queue));
  for (const Json& each : client.get("/v1/queues")) {
    if (each.at("parent").is_string() && queues_.contains(each["parent"]))
      queues_.insert(each.at("name"));
  }
}

bool EventFilter::has_node(const Json& replicas) const {
  return std::ranges::any_of(
      replicas, [&](const Json& replica) { return replica.at("node") == node_.value_or(""); });
}

// Returns whether the event happened on the node. A resize does on those that it leaves, too.
bool EventFilter::follow(Whereabouts& job, const Json& event) const {
  if (event["event"] == "submit") job.queue = event.at("queue");
  const bool was_there = job.on_node && event["event"] != "start";
  if (event.contains("replicas")) job.on_node = has_node(event["replicas"]);
  const bool is_there = was_there || job.on_node;
  if (event["event"] == "stop" || event["event"] == "sleep") job.on_node = false;
  return is_there;
}

EventFilter::Whereabouts& EventFilter::job_of(const Json& event) {
  const auto [entry, is_new] = jobs_.try_emplace(event.at("id"));
  Whereabouts& job = entry->second;
  if (!is_new || event["event"] == "submit") return job;
  client_->get_all("/v1/events?job=" + event["id"].dump() + "&", "seq", [&](const Json& earlier) {
    if (earlier["seq"] < event["seq"]) follow(job, earlier);
  });
  if (!job.queue.empty()) return job;
  // Its beginning is past the retention, and its record may be too.
  try {
    const Json known = client_->get("/v1/jobs/" + event["id"].dump());
    job = {known.at("queue"), job.on_node || has_node(known.at("placement"))};
  } catch (const ApiError& error) {
    if (error.status != 404) throw;
  }
  return job;
}

bool EventFilter::passes(const Json& event) {
  if (name_ && event.value("job", "") != *name_) return false;
  if (!node_ && queues_.empty()) return true;
  Whereabouts its{event.value("queue", ""), node_ && event.value("node", "") == *node_};
  if (event.value("id", Json()).is_number() && event.contains("job")) {
    Whereabouts& job = job_of(event);
    its.on_node |= follow(job, event);
    its.queue = job.queue;
  }
  return (!node_ || its.on_node) && (queues_.empty() || queues_.contains(its.queue));
}

}  // namespace allot
