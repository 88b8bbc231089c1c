#include "cli/cancel.hpp"

#include <nlohmann/json.hpp>

#include "cli/connect.hpp"
#include "cli/output.hpp"
#include "spec/readers.hpp"
#include "spec/text.hpp"

namespace allot {
namespace {

void cancel_matching(const Client& client, const Json& wanted) {
  const std::size_t count = client.post("/v1/cancel", wanted).at("ids").size();
  if (count == 0) {
    std::vector<std::string> terms;
    for (const auto& [key, value] : wanted.items())
      terms.push_back(key + " " + in_quotes(cell(value)));
    throw InputError("no waiting or running job that you may cancel has the " +
                     join(terms, " and "));
  }
  note("cancelled " + count_of(static_cast<long long>(count), "job"));
}

int cancel(const Arguments& arguments) {
  Json wanted = Json::object();
  for (const char* key : {"name", "queue", "user", "array", "state"}) {
    if (const std::optional<Value> value = arguments.value(key)) wanted[key] = read_name(*value);
  }
  if (wanted.empty() == arguments.operands.empty())
    throw InputError("give job ids, or else any of --name, --queue, --user, --array and --state");
  const Client client = connect(arguments);
  if (wanted.empty()) {
    cancel_jobs(client, arguments.operands);
  } else {
    cancel_matching(client, wanted);
  }
  return 0;
}

}  // namespace

void cancel_jobs(const Client& client, const std::vector<std::string>& ids) {
  std::vector<std::string> paths(ids.size());
  std::ranges::transform(ids, paths.begin(), job_path);
  // Waiting jobs go first, or one could start on the GPUs that another's cancelling frees. Of those
  // the last goes first, since it may be the next to get a turn, or come after the others.
  std::ranges::reverse(paths);
  const auto running = std::ranges::stable_partition(
      paths, [&](const std::string& path) { return client.get(path).at("state") == "waiting"; });
  std::ranges::reverse(running);
  for (const std::string& path : paths) {
    const Json answer = client.post(path + "/cancel", Json::object());
    const std::string was = answer.at("was");
    if (was == "succeeded" || was == "failed")
      note("job " + cell(answer["id"]) + " had already " + was);
  }
}

Command cancel_command() {
  return {
      .name = "cancel",
      .help = "Stop jobs, with every process that they started",
      .run = cancel,
      .flags = {{"--name", "NAME", "Your jobs of this name"},
                {"--queue", "QUEUE", "The jobs in this queue: yours, or an administrator's all"},
                {"--user", "USER", "This user's jobs"},
                {"--array", "ID", "That array's tasks"},
                {"--state", "STATE", "Only those in this state, such as waiting"},
                socket_flag()},
      .operands = {"ID", 0, SIZE_MAX, "a job, a whole array, or one of its tasks, as in 12_3"}};
}

}  // namespace allot
