#include "eval/kube/session.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "eval/commands.hpp"
#include "os/process.hpp"
#include "spec/text.hpp"

namespace allot::eval {
namespace {

constexpr std::int64_t removal_patience_ms = 120'000;
constexpr int not_found = 404;

std::string plural_of(const std::string& kind) {
  if (kind.ends_with('y')) return lower(kind.substr(0, kind.size() - 1)) + "ies";
  return lower(kind) + (kind.ends_with('s') ? "es" : "s");
}

std::string collection_of(const Json& object) {
  const std::string version = object.at("apiVersion");
  const std::string space = object.at("metadata").value("namespace", "");
  return fmt::format("/{}/{}{}/{}", version == "v1" ? "api" : "apis", version,
                     space.empty() ? "" : "/namespaces/" + space, plural_of(object.at("kind")));
}

bool is_namespace(const std::string& path) {
  return path.starts_with("/api/v1/namespaces/") && std::ranges::count(path, '/') == 4;
}

}  // namespace

Json new_object(const std::string& version, const std::string& kind, const std::string& name,
                const std::string& space) {
  Json object{{"apiVersion", version}, {"kind", kind}, {"metadata", {{"name", name}}}};
  if (!space.empty()) object["metadata"]["namespace"] = space;
  return object;
}

std::string path_of(const Json& object) {
  return collection_of(object) + "/" + object.at("metadata").at("name").get<std::string>();
}

kube::Reply Session::attempt(kube::Call call) {
  kube::Reply reply = kube::call_and_wait(loop_, client_, std::move(call));
  if (reply.status == 0)
    throw std::runtime_error("no answer from " + client_.server() + ": " + reply.message());
  return reply;
}

kube::Reply Session::insist(const kube::Call& call, bool may_be_gone) {
  kube::Reply reply = attempt(call);
  if (reply.ok() || (may_be_gone && reply.status == not_found)) return reply;
  throw std::runtime_error(fmt::format("{} {}: {}", call.method, call.path, reply.message()));
}

kube::Document Session::get(const std::string& path) {
  return kube::Document(insist({"GET", path}, false).body);
}

void Session::make(Json object, const std::string& run) {
  object["metadata"]["labels"][run_label] = run;
  // A call that gets no answer may have had its effect.
  made_.push_back(path_of(object));
  const kube::Reply reply = attempt({"POST", collection_of(object), dump(object)});
  if (reply.ok()) return;
  made_.pop_back();
  throw std::runtime_error("cannot make " + path_of(object) + ": " + reply.message());
}

void Session::patch(const std::string& path, const Json& changes) {
  insist({"PATCH", path, dump(changes), kube::strategic_patch}, true);
}

void Session::remove(const std::string& path, bool at_once) {
  insist({"DELETE", path,
          at_once ? R"({"gracePeriodSeconds":0})" : R"({"propagationPolicy":"Background"})"},
         true);
}

void Session::await_gone(std::vector<std::string> paths, const std::function<bool()>& is_clear) {
  const std::int64_t deadline = uptime_ms() + removal_patience_ms;
  for (;; rest()) {
    const bool clear = is_clear();
    std::erase_if(
        paths, [&](const std::string& path) { return attempt({"GET", path}).status == not_found; });
    if (clear && paths.empty()) return;
    if (uptime_ms() > deadline) {
      throw std::runtime_error(fmt::format("objects with the label {} are still there: {}",
                                           run_label, clear ? join(paths, ", ") : "pods"));
    }
  }
}

void Session::remove_all(const std::function<bool()>& is_clear) {
  std::vector<std::string> paths = std::exchange(made_, {});
  std::ranges::reverse(paths);
  std::string trouble;
  for (const std::string& path : paths) {
    const kube::Reply reply = attempt({"DELETE", path, R"({"propagationPolicy":"Background"})"});
    if (!reply.ok() && reply.status != not_found) trouble = path + ": " + reply.message();
    if (is_namespace(path)) leaving_.push_back(path);
  }
  if (!trouble.empty()) throw std::runtime_error("cannot remove " + trouble);
  std::erase_if(paths, is_namespace);
  await_gone(paths, is_clear);
}

void Session::await_namespaces() {
  await_gone(std::exchange(leaving_, {}), [] { return true; });
}

}  // namespace allot::eval
