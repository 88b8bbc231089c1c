// `scenario_view`: a cluster's nodes, queues and jobs as a scenario.

#include <algorithm>
#include <nlohmann/json.hpp>

#include "kube/driver/views.hpp"
#include "spec/limits.hpp"
#include "spec/units.hpp"

namespace allot::kube {
namespace {

constexpr std::int64_t page = 1000;

Json node_view(const Cluster& cluster, const Node& node) {
  Json view{{"name", node.name}, {"gpus", 0}};
  // A scenario's node has GPUs of one kind.
  if (!node.gpus.empty()) {
    const KindId kind = node.gpus[0].kind;
    const auto alike = [&](const Gpu& gpu) { return gpu.offered && gpu.kind == kind; };
    view["gpus"] =
        std::min<std::int64_t>(std::ranges::count_if(node.gpus, alike), limits::node_gpus);
    view["model"] = cluster.kinds[kind].model;
    if (cluster.kinds[kind].memory.any())
      view["gpu_memory"] = format_size(cluster.kinds[kind].memory);
  }
  if (node.capacity.cpus.any()) view["cpus"] = thousandths_to_json(node.capacity.cpus.value);
  if (node.capacity.memory.any()) view["memory"] = format_size(node.capacity.memory);
  if (node.capacity.disk.any()) view["disk"] = format_size(node.capacity.disk);
  Labels labels = node.labels;
  std::erase_if(labels, [](const auto& label) { return label.second.empty(); });
  if (!labels.empty()) view["labels"] = labels;
  return view;
}

// Its owner, hours and power, as the configuration states them.
void add_terms(const Value& config, const std::string& node, Json& view) {
  const Value* nodes = config.find("nodes");
  if (nodes == nullptr) return;
  for (const Value& entry : nodes->as_list()) {
    if (read_name(*entry.find("name")) != node) continue;
    for (const Value& item : entry.items) {
      if (is_node_term(item.key)) view[item.key] = to_json(item);
    }
  }
}

// Null if it has nothing to replay: it went before it ever ran, or has no queue.
Json replayed(const Json& job, Time origin, const Config& config) {
  const Json& memory = job.at("kept");
  const std::optional<Time> started = millis_from_json(memory.at("really_started_ms"));
  const std::optional<Time> ended = millis_from_json(memory.at("ended_ms"));
  const QueueConfig* queue = config.queues.find(job.at("queue"));
  if ((ended && !started) || (!config.queues.empty() && (queue == nullptr || queue->has_children)))
    return nullptr;
  const Time submitted = std::max(Time{memory.at("submitted_ms")}, origin);
  Json view{{"name", job.at("name").get<std::string>().substr(0, 200) + "#" + job.at("id").dump()},
            {"user", job.at("user")},
            {"submit", thousandths_to_json((submitted - origin).value)}};
  if (queue != nullptr) view["queue"] = queue->name;
  if (ended && started)
    view["duration"] =
        thousandths_to_json(std::max(*ended - std::max(*started, origin), {1}).value);
  for (const char* key : {"gpus", "mig", "models", "min_gpu_memory", "cpus", "memory", "disk",
                          "replicas", "min_replicas", "selector", "within", "prefer_within",
                          "priority", "preemptible", "checkpoint", "time_limit"}) {
    if (!job.at(key).empty()) view[key] = job[key];
  }
  if (view.contains("gpus")) view.erase("mig");
  // These may be its fault, which would spoil the whole scenario.
  if (memory.contains("faulty")) return view;
  for (const char* key : {"estimate", "speeds", "restart_cost"}) {
    if (!job.value(key, Json()).empty()) view[key] = job[key];
  }
  const std::optional<Time> due = millis_from_json(memory.value("deadline_ms", Json()));
  if (due && *due > submitted) view["deadline"] = thousandths_to_json((*due - submitted).value);
  return view;
}

}  // namespace

Json scenario_view(Scene& scene) {
  scene.history.commit(scene);
  Store& store = scene.history.store();
  Json scenario = to_json(scene.world.queues.merged());
  if (!scenario.is_object()) scenario = Json::object();
  // A replay refuses these, and a webhook's URL may be a secret.
  for (const char* key : {"telemetry", "findings"}) scenario.erase(key);
  const Cluster& cluster = scene.board().cluster;
  scenario["nodes"] = Json::array();
  for (const Node& node : cluster.nodes) {
    scenario["nodes"].push_back(node_view(cluster, node));
    add_terms(scene.world.queues.merged(), node.name, scenario["nodes"].back());
  }
  if (scene.board().state().has_hours) scenario["begins"] = format_date_time(store.origin());
  Json jobs = Json::array();
  for (JobId after = 0;;) {
    const std::vector<std::string> records = store.jobs(false, after, page);
    if (records.empty()) break;
    for (const std::string& record : records) {
      const Json job = Json::parse(record);
      after = job.at("id");
      if (Json view = replayed(job, store.origin(), scene.world.queues.config()); !view.is_null())
        jobs.push_back(std::move(view));
    }
  }
  scenario["jobs"] = std::move(jobs);
  scenario["until"] = thousandths_to_json(std::max(scene.clock() - store.origin(), {1}).value);
  return scenario;
}

}  // namespace allot::kube
