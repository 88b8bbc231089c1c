#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <unordered_map>

#include "core/scheduler.hpp"
#include "journal/store.hpp"
#include "kube/driver/gang.hpp"

namespace allot::kube {

struct Scene;

// The journal. The cluster is the truth, so a journal that is lost or cannot be written costs
// history, ids and recent use, and no job.
class History {
 public:
  using Note = std::function<void(const std::string&)>;

  History(const std::string& path, bool shadow, Time now, Note note);

  void christen(Gang& gang);
  // Once the first pods are sorted: gives them back what was known of them, and closes the records
  // of the jobs that went meanwhile.
  void recall(Scene& scene);
  void restore_recent_use(Scheduler& scheduler, Time now);

  void submitted(const Gang& gang, Time now);
  // "start" or "resize". `shrunk`: by its last eviction.
  void placed(const Scene& scene, const char* event, const Gang& gang, bool shrunk);
  // Its last eviction, or shrink, has just been decided.
  void evicted(const Gang& gang, const Gang* beneficiary, Time now);
  void noticed(const Gang& gang, const Plan::Notice& notice, Time now);
  // "ready", "spare" or "stop".
  void passed(const char* event, const Gang& gang, Time now);
  // REQUIRES: it has its ending.
  void ended(const Gang& gang, Time now);
  // In shadow mode: the cluster's own scheduler has bound a pod.
  void observed(const Gang& gang, const Pod& pod, Time now);
  void warned(const Gang& gang, const char* reason, const std::string& message, Time now);
  // An event that is about no job, or about one that may have gone. It has its `event` and its own
  // fields; `t` is set here, in place of any that it has.
  void record_plain(Json event, Time now);
  // State that outlasts the leader, by name. What was never kept, or is lost, is null.
  void keep(const std::string& name, const Json& value);
  Json kept(const std::string& name);
  void changed(const Gang& gang) { unsaved_.insert(gang.id); }
  // Its record is final.
  void close(const Scene& scene, const Gang& gang);

  bool has_unsaved() const { return !unsaved_.empty() || unwritten_; }
  void commit(const Scene& scene);

  bool is_failing() const { return failing_; }
  // How often something could not be written.
  std::int64_t losses() const { return losses_; }
  // As the journal counts it. It stands still while the clock is behind the last leader's.
  Time journal_time(Time now) const;
  Store& store() { return *store_; }
  // The namespaces that have had jobs.
  const std::set<std::string>& spaces() const { return spaces_; }
  // The latest job that was known by this name; zero if none is remembered.
  JobId closed_as(const std::string& full_name) const;

 private:
  struct Remembered {
    JobId id = 0;
    std::string record;
  };

  void open(const std::string& path, Time now);
  void record(const char* event, const Gang& gang, Time now, const Json& fields);
  void close_forgotten(const Remembered& job, Scene& scene);
  void save_recent_use(const Scene& scene);
  template <class Write>
  void attempt(Write write);

  bool shadow_;
  Note note_;
  std::unique_ptr<Store> store_;
  JobId next_id_ = 1;
  std::unordered_map<std::string, Remembered> remembered_;  // by key
  std::set<JobId> unsaved_;
  bool unwritten_ = false;
  bool failing_ = false;
  std::int64_t losses_ = 0;
  Time opened_at_;  // the journal's last time then
  std::set<std::string> spaces_;
  std::map<std::string, JobId> closed_names_;
};

}  // namespace allot::kube
