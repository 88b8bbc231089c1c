// What `sbatch`, `srun` and `allot submit SCRIPT` send to the server.

#include <unistd.h>

#include <filesystem>
#include <nlohmann/json.hpp>
#include <set>

#include "cli/job_flags.hpp"
#include "cli/output.hpp"
#include "cli/slurm/commands.hpp"
#include "os/process.hpp"

namespace allot::slurm {

Machine machine_of(const Client& client) {
  const Json server = client.get("/v1/server?brief=1");
  if (!server.contains("node"))
    throw InputError("Slurm's commands work with one server, not with Kubernetes");
  Machine machine{.name = server["node"], .cpus = server.at("cpus").get<std::int64_t>()};
  for (const Json& gpu : client.get("/v1/gpus"))
    machine.gpus += gpu.at("state") == "unavailable" ? 0 : 1;
  std::set<Json> parents;
  const Json queues = client.get("/v1/queues");
  for (const Json& queue : queues) parents.insert(queue.at("parent"));
  for (const Json& queue : queues) {
    if (!parents.contains(queue.at("name"))) machine.queues.push_back(queue["name"]);
  }
  return machine;
}

Json job_for(const Client& client, const Options& options, const std::string& name,
             const Words& words, const Script* script) {
  const std::string user = user_name(getuid());
  const auto namesakes = [&](const std::string& wanted) {
    Words ids;
    client.get_all("/v1/jobs?", "id", [&](const Json& job) {
      if (job.at("name") == wanted && job.at("user") == user && job.at("array_id").is_null())
        ids.push_back(job.at("id").dump());
    });
    return ids;
  };
  const Submission submission{name, user, machine_of(client), {wall_clock_ms()}, namesakes};
  Json keys;
  Translation job{keys};
  translate(options, submission, job);
  if (script) {
    translate_batch(options, submission, job);
    job.notes.insert(job.notes.end(), script->notes.begin(), script->notes.end());
    job.env.push_back(variables::script + ("=" + script->text));
  }
  if (!client.is_remote())
    job.env.push_back("ALLOT_SOCKET=" + std::filesystem::absolute(client.address()).string());
  if (!options.has("quiet")) std::ranges::for_each(job.notes, note);
  Words command{client.is_remote() ? "allot" : own_program(), "slurm", "job"};
  command.insert(command.end(), words.begin(), words.end());
  keys.update({{"command", bytes_to_json(command)}, {"env", bytes_to_json(job.env)}});
  return keys;
}

Json submitter_for(const Options& options) {
  Json submitter = this_submitter();
  submitter["environment"] =
      bytes_to_json(exported(options, byte_list_from_json(submitter["environment"])));
  return submitter;
}

}  // namespace allot::slurm
