#include "cli/event_filter.hpp"

#include <nlohmann/json.hpp>

#include "cli/connect.hpp"
#include "cli/output.hpp"
#include "host/job_ref.hpp"
#include "spec/readers.hpp"

namespace allot {

EventFilter::EventFilter(const Client& client, const Arguments& arguments) : client_(&client) {
  if (const std::optional<Value> job = arguments.value("job")) {
    const bool is_id = JobRef::parse(job->text).has_value();
    if (is_id) choose_job(client.get(job_path(job->text)), arguments);
    if (!is_id) name_ = job->text;
  }
  if (const std::optional<Value> node = arguments.value("node")) node_ = read_name(*node);
  if (const std::optional<Value> queue = arguments.value("queue"))
    queues_ = queues_from(client, *queue);
}

// The server picks out one job's events, but not those of an array's tasks.
void EventFilter::choose_job(const Json& job, const Arguments& arguments) {
  if (!is_array(job)) {
    query_ = "job=" + job.at("id").dump() + "&";
    return;
  }
  array_ = job.at("id").get<std::int64_t>();
  if (!arguments.has("from")) query_ = "from=" + job.at("submitted_at").get<std::string>() + "&";
}

bool EventFilter::is_of_array(const Json& event) {
  const Json id = event.value("id", Json());
  if (!id.is_number() || !event.contains("job")) return false;
  if (id <= array_.value_or(0)) return id == array_.value_or(0);
  const auto [entry, is_new] = tasks_.try_emplace(id);
  if (!is_new) return entry->second;
  try {
    const Json job = event["event"] == "submit" ? event : client_->get("/v1/jobs/" + id.dump());
    entry->second = job.value("array_id", Json()) == array_.value_or(0);
  } catch (const ApiError& error) {
    if (error.status != 404) throw;  // its record is past the retention
  }
  return entry->second;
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
  if (array_.has_value() && !is_of_array(event)) return false;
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
