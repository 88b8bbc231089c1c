#include <algorithm>
#include <nlohmann/json.hpp>

#include "eval/commands.hpp"
#include "eval/kube/kubelets.hpp"
#include "eval/kube/stage.hpp"
#include "os/process.hpp"
#include "spec/text.hpp"

namespace allot::eval {
namespace {

using kube::Field;
using Kind = ScenarioEvent::Kind;

// Kubernetes takes a node for lost after 50 s.
constexpr std::int64_t between_heartbeats_ms = 25'000;

bool has_condition(Field object, const std::string& type) {
  return std::ranges::any_of(object["status"]["conditions"].items(), [&](Field condition) {
    return condition["type"].text() == type && condition["status"].text() == "True";
  });
}

void add_refusals(Field object, std::set<std::string>& messages) {
  for (const Field condition : object["status"]["conditions"].items()) {
    if (condition["status"].text() == "False" || condition["type"].text() == "Unschedulable")
      messages.insert(condition["message"].text());
  }
}

// One of each type and reason, since those of a call that keeps failing differ in a name.
void add_events(Field events, const std::set<std::string>& objects,
                std::set<std::string>& messages) {
  std::map<std::string, std::string> last;
  for (const Field event : events["items"].items()) {
    const std::string kind = event["type"].text() + event["reason"].text();
    if (objects.contains(event["involvedObject"]["name"].text()) &&
        (kind.starts_with("Warning") || kind.ends_with("Unschedulable")))
      last[kind] = event["message"].text();
  }
  for (const auto& [kind, message] : last) messages.insert(message);
}

// Plays scenarios as batch Jobs, on nodes that it makes up.
class KubeSystem : public System {
 public:
  KubeSystem(std::unique_ptr<Adapter> adapter, const Options& options)
      : adapter_(std::move(adapter)), options_(options), session_(options.kubeconfig) {}

  std::string platform() override {
    const std::string version = session_.get("/version")["gitVersion"].text();
    if (session_.attempt({"GET", adapter_->api()}).status == 404)
      throw std::runtime_error(std::string("the cluster does not serve ") + adapter_->api());
    refuse_other_gpus();
    return "Kubernetes " + version;
  }

  void check(const Case& played) override { adapter_->check(played); }

  void set_up(const Case& played) override {
    const Scenario& scenario = played.scenario;
    const bool claims = options_.dra || has_shares(scenario);
    stage_ = {&session_, &played, adapter_->offer(played, claims ? Offer::claims : Offer::plugin)};
    finishing_.clear();
    failed_.clear();
    make_namespaces();
    make_node(stage_.probe_node());
    for (NodeId id = 0; id < scenario.cluster.nodes.size(); ++id) make_node(id);
    if (stage_.offer != Offer::plugin) stage_.make_devices();
    adapter_->set_up(stage_);
    heartbeat_ms_ = uptime_ms();
  }

  void submit(std::size_t job) override { make_job(spec(job)); }

  void finish(std::size_t job) override {
    const kube::Document pods = list_pods(spec(job).name);
    for (const Field pod : pods["items"].items()) {
      if (holds_place(pod)) report_success(session_, pod);
    }
    finishing_.insert(job);
  }

  void cancel(std::size_t job) override { session_.remove(path_of_job(spec(job))); }

  // A node that fails is removed, as a cloud's controller would do.
  void change(NodeId node, Kind kind) override {
    const std::string name = stage_.name_of(stage_.scenario().cluster.nodes[node].name);
    const Json object = new_object("v1", "Node", name);
    if (kind == Kind::resume && failed_.erase(node) > 0) {
      make_node(node);
    } else if (kind != Kind::fail) {
      session_.patch(path_of(object), {{"spec", {{"unschedulable", kind == Kind::drain}}}});
    } else if (failed_.insert(node).second) {
      session_.remove(path_of(object));
      const kube::Document pods = list_pods();
      for (const Field pod : pods["items"].items()) {
        if (holds_place(pod) && pod["spec"]["nodeName"].text() == name) report_loss(session_, pod);
      }
    }
  }

  std::vector<Sight> look() override {
    const std::vector<JobSpec>& jobs = stage_.scenario().jobs;
    std::vector<Sight> sights(jobs.size());
    const kube::Document pods = list_pods();
    for (const Field pod : pods["items"].items()) {
      tend(session_, pod);
      const std::string& name = pod["metadata"]["labels"][job_label].text();
      if (pod["metadata"]["namespace"].text() == stage_.prefix) {
        answered_ = answered_ || (name == probe_.name && holds_place(pod));
      } else if (const auto job = std::ranges::find(jobs, name, &JobSpec::name);
                 job != jobs.end()) {
        add_pod(pod, sights[static_cast<std::size_t>(job - jobs.begin())]);
      }
    }
    std::erase_if(finishing_, [&](std::size_t job) {
      sights[job].changing =
          !has_condition(session_.get(path_of_job(spec(job))).root(), "Complete");
      return !sights[job].changing;
    });
    keep_nodes_alive();
    return sights;
  }

  // Whatever a user finds with kubectl: conditions, and warnings.
  std::string told(std::size_t job) override {
    const std::string& name = spec(job).name;
    const std::string space = stage_.name_of(spec(job).queue);
    std::set<std::string> messages;
    const kube::Document pods = list_pods(name);
    std::set<std::string> objects{name};
    for (const Field pod : pods["items"].items()) {
      add_refusals(pod, messages);
      objects.insert(pod["metadata"]["name"].text());
    }
    if (const std::string path = adapter_->records(space); !path.empty()) {
      const kube::Document records = session_.get(path);
      for (const Field record : records["items"].items()) {
        const std::vector<Field> owners = record["metadata"]["ownerReferences"].items();
        if ((owners.empty() ? record["metadata"] : owners[0])["name"].text() == name)
          add_refusals(record, messages);
      }
    }
    add_events(session_.get("/api/v1/namespaces/" + space + "/events").root(), objects, messages);
    messages.erase("");
    return without_prefix(join({messages.begin(), messages.end()}, "; "));
  }

  void probe() override {
    probe_ = {.name = "probe-" + std::to_string(++probes_), .gpus = {}, .cpus = {100}};
    answered_ = false;
    make_job(probe_);
  }

  bool answered() override { return answered_; }

  void clean_up() override {
    session_.remove_all([&] {
      const kube::Document pods = list_pods();
      for (const Field pod : pods["items"].items()) tend(session_, pod);
      return pods["items"].items().empty();
    });
    adapter_->clean_up();
  }

  void close() override { session_.await_namespaces(); }

 private:
  const JobSpec& spec(std::size_t job) const { return stage_.scenario().jobs[job]; }

  std::string path_of_job(const JobSpec& job) const {
    return path_of(new_object("batch/v1", "Job", job.name, stage_.name_of(job.queue)));
  }

  kube::Document list_pods(const std::string& job = "") {
    std::string labels = std::string(run_label) + "=" + stage_.prefix;
    if (!job.empty()) labels += std::string(",") + job_label + "=" + job;
    return session_.get("/api/v1/pods?labelSelector=" + kube::url_encoded(labels));
  }

  std::string without_prefix(std::string text) const {
    return replace_all(std::move(text), stage_.prefix + "-", "");
  }

  // They would count toward shares, and their jobs could be evicted for a scenario's.
  void refuse_other_gpus() {
    const kube::Document nodes = session_.get("/api/v1/nodes");
    for (const Field node : nodes["items"].items()) {
      const std::string name = in_quotes(node["metadata"]["name"].text());
      const std::string& gpus = node["status"]["allocatable"][gpu_resource].text();
      if (node["metadata"]["labels"][run_label].present()) {
        throw InputError("node " + name +
                         " is another run's; if that was killed, delete all with the label " +
                         run_label);
      }
      if (!gpus.empty() && gpus != "0" && !node["spec"]["unschedulable"].flag())
        throw InputError(
            "node " + name +
            " has GPUs, which would count toward shares; cordon it, or use a cluster without any");
    }
  }

  void make_namespaces() {
    std::set<std::string> spaces{stage_.prefix};
    for (const JobSpec& job : stage_.scenario().jobs) spaces.insert(stage_.name_of(job.queue));
    for (const std::string& space : spaces) stage_.make(new_object("v1", "Namespace", space));
    const std::int64_t deadline = uptime_ms() + options_.timeout().value;
    for (const std::string& space : spaces) {
      const std::string account = path_of(new_object("v1", "ServiceAccount", "default", space));
      while (!session_.attempt({"GET", account}).ok()) {
        if (uptime_ms() > deadline)
          throw std::runtime_error("no controller manager answers: a namespace got no account");
        pause({50});
      }
    }
  }

  void make_node(Json node) {
    node["status"]["allocatable"] = Json(node["status"]["capacity"]);
    stage_.make(std::move(node));
  }

  void make_node(NodeId id) {
    Json node = stage_.node(id);
    adapter_->dress_node(stage_, id, node);
    make_node(std::move(node));
  }

  void make_job(const JobSpec& job) {
    Json made = stage_.job(job);
    adapter_->dress(stage_, job, made);
    stage_.make(std::move(made));
  }

  NodeId node_of(Field pod) const {
    const std::vector<Node>& nodes = stage_.scenario().cluster.nodes;
    const std::string name = without_prefix(pod["spec"]["nodeName"].text());
    const auto node = std::ranges::find(nodes, name, &Node::name);
    if (node == nodes.end())
      throw std::runtime_error("a pod was bound to the foreign node " + name);
    return static_cast<NodeId>(node - nodes.begin());
  }

  void add_pod(Field pod, Sight& sight) const {
    sight.detail += pod["metadata"]["name"].text() + pod["status"]["phase"].text() +
                    pod["spec"]["schedulingGates"].dump();
    sight.changing = sight.changing || pod["metadata"]["deletionTimestamp"].present();
    if (!holds_place(pod)) return;
    ++sight.replicas;
    sight.nodes.push_back(node_of(pod));
    sight.run += pod["metadata"]["uid"].text();
  }

  void keep_nodes_alive() {
    if (uptime_ms() - heartbeat_ms_ < between_heartbeats_ms) return;
    heartbeat_ms_ = uptime_ms();
    report_alive(session_, stage_.prefix);
    for (const Node& node : stage_.scenario().cluster.nodes)
      report_alive(session_, stage_.name_of(node.name));
  }

  std::unique_ptr<Adapter> adapter_;
  Options options_;
  Session session_;
  Stage stage_{};
  std::set<std::size_t> finishing_;  // jobs that Kubernetes has yet to call complete
  std::set<NodeId> failed_;
  JobSpec probe_;
  int probes_ = 0;
  bool answered_ = false;
  std::int64_t heartbeat_ms_ = 0;
};

std::unique_ptr<Adapter> adapter_for(const std::string& name, const Options& options) {
  if (name == "allot") return allot_adapter(options);
  if (name == "kueue") return kueue_adapter();
  return name == "volcano" ? volcano_adapter() : kube_scheduler_adapter();
}

}  // namespace

std::unique_ptr<System> on_kubernetes(const std::string& name, const Options& options) {
  return std::make_unique<KubeSystem>(adapter_for(name, options), options);
}

}  // namespace allot::eval
