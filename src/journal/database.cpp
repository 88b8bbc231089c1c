#include "journal/database.hpp"

#include <sqlite3.h>

namespace allot {

std::int64_t Database::Row::number(int column) const {
  return sqlite3_column_int64(statement, column);
}

std::string Database::Row::text(int column) const {
  return reinterpret_cast<const char*>(sqlite3_column_text(statement, column));
}

void Database::Close::operator()(sqlite3* database) const { sqlite3_close(database); }
void Database::Close::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

Database::Database(std::string path, Mode mode) : path_(std::move(path)) {
  sqlite3* database = nullptr;
  const int flags =
      mode == Mode::read ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE;
  const int opened = sqlite3_open_v2(path_.c_str(), &database, flags, nullptr);
  database_.reset(database);
  check(opened);
  sqlite3_busy_timeout(database, 5000);
}

void Database::check(int result) const {
  if (result == SQLITE_OK || result == SQLITE_DONE) return;
  const std::string message = path_ + ": " + sqlite3_errmsg(database_.get());
  if (writing_ && (result == SQLITE_FULL || result == SQLITE_IOERR)) throw WriteFailed(message);
  throw std::runtime_error(message);
}

void Database::run(const std::string& sql, Parameters parameters,
                   const std::function<void(const Row&)>& on_row) {
  auto& cached = statements_[sql];
  if (!cached) {
    sqlite3_stmt* prepared = nullptr;
    check(sqlite3_prepare_v2(database_.get(), sql.c_str(), -1, &prepared, nullptr));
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
    if (on_row) on_row({statement});
  }
  check(result);
}

std::int64_t Database::number(const std::string& sql, Parameters parameters) {
  std::int64_t value = 0;
  run(sql, parameters, [&](const Row& row) { value = row.number(0); });
  return value;
}

std::int64_t Database::write(const std::string& sql, Parameters parameters) {
  if (!writing_) run("BEGIN IMMEDIATE");
  writing_ = true;
  run(sql, parameters);
  return sqlite3_changes(database_.get());
}

bool Database::commit() {
  if (!writing_) return false;
  try {
    run("COMMIT");
  } catch (const std::runtime_error&) {
    // After most failures SQLite has rolled back, and the next write must begin anew.
    writing_ = sqlite3_get_autocommit(database_.get()) == 0;
    throw;
  }
  writing_ = false;
  return true;
}

}  // namespace allot
