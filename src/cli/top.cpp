#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include "cli/connect.hpp"
#include "cli/output.hpp"
#include "spec/text.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

// Each takes a request of its own.
constexpr std::size_t most_jobs = 500;

std::string figure_cell(const Json& figure, const char* unit) {
  return figure.is_null() ? "-" : fmt::format("{:.0f}{}", figure.get<double>(), unit);
}

std::string rate_cell(const Json& bytes) {
  return bytes.is_null() ? "-" : fmt::format("{:.1f} MiB/s", bytes.get<double>() / (1 << 20));
}

std::string throttled_cell(const Json& causes) {
  return causes.is_array() && causes.empty() ? "no" : cell(causes);
}

// The columns that GPUs and jobs have in common come after those of `row`.
std::vector<std::string> with_reading(std::vector<std::string> row, const Json& reading) {
  const Json& memory = reading.at("memory_used_mib");
  row.insert(row.end(),
             {figure_cell(reading.at("load"), "%"),
              memory.is_null() ? "-" : approximate_size({std::llround(memory.get<double>())}),
              figure_cell(reading.at("power_watts"), " W"),
              figure_cell(reading.at("temperature_celsius"), " C"),
              throttled_cell(reading.at("throttled"))});
  return row;
}

// `tasks` has "12_3" by a task's own id.
std::string holders_cell(const Json& ids, const std::map<std::int64_t, std::string>& tasks) {
  std::vector<std::string> names;
  for (const Json& id : ids) {
    const auto task = tasks.find(id.get<std::int64_t>());
    names.push_back(task == tasks.end() ? cell(id) : task->second);
  }
  return names.empty() ? "-" : join(names, ",");
}

void print_gpus(const Json& gpus, const Json& jobs) {
  std::map<std::int64_t, std::string> tasks;
  for (const Json& job : jobs) tasks[job.at("id")] = id_cell(job);
  Rows rows{{"NODE", "GPU", "LOAD", "MEMORY", "POWER", "TEMP", "THROTTLED", "LIMIT", "NVLINK-ERR",
             "PCIE-ERR", "IB-ERR", "JOBS"}};
  for (const Json& gpu : gpus) {
    const Json& reading = gpu.at("telemetry");
    std::vector<std::string> row = with_reading({cell(gpu["node"]), cell(gpu["index"])}, reading);
    row.push_back(figure_cell(reading.at("power_limit_watts"), " W"));
    for (const char* key : {"nvlink_errors", "pcie_errors", "infiniband_errors"})
      row.push_back(figure_cell(reading.at(key), ""));
    row.push_back(holders_cell(gpu["jobs"], tasks));
    rows.push_back(std::move(row));
  }
  print_table(rows);
}

void print_jobs(const Json& jobs) {
  Rows rows{{"ID", "NAME", "USER", "LOAD", "MEMORY", "POWER", "TEMP", "THROTTLED", "READ", "WRITE",
             "CPU-WAIT", "IO-WAIT"}};
  for (const Json& job : jobs) {
    const Json& reading = job.at("telemetry");
    std::vector<std::string> row =
        with_reading({id_cell(job), cell(job["name"]), cell(job["user"])}, reading);
    row.insert(row.end(), {rate_cell(reading.at("disk_read_bytes_per_second")),
                           rate_cell(reading.at("disk_write_bytes_per_second")),
                           figure_cell(reading.at("cpu_pressure"), "%"),
                           figure_cell(reading.at("io_pressure"), "%")});
    rows.push_back(std::move(row));
  }
  print_table(rows);
}

Json job_row(const Client& client, const Json& job, bool with_series) {
  const Json telemetry = client.get(job_path(cell(job.at("id"))) +
                                    (with_series ? "/telemetry" : "/telemetry?brief=1"));
  Json row{{"id", job["id"]},
           {"name", job.at("name")},
           {"user", job.at("user")},
           {"telemetry", telemetry.at("now")}};
  for (const char* key : {"array_id", "array_index"}) row[key] = job.value(key, Json());
  if (with_series) row["series"] = telemetry.at("series");
  return row;
}

// Those that hold resources, and whose readings are the caller's to see. With the id of an `array`,
// only its tasks.
Json running_jobs(const Client& client, const Json& array) {
  Json rows = Json::array();
  std::size_t count = 0;
  client.get_all("/v1/jobs?", "id", [&](const Json& job) {
    if (job.at("state") == "waiting" || job["state"] == "asleep" || job.contains("redacted"))
      return;
    if (is_array(job) || (!array.is_null() && job.value("array_id", Json()) != array)) return;
    if (++count <= most_jobs) rows.push_back(job_row(client, job, false));
  });
  if (count > most_jobs)
    note(
        fmt::format("these are the first {} of {} jobs; allot top ID shows any", most_jobs, count));
  return rows;
}

Json chosen_jobs(const Client& client, const std::string& id) {
  const Json job = client.get(job_path(id));
  // Asked first, so that another user's array is refused as their job is.
  const Json row = job_row(client, job, true);
  return is_array(job) ? running_jobs(client, job["id"]) : Json::array({row});
}

// With `jobs`, only theirs.
Json gpu_rows(const Client& client, const Json& jobs) {
  Json rows = Json::array();
  for (const Json& gpu : client.get("/v1/gpus")) {
    std::vector<Json> ids;
    for (const Json& holder : gpu.at("jobs")) {
      if (std::ranges::count(ids, holder.at("id")) == 0) ids.push_back(holder["id"]);
    }
    const auto is_there = [&](const Json& job) { return std::ranges::count(ids, job["id"]) > 0; };
    if (!jobs.is_null() && std::ranges::none_of(jobs, is_there)) continue;
    rows.push_back({{"node", gpu.at("node")},
                    {"index", gpu.at("index")},
                    {"model", gpu.at("model")},
                    {"jobs", ids},
                    {"telemetry", gpu.at("telemetry")}});
  }
  return rows;
}

int top(const Arguments& arguments) {
  const Client client = connect(arguments);
  const bool one = !arguments.operands.empty();
  const Json jobs = one ? chosen_jobs(client, arguments.operands[0]) : running_jobs(client, Json());
  const Json gpus = gpu_rows(client, one ? jobs : Json());
  const Json server = client.get("/v1/server?brief=1");
  if (arguments.has("json")) {
    print_json({{"gpus", gpus}, {"jobs", jobs}, {"pretend", server.at("pretend")}});
    return 0;
  }
  print_gpus(gpus, jobs);
  print_line("");
  print_jobs(jobs);
  print_pretend_note(server);
  return 0;
}

}  // namespace

Command top_command() {
  return {
      .name = "top",
      .help = "Print the latest readings of each GPU and job",
      .run = top,
      .flags = {json_flag(), socket_flag()},
      .operands = {"ID", 0, 1, "only this job or the running tasks of this array, and their GPUs"}};
}

}  // namespace allot
