#include "kube/driver/history.hpp"

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "core/inspection.hpp"
#include "journal/event.hpp"
#include "kube/driver/outlook.hpp"
#include "kube/driver/seats.hpp"
#include "kube/driver/views.hpp"
#include "os/files.hpp"
#include "spec/units.hpp"

namespace allot::kube {
namespace {

constexpr std::int64_t log_bytes = std::int64_t{4} << 20;
constexpr std::size_t most_closed_names = 50'000;

Json cause_of(const Career::Eviction& eviction, const Gang* beneficiary) {
  if (beneficiary == nullptr) return {{"rule", eviction.rule}};
  return {{"for", beneficiary->spec.name},
          {"for_id", beneficiary->id},
          {"for_namespace", beneficiary->space},
          {"rule", eviction.rule}};
}

// What the cluster cannot tell the next scheduler.
Json memory_of(const Gang& gang) {
  const Career& career = gang.career;
  Json pods = Json::object();
  for (const Member* member : gang.those(&Member::placed))
    pods[member->uid()] = {{"gpus", member->gpus}, {"doomed", member->doomed}};
  Json memory{{"key", gang.key},
              {"submitted_ms", career.submitted.value},
              {"first_started_ms", millis_to_json(career.first_started)},
              {"really_started_ms", millis_to_json(career.really_started)},
              {"started_ms", millis_to_json(career.started)},
              {"stopped_ms", millis_to_json(career.stopped)},
              {"ended_ms", gang.ending ? Json(gang.ending->at.value) : Json()},
              {"ran_ms", career.ran.value},
              {"from_hold", career.from_hold},
              {"was_ready", career.was_ready},
              {"displaced", career.displaced},
              {"out_of_time", career.out_of_time},
              {"evictions", career.evictions},
              {"succeeded", career.succeeded},
              {"finished", career.finished},
              {"keys", gang.keys},
              {"pods", std::move(pods)}};
  if (const auto& last = career.last_eviction)
    memory["last_eviction"] = {last->rule, last->beneficiary, last->at.value, last->shed};
  if (gang.fault.any()) memory["faulty"] = true;
  if (gang.spec.deadline) {
    memory["created_ms"] = career.created.value;
    memory["deadline_ms"] = millis_to_json(deadline_of(gang));
  }
  if (!career.outlook.keys.empty()) memory["outlook"] = outlook_to_json(career.outlook);
  return memory;
}

void restore(const Json& memory, Gang& gang) {
  Career& career = gang.career;
  career = {.submitted = {memory.at("submitted_ms")},
            .first_started = millis_from_json(memory.at("first_started_ms")),
            .started = millis_from_json(memory.at("started_ms")),
            .stopped = millis_from_json(memory.at("stopped_ms")),
            .ran = {memory.at("ran_ms")},
            .from_hold = memory.at("from_hold"),
            .was_ready = memory.at("was_ready"),
            .displaced = memory.at("displaced"),
            .out_of_time = memory.at("out_of_time"),
            .evictions = memory.at("evictions"),
            .succeeded = memory.at("succeeded"),
            .finished = memory.at("finished"),
            .really_started = millis_from_json(memory.at("really_started_ms"))};
  if (const Json last = memory.value("last_eviction", Json()); last.is_array())
    career.last_eviction = {
        last.at(0), last.at(1), {last.at(2)}, last.size() > 3 ? last[3].get<int>() : 0};
  career.created.value = memory.value("created_ms", career.created.value);
  if (memory.contains("outlook")) career.outlook = outlook_from_json(memory["outlook"]);
  const Json& pods = memory.at("pods");
  for (const auto& [uid, pod] : pods.items()) career.recorded.push_back(uid);
  std::ranges::sort(career.recorded);
  auto doomed =
      std::ranges::count_if(pods, [](const Json& pod) { return pod.at("doomed") == true; });
  for (Member* member : gang.members) {
    if (!pods.contains(member->uid()) || !member->placed()) continue;
    member->gpus = pods[member->uid()].at("gpus").get<std::vector<std::size_t>>();
    member->doomed = pods[member->uid()].at("doomed");
    doomed -= member->doomed && !member->pod->meta.deleting ? 1 : 0;
  }
  // An eviction of which nothing came is decided anew.
  if (doomed == 0 && !gang.those(&Member::doomed).empty()) {
    for (Member* member : gang.members) member->doomed = false;
    career.displaced = career.out_of_time = false;
  }
  gang.keys = memory.at("keys").get<Labels>();
}

// Its owner's status may have yet to count these, and the gang would seem to have lost them.
void count_unseen_successes(const Roster& roster, Career& career) {
  for (const std::string& uid : career.recorded) {
    const auto outcome = roster.outcomes.find(uid);
    if (outcome == roster.outcomes.end() || !outcome->second) continue;
    ++career.succeeded;
    ++career.finished;
  }
}

}  // namespace

template <class Write>
void History::attempt(Write write) {
  try {
    write();
  } catch (const std::exception& error) {
    ++losses_;
    if (!std::exchange(failing_, true))
      note_(std::string("history is being lost: ") + error.what());
  }
}

History::History(const std::string& path, bool shadow, Time now, Note note)
    : shadow_(shadow), note_(std::move(note)) {
  try {
    make_private_folder(std::filesystem::path(path).parent_path());
    open(path, now);
  } catch (const std::exception& error) {
    note_(std::string("history is kept only in memory: ") + error.what());
    open(":memory:", now);
  }
}

void History::open(const std::string& path, Time now) {
  remembered_.clear();
  store_ = std::make_unique<Store>(path, now, log_bytes);
  opened_at_ = store_->last_event_time();
  next_id_ = store_->last_job(first_foreign_id) + 1;
  spaces_ = Json::parse(store_->state("namespaces").value_or("[]")).get<std::set<std::string>>();
  for (std::string& record : store_->jobs(true, 0, -1)) {
    const Json job = Json::parse(record);
    remembered_[job.at("kept").at("key")] = {job.at("id"), std::move(record)};
  }
}

Time History::journal_time(Time now) const { return std::max(now - store_->origin(), opened_at_); }

void History::christen(Gang& gang) {
  const auto known = remembered_.find(gang.key);
  gang.announced = known != remembered_.end();
  gang.id = gang.announced ? known->second.id : next_id_++;
}

void History::close_forgotten(const Remembered& job, Scene& scene) {
  Json view = Json::parse(job.record);
  const Json pods = view.at("kept").at("pods");
  int succeeded = 0;
  int failed = 0;
  for (const auto& [uid, pod] : pods.items()) {
    if (const auto outcome = scene.roster.outcomes.find(uid);
        outcome != scene.roster.outcomes.end())
      ++(outcome->second ? succeeded : failed);
  }
  if (view.at("ended_at").is_null()) {
    const char* unless_failed = succeeded > 0 ? "succeeded" : "cancelled";
    const bool finished = failed + succeeded > 0;
    view.update({{"state", failed > 0 ? "failed" : unless_failed},
                 {"end_reason", finished ? "ended" : "cancelled"},
                 {"message", "its pods ended or went while no scheduler was watching"},
                 {"ended_at", format_date_time(scene.now)}});
    view["kept"]["ended_ms"] = scene.now.value;
    Gang gang{.id = job.id, .space = view.at("namespace"), .spec = {.name = view.at("name")}};
    record(finished ? "finish" : "cancel", gang, scene.now,
           {{"state", view["state"]}, {"reason", view["end_reason"]}});
    unsaved_.erase(job.id);
  }
  store_->put_job(job.id, false, dump(view));
}

void History::recall(Scene& scene) {
  for (const auto& entry : std::exchange(remembered_, {})) {
    attempt([&, &job = entry.second] {
      if (Gang* gang = scene.roster.gang(job.id)) {
        restore(Json::parse(job.record).at("kept"), *gang);
        count_unseen_successes(scene.roster, gang->career);
      } else {
        close_forgotten(job, scene);
      }
    });
  }
}

void History::restore_recent_use(Scheduler& scheduler, Time now) {
  attempt([&] {
    const Json kept = Json::parse(store_->state("recent_use").value_or("null"));
    if (kept.is_null()) return;
    for (const Json& queue : kept.at("queues"))
      scheduler.restore_recent_use(queue.at("name"), {queue.at("recent")},
                                   std::min(Time{kept.at("at_ms")}, now));
  });
}

void History::save_recent_use(const Scene& scene) {
  Json queues = Json::array();
  for (const QueueReport& queue : queue_reports(scene.board().state(), scene.now)) {
    if (queue.recent.any())
      queues.push_back({{"name", queue.name}, {"recent", queue.recent.value}});
  }
  store_->put_state("recent_use", dump({{"at_ms", scene.now.value}, {"queues", queues}}));
}

void History::record(const char* event, const Gang& gang, Time now, const Json& fields) {
  const Time t = journal_time(now);
  Json json = make_event(t, event, gang.spec.name,
                         {{"id", gang.id},
                          {"namespace", gang.space},
                          {"time", format_date_time(now)},
                          {"actor", "allot"}});
  if (fields.is_object()) json.update(fields);
  if (shadow_) json["shadow"] = true;
  attempt([&] {
    store_->append(t, json);
    if (spaces_.insert(gang.space).second) store_->put_state("namespaces", dump(spaces_));
  });
  unwritten_ = true;
  changed(gang);
}

void History::record_plain(Json event, Time now) {
  const Time t = journal_time(now);
  Json json{{"t", nullptr}};
  for (const auto& [key, value] : event.items()) json[key] = std::move(value);
  json["t"] = thousandths_to_json(t.value);
  json.emplace("id", nullptr);  // a reader can count on the field, even where there is no job
  json.update({{"time", format_date_time(now)}, {"actor", "allot"}});
  if (shadow_) json["shadow"] = true;
  attempt([&] { store_->append(t, json); });
  unwritten_ = true;
}

void History::keep(const std::string& name, const Json& value) {
  attempt([&] { store_->put_state(name, dump(value)); });
  unwritten_ = true;
}

Json History::kept(const std::string& name) {
  Json value;
  attempt([&] { value = Json::parse(store_->state(name).value_or("null")); });
  return value;
}

void History::warned(const Gang& gang, const char* reason, const std::string& message, Time now) {
  record("warn", gang, now, {{"reason", reason}, {"message", message}});
}

void History::submitted(const Gang& gang, Time now) {
  record("submit", gang, now, submit_fields(gang.spec));
}

void History::placed(const Scene& scene, const char* event, const Gang& gang, bool shrunk) {
  Json fields{{"replicas", placement_to_json(scene.board().cluster, placement_of(scene, gang))}};
  if (std::string_view(event) == "start") fields["stage"] = "ready";
  if (const std::optional<Career::Eviction>& last = gang.career.last_eviction; shrunk && last)
    fields.update(cause_of(*last, scene.roster.gang(last->beneficiary)));
  record(event, gang, scene.now, fields);
}

void History::evicted(const Gang& gang, const Gang* beneficiary, Time now) {
  const std::optional<Career::Eviction>& last = gang.career.last_eviction;
  if (!last) return;
  Json fields = cause_of(*last, beneficiary);
  if (last->shed > 0) {
    fields["pods"] = last->shed;
    record("shrink", gang, now, fields);
  } else if (beneficiary != nullptr) {
    record("evict", gang, now, fields);
  } else {
    record("stopping", gang, now, {{"reason", last->rule}});
  }
}

void History::noticed(const Gang& gang, const Plan::Notice& notice, Time now) {
  record(event_of(notice), gang, now, notice_fields(notice));
}

void History::passed(const char* event, const Gang& gang, Time now) {
  record(event, gang, now, {});
}

void History::ended(const Gang& gang, Time now) {
  if (!gang.ending) return;
  const Ending& ending = *gang.ending;
  const bool by_itself = ending.reason == "exit" || ending.reason == "pod_failed";
  const char* otherwise = ending.reason == "max_wait" ? "reject" : "cancel";
  const std::optional<int>& code = gang.career.exit_code;
  record(by_itself ? "finish" : otherwise, gang, now,
         {{"state", ending.state},
          {"reason", ending.reason},
          {"exit_code", code ? Json(*code) : Json()}});
}

void History::observed(const Gang& gang, const Pod& pod, Time now) {
  record("observed", gang, now, {{"node", pod.node}, {"pod", pod.meta.name}});
}

void History::close(const Scene& scene, const Gang& gang) {
  Json view = job_view(scene, gang, only(gang.space));
  add_sources(scene, gang, view);
  view["kept"] = memory_of(gang);
  attempt([&] { store_->put_job(gang.id, false, dump(view)); });
  unsaved_.erase(gang.id);
  unwritten_ = true;
  if (closed_names_.size() > most_closed_names)
    std::erase_if(closed_names_, [&](const auto& entry) {
      return entry.second + JobId{most_closed_names / 4} < next_id_;
    });
  for (const std::string& name : names_of(gang)) closed_names_[name] = gang.id;
}

void History::commit(const Scene& scene) {
  unwritten_ = false;
  attempt([&] {
    for (const JobId id : std::exchange(unsaved_, {})) {
      const Gang* gang = scene.roster.gang(id);
      if (gang == nullptr) continue;
      Json view = job_view(scene, *gang, only(gang->space));
      view["kept"] = memory_of(*gang);
      store_->put_job(id, true, dump(view));
    }
    if (scene.table) save_recent_use(scene);
    if (failing_) store_->put_state("namespaces", dump(spaces_));
    store_->commit();
    if (std::exchange(failing_, false)) note_("history is kept again");
  });
}

JobId History::closed_as(const std::string& full_name) const {
  const auto found = closed_names_.find(full_name);
  return found == closed_names_.end() ? 0 : found->second;
}

}  // namespace allot::kube
