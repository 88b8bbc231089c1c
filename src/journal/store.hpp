#pragma once

#include <optional>
#include <vector>

#include "core/placement.hpp"
#include "journal/database.hpp"
#include "spec/json.hpp"

namespace allot {

// The journal has two logs, each numbered by itself: what happened, and what the accounts need.
enum class Log { events, accounts };

// A server's journal in SQLite: the logs, the latest record of each job, by name the rest of its
// state, and the balances of its accounts. All are JSON text. Writes gather in one transaction
// until `commit`. Any failure throws std::runtime_error.
class Store {
 public:
  struct Line {
    std::int64_t seq = 0;
    Time t;
    std::string text;
  };

  // Creates the journal if need be, with `now` (since 1970) as its origin. SQLite's log is emptied
  // whenever it passes `log_bytes`. With no path it is a temporary one.
  Store(std::string path, Millis now, std::int64_t log_bytes);
  // Reads a journal as it is at this moment, whatever another thread then does to it.
  explicit Store(std::string path);

  const std::string& path() const { return database_.path(); }
  // The instant, since 1970, from which events count their `t`.
  Millis origin() const { return origin_; }
  // Of either log.
  Time last_event_time();
  // The highest id below that one, or zero.
  JobId last_job(JobId below);

  void append(Time t, const Json& event, Log log = Log::events);
  // How many lines this object has appended.
  std::int64_t appended() const { return appended_; }
  const std::map<std::string, std::int64_t>& appended_by_event() const { return by_event_; }
  void put_job(JobId id, bool live, const std::string& record);
  void remove_job(JobId id);
  // Notes which job is that task of an array.
  void put_task(JobId array, std::int64_t index, JobId id);
  void remove_state(const std::string& name);
  void put_state(const std::string& name, const std::string& value);
  // Makes all writes durable. Returns whether there were any.
  bool commit() { return database_.commit(); }

  std::optional<std::string> job(JobId id);
  // These two give an id, or zero. The second looks only at the latest few thousand jobs.
  JobId task(JobId array, std::int64_t index);
  JobId last_job_named(const std::string& name, const std::string& user);
  std::optional<std::string> state(const std::string& name);
  // All three are in ascending order, from just after `after`. A negative `most` is no limit.
  std::vector<std::string> jobs(bool only_live, JobId after, std::int64_t most);
  std::vector<Line> lines(Log log, std::int64_t after, std::int64_t most);
  std::vector<Line> events_of(JobId job, std::int64_t after, std::int64_t most);
  // The `seq` after which the lines of that time or later begin.
  std::int64_t seq_before(Log log, Time t);

  // A balance has the sums of the accounts up to its time, on sheets that are read one by one.
  // Those that are not `lasting` go with the events.
  void put_sheet(const std::string& name, Time t, bool lasting, const std::string& value);
  std::optional<std::string> sheet(const std::string& name, Time t);
  // The latest time, up to `t`, for which there is such a sheet.
  std::optional<Time> last_sheet(const std::string& name, Time t);

  void drop_sheets_before(Time t);
  // Removes some of the oldest lines up to that `seq`, with the records of the jobs that they end.
  // Returns whether there may be more.
  bool prune(Log log, std::int64_t through);

 private:
  void create_or_migrate(Millis now);
  void create_tables(Millis now);
  void add_accounts();
  std::optional<std::string> text(const std::string& sql, Database::Parameters parameters);
  std::vector<Line> select_lines(const std::string& sql, Database::Parameters parameters);

  Database database_;
  Millis origin_;
  std::int64_t appended_ = 0;
  std::map<std::string, std::int64_t> by_event_;
};

}  // namespace allot
