#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

#include "core/placement.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace allot {

// The disk did not take a transaction, so the journal is as it was before that.
struct WriteFailed : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// A server's journal in SQLite: the events, the latest record of each job, and by name the rest of
// its state. All are JSON text. Writes gather in one transaction until `commit`. Any failure throws
// std::runtime_error.
class Store {
 public:
  // Creates the journal if need be, with `now` (since 1970) as its origin. SQLite's log is emptied
  // whenever it passes `log_bytes`.
  Store(std::string path, Millis now, std::int64_t log_bytes);

  // The instant, since 1970, from which events count their `t`.
  Millis origin() const { return origin_; }
  Time last_event_time();
  // The highest id below that one, or zero.
  JobId last_job(JobId below);

  void append(Time t, const std::string& event);
  void put_job(JobId id, bool live, const std::string& record);
  void remove_job(JobId id);
  void put_state(const std::string& name, const std::string& value);
  // Makes all writes durable. Returns whether there were any.
  bool commit();

  std::optional<std::string> job(JobId id);
  std::optional<std::string> state(const std::string& name);
  // Both are in ascending order, from just after `after`. A negative `most` is no limit.
  std::vector<std::string> jobs(bool only_live, JobId after, std::int64_t most);
  std::vector<std::pair<std::int64_t, std::string>> events(std::int64_t after, std::int64_t most);

 private:
  using Parameters = std::initializer_list<std::variant<std::int64_t, std::string_view>>;
  struct Close {
    void operator()(sqlite3* database) const;
    void operator()(sqlite3_stmt* statement) const;
  };

  void create_or_migrate(Millis now);
  void create_tables(Millis now);
  void check(int result) const;
  void run(const char* sql, Parameters parameters = {},
           const std::function<void(sqlite3_stmt*)>& on_row = {});
  void write(const char* sql, Parameters parameters);
  std::int64_t number(const char* sql, Parameters parameters = {});

  std::string path_;
  std::unique_ptr<sqlite3, Close> database_;
  std::map<std::string, std::unique_ptr<sqlite3_stmt, Close>> statements_;
  Millis origin_;
  bool writing_ = false;
};

}  // namespace allot
