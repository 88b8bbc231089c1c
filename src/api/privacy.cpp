#include "api/privacy.hpp"

#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "api/views.hpp"
#include "spec/text.hpp"

namespace allot {
namespace {

using FieldNames = std::set<std::string, std::less<>>;

FieldNames fields(std::string_view names) {
  const std::vector<std::string> list = split(names, " ");
  return {list.begin(), list.end()};
}

// The rest become null, so that a view has the same fields for everyone.
void blank_all_but(const FieldNames& shown, Json& view) {
  for (const auto& [key, value] : view.items()) {
    if (!shown.contains(key)) value = nullptr;
  }
  view["redacted"] = true;
}

std::string ask_the_owner(const JobRecord& job) {
  return "only " + job.spec.user + " and administrators may see more";
}

}  // namespace

bool Viewer::is_admin() const {
  if (!std::exchange(looked_up_, true)) admin_ = host_->is_admin(*caller_);
  return admin_;
}

Json Viewer::job(const JobRecord& record) const {
  static const FieldNames shown = fields(
      "id name user queue state stage was_ready enforced confined pretend attached attempt "
      "evictions last_eviction restarts "
      "submitted_at started_at ended_at waited_seconds ran_seconds placement "
      "gpus gpu_memory mig models prefer_models min_gpu_memory cpus memory disk replicas "
      "min_replicas roles selector within prefer_within isolation priority preemptible checkpoint "
      "stop_grace restart_cost time_limit max_wait idle_timeout "
      "estimate deadline deadline_at promised speeds port sleep_after concurrency "
      "deferred array array_id array_index max_parallel tasks after not_before");
  Json view = job_view(*host_, record);
  if (acts_for(record)) return view;
  const bool has_message = !view["message"].is_null();
  blank_all_but(shown, view);
  if (has_message) view["message"] = ask_the_owner(record);
  return view;
}

Json Viewer::why(const JobRecord& record, bool brief) const {
  static const FieldNames shown =
      fields("id name state last_eviction pretend array_id array_index");
  const bool waits = record.state == JobState::waiting;
  const std::optional<std::string>& shortage = host_->site().logbook.headroom().shortage();
  const bool whole = acts_for(record);
  Json view = why_view(*host_, record, brief || !whole || shortage.has_value());
  if (!whole) {
    blank_all_but(shown, view);
    view["reason"] = ask_the_owner(record);
  }
  if (waits && shortage) {
    view["reason"] = *shortage;
  } else if (waits && !whole && !host_->jobs().pause_of(record)) {
    // The scheduler knows of nothing but resources, so all that it says is public.
    const Question question = host_->question();
    const JobId waiter = host_->jobs().waiter_of(record)->id;
    view.update(brief ? Json{{"reason", wait_reason(question, waiter, &record.spec)}}
                      : waiting_answer(question, waiter, record.spec));
  }
  name_services(view);
  return view;
}

bool Viewer::may_see(const telemetry::Finding& finding) const {
  const std::string uid = std::to_string(caller_->account.uid);
  return !finding.job || finding.owner == uid || finding.bystander == uid || is_admin();
}

Json Viewer::event(Json stored) const {
  static const FieldNames shown = fields(
      "t event job id uid time actor pretend user queue request replicas attempt state "
      "for for_id rule node gpu reservation gpus from until array_id array_index");
  // Why hardware is out of service is for all to see.
  static const FieldNames with_public_reason = fields("drain fail resume");
  const Json uid = stored.value("uid", Json());
  if (stored.contains("finding") && !stored.contains("job")) return stored;
  if (uid.is_number() ? acts_for(uid.get<uid_t>()) : is_admin()) return stored;
  const bool keeps_reason = with_public_reason.contains(stored.value("event", ""));
  Json view = Json::object();
  for (const auto& [key, value] : stored.items()) {
    if (shown.contains(key) || (keeps_reason && key == "reason")) view[key] = std::move(value);
  }
  return view;
}

}  // namespace allot
