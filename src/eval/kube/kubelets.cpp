#include "eval/kube/kubelets.hpp"

#include <nlohmann/json.hpp>

#include "os/process.hpp"

namespace allot::eval {
namespace {

std::string path_of_pod(kube::Field pod) {
  return "/api/v1/namespaces/" + pod["metadata"]["namespace"].text() + "/pods/" +
         pod["metadata"]["name"].text();
}

bool has_ended(kube::Field pod) {
  const std::string& phase = pod["status"]["phase"].text();
  return phase == "Succeeded" || phase == "Failed";
}

Json condition(const char* type, bool is_so) {
  return {{"type", type},
          {"status", is_so ? "True" : "False"},
          {"lastTransitionTime", kube::stamp({wall_clock_ms()})}};
}

Json status_of(const std::string& phase, const Json& state) {
  const bool ready = phase == "Running";
  Json status{{"phase", phase}};
  status["conditions"][0] = condition("Ready", ready);
  status["containerStatuses"][0] = {{"name", "main"}, {"image", "never-run"}, {"imageID", ""},
                                    {"ready", ready}, {"restartCount", 0},    {"state", state}};
  return status;
}

// A Job replaces a pod only 10 s or more after its end, which is therefore dated back.
Json ended(const char* phase, int exit_code) {
  Json state{{"running", nullptr}};
  state["terminated"] = {{"exitCode", exit_code},
                         {"finishedAt", kube::stamp({wall_clock_ms() - 3'600'000})}};
  return status_of(phase, state);
}

void report(Session& session, kube::Field pod, const Json& status) {
  session.patch(path_of_pod(pod) + "/status", {{"status", status}});
}

}  // namespace

bool holds_place(kube::Field pod) {
  return pod["spec"]["nodeName"].present() && !pod["metadata"]["deletionTimestamp"].present() &&
         !has_ended(pod);
}

void tend(Session& session, kube::Field pod) {
  if (pod["metadata"]["deletionTimestamp"].present()) {
    if (!has_ended(pod)) report(session, pod, ended("Failed", 143));
    if (pod["metadata"]["deletionGracePeriodSeconds"].integer() > 0)
      session.remove(path_of_pod(pod), true);
  } else if (holds_place(pod) && pod["status"]["phase"].text() == "Pending") {
    Json state;
    state["running"]["startedAt"] = kube::stamp({wall_clock_ms()});
    report(session, pod, status_of("Running", state));
  }
}

void report_success(Session& session, kube::Field pod) {
  report(session, pod, ended("Succeeded", 0));
}

void report_loss(Session& session, kube::Field pod) {
  Json status = ended("Failed", 137);
  status["conditions"].push_back(condition("DisruptionTarget", true));
  status["conditions"].back()["reason"] = "DeletionByPodGC";
  report(session, pod, status);
  session.remove(path_of_pod(pod), true);
}

void report_alive(Session& session, const std::string& node) {
  Json changes;
  changes["status"]["conditions"][0] = {
      {"type", "Ready"}, {"status", "True"}, {"lastHeartbeatTime", kube::stamp({wall_clock_ms()})}};
  session.patch("/api/v1/nodes/" + node + "/status", changes);
}

}  // namespace allot::eval
