#include "api/views.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "spec/explain.hpp"
#include "spec/text.hpp"

namespace allot {
namespace {

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

// Nothing holds a share to its size, so only a real GPU that is a job's alone counts.
const char* enforced(const JobRecord& job) {
  return !job.pretend && job.started && job.share == one_gpu ? "whole" : "none";
}

Json placement_view(const Host& host, const JobRecord& job) {
  Json replicas = Json::array();
  for (const std::vector<GpuGrant>& grants : job.gpus) {
    Json replica{
        {"node", host.cluster().nodes[0].name}, {"gpus", Json::array()}, {"uuids", Json::array()}};
    for (const GpuGrant& grant : grants) {
      replica["gpus"].push_back(grant.index);
      replica["uuids"].push_back(grant.uuid);
    }
    if (job.share.any() && job.share < one_gpu)
      replica["share"] = thousandths_to_json(job.share.value);
    replicas.push_back(std::move(replica));
  }
  return replicas;
}

std::string why_it_waits(const Host& host, const JobRecord& job) {
  if (!job.start_error.empty())
    return "its last start failed, and will be tried again: " + job.start_error;
  const std::string cause = host.describe_wait(host.scheduler().shape_of(job.id));
  return cause.empty() ? "it fits, and is about to start" : cause;
}

std::string where_it_runs(const JobRecord& job) {
  std::vector<std::string> indexes;
  for (const std::vector<GpuGrant>& grants : job.gpus) {
    for (const GpuGrant& grant : grants) indexes.push_back(std::to_string(grant.index));
  }
  if (indexes.empty()) return "it needs no GPU";
  return fmt::format("it has {}GPU{} {}", job.share < one_gpu ? "a share of " : "",
                     indexes.size() > 1 ? "s" : "", join(indexes, ", "));
}

void add_holders(const Host& host, Json& gpus) {
  const Ledger& ledger = host.scheduler().ledger();
  for (const auto& [id, replicas] : ledger.holders(0)) {
    const JobRecord& job = host.live_jobs().at(id);
    for (const Replica& replica : ledger.placement(id)) {
      for (const std::size_t index : replica.gpus) {
        gpus[index]["jobs"].push_back({{"id", id},
                                       {"name", job.spec.name},
                                       {"user", job.spec.user},
                                       {"share", thousandths_to_json(job.share.value)}});
      }
    }
  }
}

const char* state_of(const GpuDevice& gpu, GpuPart left, const GpuKind& kind) {
  if (!gpu.unavailable.empty()) return "unavailable";
  if (left == kind.whole()) return "free";
  return left.any() ? "shared" : "busy";
}

}  // namespace

Json job_view(const Host& host, const JobRecord& job) {
  const auto date_time = [&](std::optional<Time> time) {
    return time ? Json(host.date_time(*time)) : Json();
  };
  const Ending& ending = job.ending;
  Json view{
      {"id", job.id},
      {"name", job.spec.name},
      {"queue", job.spec.queue},
      {"user", job.spec.user},
      {"state", to_string(job.state)},
      {"exit_code", ending.exit_code ? Json(*ending.exit_code) : Json()},
      {"end_reason", job.live() ? Json() : Json(ending.reason)},
      {"failed_in", text_or_null(ending.failed_in)},
      {"message", text_or_null(ending.message)},
      {"enforced", enforced(job)},
      {"pretend", job.pretend},
      {"attached", job.submitter.client.has_value()},
      {"attempt", job.attempt},
      {"submitted_at", date_time(job.submitted)},
      {"started_at", date_time(job.started)},
      {"ended_at", date_time(job.ended)},
      {"waited_seconds",
       thousandths_to_json(
           (job.started.value_or(job.ended.value_or(host.clock())) - job.submitted).value)},
      {"ran_seconds",
       job.started ? thousandths_to_json((job.ended.value_or(host.clock()) - *job.started).value)
                   : Json()},
      {"placement", placement_view(host, job)}};
  view.update(job_to_json(job.spec));
  return view;
}

Json why_view(const Host& host, const JobRecord& job) {
  Json view{{"id", job.id},
            {"name", job.spec.name},
            {"state", to_string(job.state)},
            {"reason", job.ending.message},
            {"refusal", nullptr},
            {"pretend", job.pretend}};
  if (job.state == JobState::running) view["reason"] = where_it_runs(job);
  if (job.state != JobState::waiting) return view;
  view["reason"] = why_it_waits(host, job);
  if (const auto refusal = host.scheduler().explain(host.scheduler().shape_of(job.id))) {
    view["refusal"] = refusal_to_json(*refusal, host.cluster());
  }
  return view;
}

Json server_view(const Host& host) {
  const Node& node = host.cluster().nodes[0];
  return {{"version", ALLOT_VERSION},
          {"pid", getpid()},
          {"user", host.user()},
          {"state_folder", host.folder().path()},
          {"node", node.name},
          {"labels", node.labels},
          {"cpus", thousandths_to_json(node.capacity.cpus.value)},
          {"memory_mib", node.capacity.memory.value},
          {"disk_mib", node.capacity.disk.value},
          {"driver", text_or_null(host.inventory().driver)},
          {"pretend", host.inventory().pretend}};
}

Json gpus_view(const Inventory& inventory, const Host* host) {
  Json gpus = Json::array();
  for (const GpuDevice& gpu : inventory.gpus) {
    const GpuKind kind{gpu.model, gpu.memory};
    const GpuPart left = host ? host->scheduler().ledger().left(0, gpus.size()) : kind.whole();
    const std::int64_t free = gpu.unavailable.empty()
                                  ? std::max<std::int64_t>(left.value, 0) / kind.thousandth().value
                                  : 0;
    Json slices = Json::array();
    for (const MigSlice& slice : gpu.slices)
      slices.push_back({{"uuid", slice.uuid}, {"profile", slice.profile}});
    gpus.push_back({{"index", gpus.size()},
                    {"uuid", text_or_null(gpu.uuid)},
                    {"model", gpu.model},
                    {"memory_mib", gpu.memory.any() ? Json(gpu.memory.value) : Json()},
                    {"state", state_of(gpu, left, kind)},
                    {"free", thousandths_to_json(free)},
                    {"jobs", Json::array()},
                    {"reason", text_or_null(gpu.unavailable)},
                    {"mig_slices", slices},
                    {"pretend", inventory.pretend}});
  }
  if (host) add_holders(*host, gpus);
  return gpus;
}

}  // namespace allot
