#include "journal/store.hpp"

#include <sqlite3.h>

#include <stdexcept>

namespace allot {
namespace {

constexpr std::int64_t format_version = 3;

std::string text_at(sqlite3_stmt* row, int column) {
  return reinterpret_cast<const char*>(sqlite3_column_text(row, column));
}

}  // namespace

void Store::Close::operator()(sqlite3* database) const { sqlite3_close(database); }
void Store::Close::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

Store::Store(std::string path, Millis now, std::int64_t log_bytes) : path_(std::move(path)) {
  sqlite3* database = nullptr;
  const int opened = sqlite3_open(path_.c_str(), &database);
  database_.reset(database);
  check(opened);
  sqlite3_busy_timeout(database, 5000);
  create_or_migrate(now);
  // Only a commit touches the disk, so changes can wait in memory while it is full.
  run("PRAGMA cache_spill = OFF");
  sqlite3_wal_autocheckpoint(database,
                             static_cast<int>(log_bytes / number("PRAGMA page_size")) + 1);
  origin_ = {number("SELECT origin_ms FROM journal")};
}

void Store::create_or_migrate(Millis now) {
  const std::int64_t version = number("PRAGMA user_version");
  if (version > format_version) {
    throw std::runtime_error(path_ + " was written by a newer allot, in format " +
                             std::to_string(version));
  }
  run("PRAGMA journal_mode = WAL");
  run("PRAGMA synchronous = FULL");
  run("PRAGMA secure_delete = ON");  // a job's environment is dropped when it ends
  if (version == format_version) return;
  if (version < 1) create_tables(now);
  // Formats 2 and 3 also have more in a job's record. An older one is brought up to date when it
  // is read.
  if (version < 2) write("CREATE TABLE state (name TEXT PRIMARY KEY, value TEXT NOT NULL)", {});
  write(("PRAGMA user_version = " + std::to_string(format_version)).c_str(), {});
  commit();
}

void Store::create_tables(Millis now) {
  write("CREATE TABLE journal (origin_ms INTEGER NOT NULL)", {});
  write("INSERT INTO journal VALUES (?)", {now.value});
  write("CREATE TABLE events (seq INTEGER PRIMARY KEY, t_ms INTEGER NOT NULL, event TEXT NOT NULL)",
        {});
  write("CREATE TABLE jobs (id INTEGER PRIMARY KEY, live INTEGER NOT NULL, record TEXT NOT NULL)",
        {});
  write("CREATE INDEX live_jobs ON jobs (id) WHERE live", {});
}

Time Store::last_event_time() {
  return {number("SELECT t_ms FROM events ORDER BY seq DESC LIMIT 1")};
}

JobId Store::last_job(JobId below) {
  return number("SELECT max(id) FROM jobs WHERE id < ?", {below});
}

void Store::append(Time t, const std::string& event) {
  write("INSERT INTO events (t_ms, event) VALUES (?, ?)", {t.value, event});
}

void Store::put_job(JobId id, bool live, const std::string& record) {
  write("INSERT OR REPLACE INTO jobs VALUES (?, ?, ?)", {id, std::int64_t{live ? 1 : 0}, record});
}

void Store::remove_job(JobId id) { write("DELETE FROM jobs WHERE id = ?", {id}); }

void Store::put_state(const std::string& name, const std::string& value) {
  write("INSERT OR REPLACE INTO state VALUES (?, ?)", {name, value});
}

bool Store::commit() {
  if (!writing_) return false;
  run("COMMIT");
  writing_ = false;
  return true;
}

std::optional<std::string> Store::job(JobId id) {
  std::optional<std::string> record;
  run("SELECT record FROM jobs WHERE id = ?", {id},
      [&](sqlite3_stmt* row) { record = text_at(row, 0); });
  return record;
}

std::optional<std::string> Store::state(const std::string& name) {
  std::optional<std::string> value;
  run("SELECT value FROM state WHERE name = ?", {name},
      [&](sqlite3_stmt* row) { value = text_at(row, 0); });
  return value;
}

std::vector<std::string> Store::jobs(bool only_live, JobId after, std::int64_t most) {
  std::vector<std::string> records;
  run(only_live
          ? "SELECT record FROM jobs INDEXED BY live_jobs WHERE live AND id > ? ORDER BY id LIMIT ?"
          : "SELECT record FROM jobs WHERE id > ? ORDER BY id LIMIT ?",
      {after, most}, [&](sqlite3_stmt* row) { records.push_back(text_at(row, 0)); });
  return records;
}

std::vector<std::pair<std::int64_t, std::string>> Store::events(std::int64_t after,
                                                                std::int64_t most) {
  std::vector<std::pair<std::int64_t, std::string>> events;
  run("SELECT seq, event FROM events WHERE seq > ? ORDER BY seq LIMIT ?", {after, most},
      [&](sqlite3_stmt* row) {
        events.emplace_back(sqlite3_column_int64(row, 0), text_at(row, 1));
      });
  return events;
}

void Store::check(int result) const {
  if (result == SQLITE_OK || result == SQLITE_DONE) return;
  const std::string message = path_ + ": " + sqlite3_errmsg(database_.get());
  if (writing_ && (result == SQLITE_FULL || result == SQLITE_IOERR)) throw WriteFailed(message);
  throw std::runtime_error(message);
}

void Store::run(const char* sql, Parameters parameters,
                const std::function<void(sqlite3_stmt*)>& on_row) {
  auto& cached = statements_[sql];
  if (!cached) {
    sqlite3_stmt* prepared = nullptr;
    check(sqlite3_prepare_v2(database_.get(), sql, -1, &prepared, nullptr));
    cached.reset(prepared);
  }
  sqlite3_stmt* statement = cached.get();
  sqlite3_reset(statement);
  int index = 0;
  for (const auto& parameter : parameters) {
    const auto* text = std::get_if<std::string_view>(&parameter);
    ++index;
    check(text ? sqlite3_bind_text64(statement, index, text->data(), text->size(), SQLITE_STATIC,
                                     SQLITE_UTF8)
               : sqlite3_bind_int64(statement, index, std::get<std::int64_t>(parameter)));
  }
  int result = sqlite3_step(statement);
  for (; result == SQLITE_ROW; result = sqlite3_step(statement)) {
    if (on_row) on_row(statement);
  }
  check(result);
}

void Store::write(const char* sql, Parameters parameters) {
  if (!writing_) run("BEGIN IMMEDIATE");
  writing_ = true;
  run(sql, parameters);
}

std::int64_t Store::number(const char* sql, Parameters parameters) {
  std::int64_t value = 0;
  run(sql, parameters, [&](sqlite3_stmt* row) { value = sqlite3_column_int64(row, 0); });
  return value;
}

}  // namespace allot
