#include "cli/submit_to_cluster.hpp"

#include <fmt/format.h>

#include <csignal>
#include <optional>
#include <thread>

#include "cli/batch_job.hpp"
#include "cli/output.hpp"
#include "kube/base/field.hpp"
#include "kube/client/client.hpp"
#include "kube/objects/job_keys.hpp"
#include "os/process.hpp"
#include "spec/text.hpp"

namespace allot {
namespace {

constexpr std::int64_t verdict_patience_ms = 10'000;

JobSpec job_of(const Value& given, const Value& flags) {
  JobSpec job = read_job(flags, read_job(given, {}, Driver::server), Driver::server);
  if (job.image.empty()) {
    throw InputError(given.origin.prefix() +
                     "this job has no image, unlike others here; submit it separately");
  }
  check_deadline(job, {wall_clock_ms()});
  return job;
}

kube::Reply ask(EventLoop& loop, kube::Client& client, kube::Call call) {
  std::optional<kube::Reply> answer;
  client.send(std::move(call), [&](const kube::Reply& reply) { answer = reply; });
  while (!answer) loop.wait(std::nullopt);
  return *answer;
}

// What allot has written on a pod about its deadline, or about why it will not even try.
std::string verdict_on(const kube::Pod& pod) {
  if (!pod.promise.message.empty()) return pod.promise.message;
  const bool barred = pod.refusal.reason == kube::reasons::invalid ||
                      pod.refusal.reason == kube::reasons::unsupported;
  return barred ? "it cannot start: " + pod.refusal.message : "";
}

// The user's kubeconfig leads to the cluster and not to allot, so the answer comes by the pods.
std::string await_verdict(EventLoop& loop, kube::Client& client, const std::string& space,
                          const std::string& name, std::int64_t until_ms) {
  constexpr std::int64_t between_looks_ms = 100;
  const std::string path = "/api/v1/namespaces/" + kube::url_encoded(space) +
                           "/pods?limit=1&labelSelector=" + kube::url_encoded("job-name=" + name);
  const std::string later =
      "; `allot why " + space + "/" + name + "` tells if its deadline is promised";
  do {
    const kube::Reply reply = ask(loop, client, {"GET", path});
    if (!reply.ok()) return "its pods cannot be read" + later;
    const kube::Document pods(reply.body);
    for (const kube::Field pod : pods["items"].items()) {
      if (std::string verdict = verdict_on(kube::read_pod(pod)); !verdict.empty()) return verdict;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(between_looks_ms));
  } while (uptime_ms() < until_ms);
  return "allot has yet to answer" + later;
}

// Returns the Job's name.
std::string create(EventLoop& loop, kube::Client& client, const std::string& path,
                   const std::string& manifest, const Origin& origin) {
  const kube::Reply answer = ask(loop, client, {"POST", path, manifest});
  if (answer.ok()) return kube::Document(answer.body)["metadata"]["name"].text();
  const std::string problem = origin.prefix() + "cannot create the Job: " + answer.message();
  if (answer.status == 400 || answer.status == 404 || answer.status == 422)
    throw InputError(problem);
  throw std::runtime_error(problem);
}

}  // namespace

void submit_to_cluster(const Arguments& arguments, const std::vector<Value>& jobs,
                       const Value& flags) {
  arguments.forbid({"dry_run", "socket"},
                   "is for a server; a job with an image goes to Kubernetes");
  std::vector<JobSpec> specs;
  std::vector<std::string> manifests;
  for (const Value& job : jobs) {
    specs.push_back(job_of(job, flags));
    manifests.push_back(batch_job(specs.back(), {&job, &flags}));
  }

  std::signal(SIGPIPE, SIG_IGN);
  EventLoop loop;
  kube::Client client(loop, arguments.filled_text("kubeconfig", "names nothing"));
  const std::string space = arguments.has("namespace")
                                ? arguments.filled_text("namespace", "names nothing")
                                : client.home();
  const std::string path = "/apis/batch/v1/namespaces/" + kube::url_encoded(space) + "/jobs";
  // So that a fault in one of several creates none.
  for (std::size_t index = 0; jobs.size() > 1 && index < jobs.size(); ++index)
    create(loop, client, path + "?dryRun=All", manifests[index], jobs[index].origin);
  std::vector<std::string> names;
  for (std::size_t index = 0; index < jobs.size(); ++index) {
    names.push_back(create(loop, client, path, manifests[index], jobs[index].origin));
    print_line(space + "/" + names.back());
  }
  const std::int64_t until_ms = uptime_ms() + verdict_patience_ms;
  for (std::size_t index = 0; index < jobs.size(); ++index) {
    if (!specs[index].deadline) continue;
    note(fmt::format("{}/{}: {}", space, names[index],
                     printable(await_verdict(loop, client, space, names[index], until_ms))));
  }
}

}  // namespace allot
