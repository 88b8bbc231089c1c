#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "host/record.hpp"
#include "journal/headroom.hpp"
#include "journal/store.hpp"

namespace allot {

// The actor of what nobody asked for.
inline constexpr const char* scheduler_actor = "allot";

// A server's clock and journal. Changes gather in an open transaction, and what must not happen
// before they are on disk waits for `commit`.
class Logbook {
 public:
  // `failure` is why the last commit failed, if it did.
  Logbook(const std::string& path, bool pretend, std::string failure);

  Time clock() const;
  // In UTC.
  std::string date_time(Time time) const;
  Millis since_1970(Time time) const { return store_.origin() + time; }
  Time time_at(Millis since_1970) const { return since_1970 - store_.origin(); }

  // Journals an event, and stores the job as it now is.
  void record(const char* event, const JobRecord& job, const std::string& actor,
              const Json& fields);
  // Journals an event that is about no job. It has its `t` and name already.
  void record(Json event, const std::string& actor, const Json& fields);
  // The events that follow are made at the request of this token's bearer, or of none.
  void act_for_token(std::optional<std::int64_t> token) { token_ = token; }
  void save(const JobRecord& job);
  std::int64_t events_recorded() const { return events_recorded_; }

  // State that outlasts the server, by name. What was never kept is null.
  void keep(const std::string& name, const Json& value);
  Json kept(const std::string& name);

  void after_commit(std::function<void()> act) { after_commit_.push_back(std::move(act)); }
  // Commits, then acts, until neither is left to do. Returns whether there was anything.
  bool commit();
  std::int64_t commits() const { return commits_; }

  Store& store() { return store_; }
  Headroom& headroom() { return headroom_; }
  const Headroom& headroom() const { return headroom_; }

 private:
  Headroom headroom_;
  Store store_;
  bool pretend_;
  // The journal's time is the uptime plus this, so setting the date moves no limit.
  Millis clock_offset_;
  std::int64_t events_recorded_ = 0;
  std::int64_t commits_ = 0;
  std::optional<std::int64_t> token_;
  std::vector<std::function<void()>> after_commit_;
};

}  // namespace allot
