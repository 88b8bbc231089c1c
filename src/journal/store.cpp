#include "journal/store.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "journal/format.hpp"

namespace allot {
namespace {

using Row = Database::Row;

// Few enough that the scheduler does not notice.
constexpr std::int64_t pruned_at_once = 500;

std::string table_of(Log log) { return log == Log::events ? "events" : "accounts"; }

}  // namespace

Store::Store(std::string path, Millis now, std::int64_t log_bytes)
    : database_(std::move(path), Database::Mode::write) {
  create_or_migrate(now);
  // Only a commit touches the disk, so changes can wait in memory while it is full.
  if (!database_.path().empty()) database_.run("PRAGMA cache_spill = OFF");
  database_.run("PRAGMA wal_autocheckpoint = " +
                std::to_string(log_bytes / database_.number("PRAGMA page_size") + 1));
  origin_ = {database_.number("SELECT origin_ms FROM journal")};
}

Store::Store(std::string path) : database_(std::move(path), Database::Mode::read) {
  database_.run("BEGIN");
  origin_ = {database_.number("SELECT origin_ms FROM journal")};
}

void Store::create_or_migrate(Millis now) {
  const std::int64_t version = database_.number("PRAGMA user_version");
  refuse_newer(path(), version, journal_format);
  database_.run("PRAGMA journal_mode = WAL");
  database_.run("PRAGMA synchronous = FULL");
  database_.run("PRAGMA secure_delete = ON");  // a job's environment is dropped when it ends
  if (version == journal_format) return;
  if (version < 1) create_tables(now);
  // Later formats also have more in a job's record. An older one is brought up to date when it is
  // read.
  if (version < 2)
    database_.write("CREATE TABLE state (name TEXT PRIMARY KEY, value TEXT NOT NULL)");
  if (version < 4) add_accounts();
  if (version < 5) {
    database_.write(
        "CREATE TABLE tasks (id INTEGER PRIMARY KEY, array INTEGER NOT NULL, "
        "number INTEGER NOT NULL, UNIQUE (array, number))");
  }
  database_.write("PRAGMA user_version = " + std::to_string(journal_format));
  commit();
  // An older allot looks for the format in the file itself, not in its log.
  database_.run("PRAGMA wal_checkpoint");
}

void Store::create_tables(Millis now) {
  database_.write("CREATE TABLE journal (origin_ms INTEGER NOT NULL)");
  database_.write("INSERT INTO journal VALUES (?)", {now.value});
  database_.write(
      "CREATE TABLE events (seq INTEGER PRIMARY KEY, t_ms INTEGER NOT NULL, event TEXT NOT NULL)");
  database_.write(
      "CREATE TABLE jobs (id INTEGER PRIMARY KEY, live INTEGER NOT NULL, record TEXT NOT NULL)");
  database_.write("CREATE INDEX live_jobs ON jobs (id) WHERE live");
}

void Store::add_accounts() {
  database_.write(
      "CREATE TABLE accounts (seq INTEGER PRIMARY KEY, t_ms INTEGER NOT NULL, "
      "event TEXT NOT NULL)");
  database_.write(
      "CREATE TABLE sheets (name TEXT NOT NULL, t_ms INTEGER NOT NULL, lasting INTEGER NOT NULL, "
      "value TEXT NOT NULL, PRIMARY KEY (name, t_ms))");
  database_.write("CREATE INDEX passing_sheets ON sheets (t_ms) WHERE NOT lasting");
  database_.write("CREATE INDEX events_by_job ON events (json_extract(event, '$.id'))");
}

Time Store::last_event_time() {
  return {std::max(database_.number("SELECT t_ms FROM events ORDER BY seq DESC LIMIT 1"),
                   database_.number("SELECT t_ms FROM accounts ORDER BY seq DESC LIMIT 1"))};
}

JobId Store::last_job(JobId below) {
  return database_.number("SELECT max(id) FROM jobs WHERE id < ?", {below});
}

void Store::append(Time t, const Json& event, Log log) {
  database_.write("INSERT INTO " + table_of(log) + " (t_ms, event) VALUES (?, ?)",
                  {t.value, dump(event)});
  ++appended_;
  if (log == Log::events) ++by_event_[event.at("event")];
}

void Store::put_job(JobId id, bool live, const std::string& record) {
  database_.write("INSERT OR REPLACE INTO jobs VALUES (?, ?, ?)",
                  {id, std::int64_t{live ? 1 : 0}, record});
}

void Store::remove_job(JobId id) { database_.write("DELETE FROM jobs WHERE id = ?", {id}); }

void Store::put_task(JobId array, std::int64_t index, JobId id) {
  database_.write("INSERT INTO tasks VALUES (?, ?, ?)", {id, array, index});
}

JobId Store::task(JobId array, std::int64_t index) {
  return database_.number("SELECT id FROM tasks WHERE array = ? AND number = ?", {array, index});
}

JobId Store::last_job_named(const std::string& name, const std::string& user) {
  return database_.number(
      "SELECT id FROM jobs WHERE id < 1 << 32 AND id > (SELECT max(id) FROM jobs WHERE id < 1 << "
      "32) - 2000 AND id NOT IN (SELECT id FROM tasks) AND json_extract(record, '$.keys.name') = ? "
      "AND json_extract(record, '$.user') = ? ORDER BY id DESC LIMIT 1",
      {name, user});
}

void Store::remove_state(const std::string& name) {
  database_.write("DELETE FROM state WHERE name = ?", {name});
}

void Store::put_state(const std::string& name, const std::string& value) {
  database_.write("INSERT OR REPLACE INTO state VALUES (?, ?)", {name, value});
}

std::optional<std::string> Store::text(const std::string& sql, Database::Parameters parameters) {
  std::optional<std::string> found;
  database_.run(sql, parameters, [&](const Row& row) { found = row.text(0); });
  return found;
}

std::optional<std::string> Store::job(JobId id) {
  return text("SELECT record FROM jobs WHERE id = ?", {id});
}

std::optional<std::string> Store::state(const std::string& name) {
  return text("SELECT value FROM state WHERE name = ?", {name});
}

std::vector<std::string> Store::jobs(bool only_live, JobId after, std::int64_t most) {
  std::vector<std::string> records;
  database_.run(
      only_live
          ? "SELECT record FROM jobs INDEXED BY live_jobs WHERE live AND id > ? ORDER BY id LIMIT ?"
          : "SELECT record FROM jobs WHERE id > ? ORDER BY id LIMIT ?",
      {after, most}, [&](const Row& row) { records.push_back(row.text(0)); });
  return records;
}

std::vector<Store::Line> Store::select_lines(const std::string& sql,
                                             Database::Parameters parameters) {
  std::vector<Line> found;
  database_.run(
      "SELECT seq, t_ms, event FROM " + sql + " ORDER BY seq LIMIT ?", parameters,
      [&](const Row& row) { found.push_back({row.number(0), {row.number(1)}, row.text(2)}); });
  return found;
}

std::vector<Store::Line> Store::lines(Log log, std::int64_t after, std::int64_t most) {
  return select_lines(table_of(log) + " WHERE seq > ?", {after, most});
}

std::vector<Store::Line> Store::events_of(JobId job, std::int64_t after, std::int64_t most) {
  return select_lines("events WHERE json_extract(event, '$.id') = ? AND seq > ?",
                      {job, after, most});
}

// Times rise with `seq`, so a search needs no index, which every commit would pay for.
std::int64_t Store::seq_before(Log log, Time t) {
  std::int64_t before = 0;
  std::int64_t later = database_.number("SELECT max(seq) FROM " + table_of(log)) + 1;
  while (later - before > 1) {
    const std::int64_t middle = before + (later - before) / 2;
    (lines(log, middle - 1, 1).at(0).t < t ? before : later) = middle;
  }
  return before;
}

void Store::put_sheet(const std::string& name, Time t, bool lasting, const std::string& value) {
  database_.write("INSERT OR IGNORE INTO sheets VALUES (?, ?, ?, ?)",
                  {name, t.value, std::int64_t{lasting ? 1 : 0}, value});
}

std::optional<std::string> Store::sheet(const std::string& name, Time t) {
  return text("SELECT value FROM sheets WHERE name = ? AND t_ms = ?", {name, t.value});
}

std::optional<Time> Store::last_sheet(const std::string& name, Time t) {
  std::optional<Time> found;
  database_.run("SELECT t_ms FROM sheets WHERE name = ? AND t_ms <= ? ORDER BY t_ms DESC LIMIT 1",
                {name, t.value}, [&](const Row& row) { found = Time{row.number(0)}; });
  return found;
}

void Store::drop_sheets_before(Time t) {
  database_.write("DELETE FROM sheets WHERE NOT lasting AND t_ms < ?", {t.value});
}

// The last line and the highest id stay, lest their numbers be given out again.
bool Store::prune(Log log, std::int64_t through) {
  const std::string table = table_of(log);
  const std::int64_t first = database_.number("SELECT min(seq) FROM " + table);
  through = std::min(through, database_.number("SELECT max(seq) FROM " + table) - 1);
  const std::int64_t last = std::min(through, first + pruned_at_once);
  if (last < first) return false;
  if (log == Log::events) {
    const std::string ended =
        "IN (SELECT json_extract(event, '$.id') FROM events WHERE seq <= ? AND "
        "json_extract(event, '$.event') IN ('finish', 'cancel', 'reject'))";
    database_.write(
        "DELETE FROM jobs WHERE NOT live AND id < (SELECT max(id) FROM jobs WHERE id < 1 << 32) "
        "AND id " +
            ended,
        {last});
    database_.write("DELETE FROM tasks WHERE array " + ended, {last});
  }
  database_.write("DELETE FROM " + table + " WHERE seq <= ?", {last});
  return last < through;
}

}  // namespace allot
