#include <nlohmann/json.hpp>

#include "cli/connect.hpp"
#include "cli/output.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

bool is_cluster_gpu(const Json& gpu) { return gpu.contains("shadow"); }

// "2" or, on a cluster, "n-0:2".
std::string name_of(const Json& gpu) {
  return (is_cluster_gpu(gpu) ? cell(gpu.at("node")) + ":" : "") + cell(gpu.at("index"));
}

std::string holders_of(const Json& gpu) {
  std::vector<std::string> jobs;
  for (const Json& job : gpu.at("jobs")) {
    const Json& part = job.contains("mig") ? job["mig"]["profile"] : job["share"];
    jobs.push_back(cell(job["id"]) + " " + cell(job["name"]) +
                   (part == 1 ? "" : " (" + cell(part) + ")"));
  }
  return jobs.empty() ? "-" : join(jobs, ", ");
}

void print_outsider(const Json& gpu, const Json& outsider) {
  const Json& memory = outsider.at("memory_mib");
  const Json& stop_at = outsider.at("stop_at");
  print_line("GPU " + cell(gpu.at("index")) + " has an outsider: process " + cell(outsider["pid"]) +
             ", program " + cell(outsider["program"]) + ", user " + cell(outsider["user"]) +
             (memory.is_null() ? "" : ", " + approximate_size({memory})) +
             (stop_at.is_null() ? "" : "; it is stopped at " + time_cell(stop_at)));
}

void print_gpu_notes(const Json& gpu) {
  const std::string subject = "GPU " + name_of(gpu) + " is ";
  if (!gpu.at("reason").is_null())
    print_line(subject + cell(gpu["state"]) + ": " + cell(gpu["reason"]));
  if (const Json check = gpu.value("returns_when", Json()); !check.is_null())
    print_line("GPU " + name_of(gpu) +
               (is_cluster_gpu(gpu) ? " returns when " : " returns on allot resume, or when ") +
               cell(check));
  if (const Json causes = gpu.value("throttled", Json()); !causes.empty())
    print_line(subject + "throttled: " + cell(causes));
  for (const Json& outsider : gpu.value("outsiders", Json())) print_outsider(gpu, outsider);
  if (const Json job = gpu.value("held_for", Json()); !job.is_null())
    print_line(subject + "held for " + job_label(job));
  for (const Json& reservation : gpu.value("reservations", Json())) {
    print_line(subject + "reserved for queue " + cell(reservation.at("queue")) + " from " +
               time_cell(reservation.at("from")) + " until " + time_cell(reservation.at("until")) +
               " (reservation " + cell(reservation.at("id")) + ")");
  }
}

int gpus(const Arguments& arguments) {
  const Json list = connect(arguments).get("/v1/gpus");
  if (arguments.has("json")) {
    print_json(list);
    return 0;
  }
  Rows rows{{"GPU", "MODEL", "MEMORY", "STATE", "FREE", "JOBS"}};
  for (const Json& gpu : list) {
    const Json& memory = gpu.at("memory_mib");
    rows.push_back({name_of(gpu), cell(gpu["model"]),
                    memory.is_null() ? "-" : approximate_size({memory}), cell(gpu["state"]),
                    cell(gpu["free"]), holders_of(gpu)});
    for (const Json& slice : gpu.at("mig_slices"))
      rows.push_back({"", "  MIG " + cell(slice["profile"])});
  }
  print_table(rows);
  for (const Json& gpu : list) print_gpu_notes(gpu);
  if (!list.empty()) print_pretend_note(list[0]);
  return 0;
}

}  // namespace

Command gpus_command() {
  return {.name = "gpus",
          .help = "List the GPUs and who holds them",
          .run = gpus,
          .flags = {json_flag(), socket_flag()}};
}

}  // namespace allot
