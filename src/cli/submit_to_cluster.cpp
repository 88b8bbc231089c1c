#include "cli/submit_to_cluster.hpp"

#include <csignal>
#include <optional>

#include "cli/batch_job.hpp"
#include "cli/output.hpp"
#include "kube/base/field.hpp"
#include "kube/client/client.hpp"

namespace allot {
namespace {

std::string text_of(const Arguments& arguments, const std::string& key) {
  const std::optional<Value> flag = arguments.value(key);
  if (flag && flag->text.empty()) flag->fail("names nothing");
  return flag ? flag->text : "";
}

std::string manifest_of(const Value& given, const Value& flags) {
  const JobSpec job = read_job(flags, read_job(given, {}, Driver::server), Driver::server);
  if (job.image.empty()) {
    throw InputError(given.origin.prefix() +
                     "this job has no image, unlike others here; submit it separately");
  }
  return batch_job(job, {&given, &flags});
}

// Returns the Job's name.
std::string create(EventLoop& loop, kube::Client& client, const std::string& path,
                   const std::string& manifest, const Origin& origin) {
  std::optional<kube::Reply> answer;
  client.send({"POST", path, manifest}, [&](const kube::Reply& reply) { answer = reply; });
  while (!answer) loop.wait(std::nullopt);
  if (answer->ok()) return kube::Document(answer->body)["metadata"]["name"].text();
  const std::string problem = origin.prefix() + "cannot create the Job: " + answer->message();
  if (answer->status == 400 || answer->status == 404 || answer->status == 422)
    throw InputError(problem);
  throw std::runtime_error(problem);
}

}  // namespace

void submit_to_cluster(const Arguments& arguments, const std::vector<Value>& jobs,
                       const Value& flags) {
  for (const char* key : {"dry_run", "socket"}) {
    if (arguments.has(key))
      throw InputError(flag_for(key) + " is for a server; a job with an image goes to Kubernetes");
  }
  std::vector<std::string> manifests;
  manifests.reserve(jobs.size());
  for (const Value& job : jobs) manifests.push_back(manifest_of(job, flags));

  std::signal(SIGPIPE, SIG_IGN);
  EventLoop loop;
  kube::Client client(loop, text_of(arguments, "kubeconfig"));
  const std::string space =
      arguments.has("namespace") ? text_of(arguments, "namespace") : client.home();
  const std::string path = "/apis/batch/v1/namespaces/" + kube::url_encoded(space) + "/jobs";
  // So that a fault in one of several creates none.
  for (std::size_t index = 0; jobs.size() > 1 && index < jobs.size(); ++index)
    create(loop, client, path + "?dryRun=All", manifests[index], jobs[index].origin);
  for (std::size_t index = 0; index < jobs.size(); ++index)
    print_line(space + "/" + create(loop, client, path, manifests[index], jobs[index].origin));
}

}  // namespace allot
