#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "api/views.hpp"
#include "spec/text.hpp"

namespace allot {
namespace {

// Nothing holds a share to its size, so only real GPUs that are a job's alone count.
const char* enforced(const JobRecord& job) {
  const bool whole = std::ranges::count(job.grants, one_gpu, &Grant::share) > 0 &&
                     std::ranges::none_of(job.grants, &Grant::shared);
  return !job.pretend && whole ? "whole" : "none";
}

Json placement_view(const Site& site, const JobRecord& job) {
  Json replicas = Json::array();
  for (const Grant& grant : job.grants) {
    Json replica{{"node", site.node().name}, {"gpus", Json::array()}, {"uuids", Json::array()}};
    for (const GpuGrant& gpu : grant.gpus) {
      replica["gpus"].push_back(gpu.index);
      replica["uuids"].push_back(gpu.uuid);
    }
    if (grant.shared()) replica["share"] = thousandths_to_json(grant.share.value);
    if (!job.spec.roles.empty()) replica["role"] = job.spec.roles.at(grant.role).name;
    replicas.push_back(std::move(replica));
  }
  return replicas;
}

Json eviction_view(const Site& site, const JobRecord& job) {
  if (!job.last_eviction) return nullptr;
  const Eviction& last = *job.last_eviction;
  return {{"for", last.beneficiary},
          {"for_id", last.beneficiary_id ? Json(*last.beneficiary_id) : Json()},
          {"rule", last.rule},
          {"at", site.logbook.date_time(last.at)},
          {"message", last.message}};
}

std::string where_it_runs(const JobRecord& job) {
  std::vector<std::string> indexes;
  for (const Grant& grant : job.grants) {
    for (const GpuGrant& gpu : grant.gpus) indexes.push_back(std::to_string(gpu.index));
  }
  if (indexes.empty()) return "it needs no GPU";
  const bool shares = std::ranges::count(job.grants, one_gpu, &Grant::share) == 0;
  std::string text = fmt::format("it has {}GPU{} {}", shares ? "a share of " : "",
                                 indexes.size() > 1 ? "s" : "", join(indexes, ", "));
  if (!job.spec.elastic()) return text;
  return fmt::format("{}, for {} of its {} replicas", text, job.grants.size(), job.spec.replicas);
}

const std::string& message_of(const JobRecord& job) {
  return job.interrupted() ? job.halt.message : job.ending.message;
}

}  // namespace

Json job_reference(const JobRecord& job) { return {{"id", job.id}, {"name", job.spec.name}}; }

Json job_view(const Site& site, const JobRecord& job) {
  const auto date_time = [&](std::optional<Time> time) {
    return time ? Json(site.logbook.date_time(*time)) : Json();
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
      {"message", text_or_null(message_of(job))},
      {"enforced", enforced(job)},
      {"pretend", job.pretend},
      {"attached", job.submitter.client.has_value()},
      {"attempt", job.attempt},
      {"evictions", job.evictions},
      {"last_eviction", eviction_view(site, job)},
      {"submitted_at", date_time(job.submitted)},
      {"started_at", date_time(job.started)},
      {"ended_at", date_time(job.ended)},
      {"waited_seconds", thousandths_to_json(job.waited_by(site.now()).value)},
      {"ran_seconds", job.started ? thousandths_to_json(job.ran_by(site.now()).value) : Json()},
      {"placement", placement_view(site, job)}};
  view.update(job_to_json(job.spec));
  view["replicas"] = job.spec.total_replicas();
  return view;
}

Json why_view(Host& host, const JobRecord& job, bool brief) {
  Json view{{"id", job.id},
            {"name", job.spec.name},
            {"state", to_string(job.state)},
            {"reason", message_of(job)},
            {"refusal", nullptr},
            {"last_eviction", eviction_view(host.site(), job)},
            {"pretend", job.pretend}};
  if (job.state == JobState::running) view["reason"] = where_it_runs(job);
  if (job.state != JobState::waiting) return view;
  if (brief || !job.start_error.empty()) {
    view["reason"] = host.why_it_waits(job);
    return view;
  }
  view.update(waiting_answer(host.question(), job.id, job.spec));
  if (view["refusal"].is_object() && view["refusal"].value("never", false))
    view["reason"] = "the machine has changed, or its configuration, and as it is now the job " +
                     view["reason"].get<std::string>();
  return view;
}

}  // namespace allot
