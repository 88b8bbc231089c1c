#include "kube/driver/calls.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "kube/driver/protobuf.hpp"

namespace allot::kube::calls {
namespace {

constexpr std::size_t longest_event_message = 1000;

std::string path_of(const char* api, const char* plural, const Meta& meta) {
  return fmt::format("{}/namespaces/{}/{}/{}", api, meta.space, plural, url_encoded(meta.name));
}

std::string pod_path(const Pod& pod) { return path_of("/api/v1", "pods", pod.meta); }

std::string claim_path(const Claim& claim) {
  return path_of("/apis/resource.k8s.io/v1", "resourceclaims", claim.meta);
}

// The fields that point to an object.
Json names_of(const Meta& meta) {
  return {{"namespace", meta.space}, {"name", meta.name}, {"uid", meta.uid}};
}

Json reference_to(const std::string& api_version, const std::string& kind, const Meta& meta) {
  Json reference{{"apiVersion", api_version}, {"kind", kind}};
  reference.update(names_of(meta));
  return reference;
}

Call patch_status(const Pod& pod, const Json& status) {
  const Json body{{"metadata", {{"resourceVersion", pod.meta.version}}}, {"status", status}};
  return {"PATCH", pod_path(pod) + "/status", dump(body), strategic_patch};
}

Call patch_status(const Claim& claim, const Json& status) {
  const Json body{{"metadata", {{"uid", claim.meta.uid}}}, {"status", status}};
  return {"PATCH", claim_path(claim) + "/status", dump(body), strategic_patch};
}

Json eviction_of(const Pod& pod) {
  Json body{{"apiVersion", "policy/v1"}, {"kind", "Eviction"}, {"metadata", names_of(pod.meta)}};
  body["deleteOptions"]["preconditions"]["uid"] = pod.meta.uid;
  return body;
}

}  // namespace

Call get_pod(const Pod& pod) { return {"GET", pod_path(pod)}; }

Call bind(const Pod& pod, const std::string& node, const Labels& annotations, bool dry_run) {
  Json body{{"apiVersion", "v1"},
            {"kind", "Binding"},
            {"metadata", names_of(pod.meta)},
            {"target", {{"kind", "Node"}, {"name", node}}}};
  body["metadata"]["annotations"] = annotations;
  return {"POST", pod_path(pod) + (dry_run ? "/binding?dryRun=All" : "/binding"), dump(body)};
}

Call evict(const Pod& pod, bool dry_run) {
  return {"POST", pod_path(pod) + (dry_run ? "/eviction?dryRun=All" : "/eviction"),
          dump(eviction_of(pod))};
}

Call evict_within(const Pod& pod, std::int64_t seconds) {
  Json body = eviction_of(pod);
  body["deleteOptions"]["gracePeriodSeconds"] = seconds;
  return {"POST", pod_path(pod) + "/eviction", dump(body)};
}

Call set_condition(const Pod& pod, const Hindrance& hindrance, Time now) {
  Json condition{{"type", "PodScheduled"},
                 {"status", "False"},
                 {"reason", hindrance.reason},
                 {"message", hindrance.message}};
  if (pod.refusal.reason.empty()) condition["lastTransitionTime"] = stamp(now);
  Json status;
  status["conditions"].push_back(std::move(condition));
  Call call = patch_status(pod, status);
  call.leisurely = true;
  return call;
}

Call set_promise(const Pod& pod, bool holds, const Pod::Condition& promise,
                 const std::string& progress, Time now) {
  Json condition{{"type", promise_condition},
                 {"status", holds ? "True" : "False"},
                 {"reason", promise.reason},
                 {"message", promise.message}};
  if (pod.promise.reason != promise.reason) condition["lastTransitionTime"] = stamp(now);
  Json body;
  body["metadata"]["uid"] = pod.meta.uid;
  body["metadata"]["annotations"][progress_annotation] = progress;
  body["status"]["conditions"].push_back(std::move(condition));
  return {"PATCH", pod_path(pod) + "/status", dump(body), strategic_patch, true};
}

Call fail_pod(const Pod& pod, const std::string& reason, const std::string& message) {
  return patch_status(pod, {{"phase", "Failed"}, {"reason", reason}, {"message", message}});
}

Call event(const Pod& pod, const char* type, const char* reason, const std::string& message,
           Time now) {
  return event({"v1", "Pod", pod.meta.name, pod.meta.uid}, pod.meta.space, type, reason, message,
               now);
}

Call event(const Reference& about, const std::string& space, const char* type, const char* reason,
           const std::string& message, Time now) {
  // A name is cut short before the random end is added, and may not end in a dot there.
  std::string prefix = about.name.substr(0, 50);
  prefix.erase(prefix.find_last_not_of(".-") + 1);
  const Json body{{"apiVersion", "v1"},
                  {"kind", "Event"},
                  {"metadata", {{"generateName", prefix + "-"}}},
                  {"involvedObject",
                   reference_to(about.api_version, about.kind, {about.uid, space, about.name})},
                  {"type", type},
                  {"reason", reason},
                  {"message", message.substr(0, longest_event_message)},
                  {"source", {{"component", "allot"}}},
                  {"reportingComponent", "allot"},
                  {"firstTimestamp", stamp(now)},
                  {"lastTimestamp", stamp(now)},
                  {"count", 1}};
  return {.method = "POST",
          .path = "/api/v1/namespaces/" + space + "/events",
          .body = dump(body),
          .leisurely = true};
}

Call protect(const Claim& claim) {
  Json body;
  body["metadata"]["uid"] = claim.meta.uid;
  body["metadata"]["finalizers"].push_back(claim_finalizer);
  return {"PATCH", claim_path(claim), dump(body), strategic_patch};
}

Call get_encoded(const Claim& claim) {
  return {.path = claim_path(claim), .accept = protobuf_type};
}

Call protect_encoded(const Claim& claim, std::string_view encoded) {
  return {"PUT", claim_path(claim), with_finalizer(encoded, claim_finalizer), protobuf_type};
}

// The API server refuses to change an allocation, or to reserve a claim that has none.
Call reserve(const Claim& claim, const Allocation* allocation,
             const std::vector<const Pod*>& pods) {
  Json status{{"reservedFor", Json::array()}};
  for (const Pod* pod : pods) {
    status["reservedFor"].push_back(
        {{"resource", "pods"}, {"name", pod->meta.name}, {"uid", pod->meta.uid}});
  }
  if (allocation) status["allocation"] = Json::parse(allocation->json);
  return patch_status(claim, status);
}

Call unreserve(const Claim& claim, const std::vector<std::string>& pod_uids, bool deallocate) {
  Json status{{"reservedFor", Json::array()}};
  for (const std::string& uid : pod_uids)
    status["reservedFor"].push_back({{"$patch", "delete"}, {"uid", uid}});
  if (deallocate) status["allocation"] = nullptr;
  return patch_status(claim, status);
}

Call select_node(const VolumeClaim& claim, const std::string& node) {
  Json body;
  body["metadata"]["resourceVersion"] = claim.meta.version;
  body["metadata"]["annotations"][selected_node_key] = text_or_null(node);
  return {"PATCH", path_of("/api/v1", "persistentvolumeclaims", claim.meta), dump(body),
          merge_patch};
}

Call keep_volume(const Volume& volume, const VolumeClaim& claim) {
  Json body;
  body["metadata"]["resourceVersion"] = volume.meta.version;
  body["metadata"]["annotations"]["pv.kubernetes.io/bound-by-controller"] = "yes";
  body["spec"]["claimRef"] = reference_to("v1", "PersistentVolumeClaim", claim.meta);
  return {"PATCH", "/api/v1/persistentvolumes/" + url_encoded(volume.meta.name), dump(body),
          merge_patch};
}

Call set_queue_status(const std::string& name, const Json& status) {
  return {"PATCH", "/apis/allot.dev/v1/queues/" + url_encoded(name) + "/status",
          dump({{"status", status}}), merge_patch, true};
}

}  // namespace allot::kube::calls
