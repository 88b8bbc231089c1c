#include "kube/driver/calls.hpp"

#include <fmt/format.h>

#include "kube/driver/protobuf.hpp"
#include "spec/text.hpp"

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
std::string names_of(const Meta& meta) {
  return fmt::format(R"("namespace":{},"name":{},"uid":{})", json_string(meta.space),
                     json_string(meta.name), json_string(meta.uid));
}

Call patch_status(const Pod& pod, const std::string& status) {
  return {"PATCH", pod_path(pod) + "/status",
          fmt::format(R"({{"metadata":{{"resourceVersion":{}}},"status":{}}})",
                      json_string(pod.meta.version), status),
          strategic_patch};
}

Call patch_status(const Claim& claim, const std::vector<std::string>& consumers,
                  const std::string& allocation) {
  return {"PATCH", claim_path(claim) + "/status",
          fmt::format(R"({{"metadata":{{"uid":{}}},"status":{{"reservedFor":[{}]{}{}}}}})",
                      json_string(claim.meta.uid), join(consumers, ","),
                      allocation.empty() ? "" : R"(,"allocation":)", allocation),
          strategic_patch};
}

}  // namespace

Call get_pod(const Pod& pod) { return {"GET", pod_path(pod)}; }

Call bind(const Pod& pod, const std::string& node, const Labels& annotations, bool dry_run) {
  std::vector<std::string> entries;
  for (const auto& [key, value] : annotations)
    entries.push_back(json_string(key) + ":" + json_string(value));
  return {
      "POST", pod_path(pod) + (dry_run ? "/binding?dryRun=All" : "/binding"),
      fmt::format(R"({{"apiVersion":"v1","kind":"Binding","metadata":{{{},"annotations":{{{}}}}},)"
                  R"("target":{{"kind":"Node","name":{}}}}})",
                  names_of(pod.meta), join(entries, ","), json_string(node))};
}

Call evict(const Pod& pod, bool dry_run) {
  return {"POST", pod_path(pod) + (dry_run ? "/eviction?dryRun=All" : "/eviction"),
          fmt::format(R"({{"apiVersion":"policy/v1","kind":"Eviction","metadata":{{{}}},)"
                      R"("deleteOptions":{{"preconditions":{{"uid":{}}}}}}})",
                      names_of(pod.meta), json_string(pod.meta.uid))};
}

Call set_condition(const Pod& pod, const Hindrance& hindrance, Time now) {
  const std::string since =
      pod.refusal.reason.empty() ? R"(,"lastTransitionTime":)" + json_string(stamp(now)) : "";
  Call call = patch_status(
      pod,
      fmt::format(
          R"({{"conditions":[{{"type":"PodScheduled","status":"False","reason":{},"message":{}{}}}]}})",
          json_string(hindrance.reason), json_string(hindrance.message), since));
  call.leisurely = true;
  return call;
}

Call set_promise(const Pod& pod, bool holds, const Pod::Condition& promise,
                 const std::string& progress, Time now) {
  const std::string since = pod.promise.reason == promise.reason
                                ? ""
                                : R"(,"lastTransitionTime":)" + json_string(stamp(now));
  return {
      "PATCH", pod_path(pod) + "/status",
      fmt::format(R"({{"metadata":{{"uid":{},"annotations":{{"{}":{}}}}},"status":{{)"
                  R"("conditions":[{{"type":"{}","status":"{}","reason":{},"message":{}{}}}]}}}})",
                  json_string(pod.meta.uid), progress_annotation, json_string(progress),
                  promise_condition, holds ? "True" : "False", json_string(promise.reason),
                  json_string(promise.message), since),
      strategic_patch, true};
}

Call fail_pod(const Pod& pod, const std::string& reason, const std::string& message) {
  return patch_status(pod, fmt::format(R"({{"phase":"Failed","reason":{},"message":{}}})",
                                       json_string(reason), json_string(message)));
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
  return {
      .method = "POST",
      .path = "/api/v1/namespaces/" + space + "/events",
      .body = fmt::format(
          R"({{"apiVersion":"v1","kind":"Event","metadata":{{"generateName":{0}}},)"
          R"("involvedObject":{{"apiVersion":"{6}","kind":"{7}",{1}}},"type":"{2}","reason":"{3}",)"
          R"("message":{4},"source":{{"component":"allot"}},"reportingComponent":"allot",)"
          R"("firstTimestamp":"{5}","lastTimestamp":"{5}","count":1}})",
          json_string(prefix + "-"), names_of({about.uid, space, about.name}), type, reason,
          json_string(message.substr(0, longest_event_message)), stamp(now), about.api_version,
          about.kind),
      .leisurely = true};
}

Call protect(const Claim& claim) {
  return {"PATCH", claim_path(claim),
          fmt::format(R"({{"metadata":{{"uid":{},"finalizers":["{}"]}}}})",
                      json_string(claim.meta.uid), claim_finalizer),
          strategic_patch};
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
  std::vector<std::string> consumers;
  consumers.reserve(pods.size());
  for (const Pod* pod : pods) {
    consumers.push_back(fmt::format(R"({{"resource":"pods","name":{},"uid":{}}})",
                                    json_string(pod->meta.name), json_string(pod->meta.uid)));
  }
  return patch_status(claim, consumers, allocation ? allocation->json : "");
}

Call unreserve(const Claim& claim, const std::vector<std::string>& pod_uids, bool deallocate) {
  std::vector<std::string> consumers;
  consumers.reserve(pod_uids.size());
  for (const std::string& uid : pod_uids)
    consumers.push_back(fmt::format(R"({{"$patch":"delete","uid":{}}})", json_string(uid)));
  return patch_status(claim, consumers, deallocate ? "null" : "");
}

Call select_node(const VolumeClaim& claim, const std::string& node) {
  return {"PATCH", path_of("/api/v1", "persistentvolumeclaims", claim.meta),
          fmt::format(R"({{"metadata":{{"resourceVersion":{},"annotations":{{"{}":{}}}}}}})",
                      json_string(claim.meta.version), selected_node_key,
                      node.empty() ? "null" : json_string(node)),
          merge_patch};
}

Call keep_volume(const Volume& volume, const VolumeClaim& claim) {
  return {
      "PATCH", "/api/v1/persistentvolumes/" + url_encoded(volume.meta.name),
      fmt::format(
          R"({{"metadata":{{"resourceVersion":{},"annotations":{{"pv.kubernetes.io/bound-by-controller":"yes"}}}},)"
          R"("spec":{{"claimRef":{{"apiVersion":"v1","kind":"PersistentVolumeClaim",{}}}}}}})",
          json_string(volume.meta.version), names_of(claim.meta)),
      merge_patch};
}

Call set_queue_status(const std::string& name, const std::string& status) {
  return {"PATCH", "/apis/allot.dev/v1/queues/" + url_encoded(name) + "/status",
          R"({"status":)" + status + "}", merge_patch, true};
}

}  // namespace allot::kube::calls
